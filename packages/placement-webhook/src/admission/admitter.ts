import { isDeepStrictEqual } from "node:util";
import type { Policy } from "@nodeyard/config/placement-webhook";
import type { Client, Informer } from "@nodeyard/kube";
import {
  type KubeObject,
  type Namespace,
  NAMESPACE_NAME_LABEL,
  Namespaces,
  Nodes,
  type ObjectRef,
  type PlacementPolicy,
  type Pod,
  Pods,
  type PodSpec,
  type Resource,
  RuntimeClasses,
  type Toleration,
} from "@nodeyard/types";
import { governing, type Rulebook } from "../policy/rulebook.ts";
import { checkSpelling, policyOfObject } from "../policy/sources.ts";
import { checkConfined, confine } from "./confinement.ts";
import { type Finding, verdictOn } from "./finding.ts";
import { buildMapPatch, buildSpecPatch } from "./patch.ts";
import { checkPin, type Pin } from "./pinning.ts";
import { buildRecord } from "./record.ts";
import type { AdmissionRequest, Answer } from "./review.ts";
import { checkTolerations } from "./tolerations.ts";

type FullPod = Pod & { spec: PodSpec };
type DaemonSet = KubeObject & { spec: { template: FullPod } };
type Binding = KubeObject & { target: { name: string } };

/** Well within the time that the API server gives the webhook. */
const LOOKUP_TIMEOUT_MS = 3000;

export interface AdmitterOptions {
  host: Client;
  ownNamespace: string;
  rulebook: Rulebook;
  namespaces: Informer<Namespace>;
}

/** Gathers what a request's verdict depends on. Nothing is written, so a dry run needs no care. */
export class Admitter {
  constructor(private readonly options: AdmitterOptions) {}

  /** It denies all that /validate would, so that a pod which passes needs no second call. */
  async mutate(request: AdmissionRequest): Promise<Answer> {
    const { kind, operation, subResource } = request;
    if (subResource) return {};
    if (kind.kind === "Pod" && operation === "CREATE") return this.mutatePod(request);
    if (kind.kind === "DaemonSet" && (operation === "CREATE" || operation === "UPDATE"))
      return this.mutateDaemonSet(request);
    return {};
  }

  async validate(request: AdmissionRequest): Promise<Answer> {
    const { kind, operation, subResource } = request;
    if (operation !== "CREATE" && operation !== "UPDATE") return {};
    if (kind.kind === "Binding") return this.validateBinding(request);
    if (subResource) return {};
    if (kind.kind === "Pod")
      return operation === "CREATE" ? this.validatePod(request) : this.validatePodUpdate(request);
    if (kind.kind === "PlacementPolicy") return this.validatePolicy(request);
    return {};
  }

  private async mutatePod({ namespace, object }: AdmissionRequest): Promise<Answer> {
    const pod = object as FullPod;
    const policies = governing(await this.policiesOf(namespace), pod.metadata.labels);
    const { additions, findings } = confine(pod.spec, policies);
    const verdict = verdictOn([...findings, ...(await this.escapes(pod, policies))]);
    const record = buildRecord(
      policies.filter(({ mode }) => mode === "Enforce"),
      (pod.spec.tolerations?.length ?? 0) + additions.tolerations.length,
    );
    const annotating = buildMapPatch("/metadata/annotations", pod.metadata.annotations, record);
    return { ...verdict, patch: [...buildSpecPatch("/spec", pod.spec, additions), ...annotating] };
  }

  /** With the pool in its template, a DaemonSet makes pods for the pool alone, and none that would stay Pending. */
  private async mutateDaemonSet({ namespace, object, oldObject }: AdmissionRequest): Promise<Answer> {
    const daemonSet = object as DaemonSet;
    const { template } = daemonSet.spec;
    // Changing a template that the user left alone would restart its pods.
    if (isDeepStrictEqual(template, (oldObject as DaemonSet | null)?.spec.template)) return {};
    const { additions, findings } = confine(
      template.spec,
      governing(await this.policiesOf(namespace), template.metadata.labels),
    );
    return { ...verdictOn(findings), patch: buildSpecPatch("/spec/template/spec", template.spec, additions) };
  }

  private async validatePod({ namespace, object }: AdmissionRequest): Promise<Answer> {
    const pod = object as FullPod;
    const policies = governing(await this.policiesOf(namespace), pod.metadata.labels);
    const findings = policies.flatMap((policy) => (policy.mode === "Enforce" ? checkConfined(pod.spec, policy) : []));
    return verdictOn([...findings, ...(await this.escapes(pod, policies))]);
  }

  /** Tolerations are all that an update can widen. What the pod had before may stay. */
  private async validatePodUpdate({ namespace, object, oldObject }: AdmissionRequest): Promise<Answer> {
    const [pod, before] = [object as FullPod, oldObject as FullPod];
    const policies = governing(await this.policiesOf(namespace), pod.metadata.labels, before.metadata.labels);
    return verdictOn(await this.tolerationFindings(pod, policies, before.spec.tolerations ?? []));
  }

  /** A binding has no labels of its pod, so the pod is looked up. */
  private async validateBinding({ namespace, name, object }: AdmissionRequest): Promise<Answer> {
    const { metadata, target } = object as Binding;
    let policies = await this.policiesOf(namespace);
    if (policies.length === 0) return {};
    const podName = name || metadata.name;
    const pod = podName ? await this.lookUp(Pods, { namespace, name: podName }) : undefined;
    // A pod that is not there may be by the time that the binding is stored, with any labels.
    if (pod) policies = governing(policies, pod.metadata.labels);
    const defects = policies.flatMap((policy) => (policy.defect && pod?.spec ? checkConfined(pod.spec, policy) : []));
    return verdictOn([...defects, ...(await this.pinFindings("the binding", target.name, policies))]);
  }

  private validatePolicy({ object, oldObject }: AdmissionRequest): Answer {
    const policy = object as PlacementPolicy;
    if (isDeepStrictEqual(policy.spec, (oldObject as PlacementPolicy | null)?.spec)) return {};
    return { denial: policyOfObject(policy, this.options.ownNamespace).problem ?? checkSpelling(policy) };
  }

  private async escapes(pod: FullPod, policies: Policy[]): Promise<Finding[]> {
    const { nodeName } = pod.spec;
    const pinned = nodeName ? await this.pinFindings("spec.nodeName", nodeName, policies) : [];
    return [...pinned, ...(await this.tolerationFindings(pod, policies, []))];
  }

  /** Asked live: a cache would refuse a node that has just joined, and pass one that has just left the pool. */
  private async pinFindings(by: Pin["by"], nodeName: string, policies: Policy[]): Promise<Finding[]> {
    if (!policies.some(({ pool }) => pool.length > 0)) return [];
    return checkPin({ by, nodeName, node: await this.lookUp(Nodes, { name: nodeName }) }, policies);
  }

  private async tolerationFindings(pod: FullPod, policies: Policy[], granted: Toleration[]): Promise<Finding[]> {
    const findings = checkTolerations(pod, policies, granted);
    const { runtimeClassName: name } = pod.spec;
    if (findings.length === 0 || !name) return findings;
    const runtimeClass = await this.lookUp(RuntimeClasses, { name });
    return checkTolerations(pod, policies, [...granted, ...(runtimeClass?.scheduling?.tolerations ?? [])]);
  }

  /** The API server calls for a namespace that it sees as governed. If the cache disagrees, the cache may be behind. */
  private async policiesOf(name: string): Promise<Policy[]> {
    const { rulebook, namespaces } = this.options;
    const cached = namespaces.get(name);
    const policies = cached ? rulebook.forNamespace(cached) : [];
    if (policies.length > 0 || rulebook.exemptNamespaces.includes(name)) return policies;
    const live = rulebook.needsNamespaces ? await this.lookUp(Namespaces, { name }) : undefined;
    return rulebook.forNamespace(live ?? { metadata: { name, labels: { [NAMESPACE_NAME_LABEL]: name } } });
  }

  private async lookUp<T extends KubeObject>(resource: Resource<T>, ref: ObjectRef): Promise<T | undefined> {
    // Admission comes before validation, so this may be any text. What cannot be a name names nothing.
    if (!/^[a-z0-9][a-z0-9.-]{0,252}$/.test(ref.name)) return undefined;
    return this.options.host.get(resource, ref, { timeoutMs: LOOKUP_TIMEOUT_MS });
  }
}
