import { isDeepStrictEqual } from "node:util";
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
import type { PolicyIndex } from "../policy/policy-index.ts";
import { filterByPodLabels, type Policy } from "../policy/policy.ts";
import { checkUnquotedNumbers, parsePolicyObject } from "../policy/sources.ts";
import { buildAnnotations } from "./annotations.ts";
import { checkNodeSelection, checkPatchedSpec, computeMutation } from "./mutation.ts";
import { checkNodeAssignment, type NodeAssignment } from "./node-assignment.ts";
import { applyPatchInPlace, buildMapPatch, buildSpecPatch } from "./patch.ts";
import type { AdmissionRequest, AdmissionResponse } from "./review.ts";
import { checkTolerations } from "./tolerations.ts";
import { buildResult, type Violation } from "./violation.ts";

type FullPod = Pod & { spec: PodSpec };
type DaemonSet = KubeObject & { spec: { template: FullPod } };
type Binding = KubeObject & { target: { name: string } };

/** Well within the time that the API server gives the webhook. */
const LOOKUP_TIMEOUT_MS = 3000;

export interface AdmissionHandlerOptions {
  host: Pick<Client, "get">;
  ownNamespace: string;
  policyIndex: PolicyIndex;
  namespaces: Pick<Informer<Namespace>, "get">;
}

/** Looks up what a request depends on, and runs the checks. It has no side effects, so a dry run needs no special case. */
export class AdmissionHandler {
  constructor(private readonly options: AdmissionHandlerOptions) {}

  /** It denies all that /validate would, so that a pod which passes needs no second call. */
  async mutate(request: AdmissionRequest): Promise<AdmissionResponse> {
    const { kind, operation, subResource } = request;
    if (subResource) return {};
    if (kind.kind === "Pod" && operation === "CREATE") return this.mutatePod(request);
    if (kind.kind === "DaemonSet" && (operation === "CREATE" || operation === "UPDATE"))
      return this.mutateDaemonSet(request);
    return {};
  }

  async validate(request: AdmissionRequest): Promise<AdmissionResponse> {
    const { kind, operation, subResource } = request;
    if (operation !== "CREATE" && operation !== "UPDATE") return {};
    if (kind.kind === "Binding") return this.validateBinding(request);
    if (subResource) return {};
    if (kind.kind === "Pod")
      return operation === "CREATE" ? this.validatePod(request) : this.validatePodUpdate(request);
    if (kind.kind === "PlacementPolicy") return this.validatePolicy(request);
    return {};
  }

  private async mutatePod({ namespace, object }: AdmissionRequest): Promise<AdmissionResponse> {
    const pod = object as FullPod;
    const policies = filterByPodLabels(await this.getPolicies(namespace), pod.metadata.labels);
    const { mutation, violations } = computeMutation(pod.spec, policies);
    const result = buildResult([...violations, ...(await this.checkBypasses(pod, policies))]);
    if (result.denial) return result;

    // From here on, `pod` is what the API server will have. The annotations describe it, so it is checked first.
    const specPatch = buildSpecPatch("/spec", pod.spec, mutation);
    applyPatchInPlace(pod, specPatch);
    const enforced = policies.filter(({ mode }) => mode === "Enforce");
    const { denial } = buildResult(enforced.flatMap((policy) => checkPatchedSpec(pod.spec, policy)));
    if (denial) return { ...result, denial };
    const annotationPatch = buildMapPatch(
      "/metadata/annotations",
      pod.metadata.annotations,
      buildAnnotations(pod.spec, enforced),
    );
    return { ...result, patch: [...specPatch, ...annotationPatch] };
  }

  /** With the pool in its template, a DaemonSet creates pods only for the pool, and none that would stay Pending. */
  private async mutateDaemonSet({ namespace, object, oldObject }: AdmissionRequest): Promise<AdmissionResponse> {
    const daemonSet = object as DaemonSet;
    const { template } = daemonSet.spec;
    // Changing a template that the user left alone would restart its pods.
    if (isDeepStrictEqual(template, (oldObject as DaemonSet | null)?.spec.template)) return {};
    const { mutation, violations } = computeMutation(
      template.spec,
      filterByPodLabels(await this.getPolicies(namespace), template.metadata.labels),
    );
    return { ...buildResult(violations), patch: buildSpecPatch("/spec/template/spec", template.spec, mutation) };
  }

  private async validatePod({ namespace, object }: AdmissionRequest): Promise<AdmissionResponse> {
    const pod = object as FullPod;
    const policies = filterByPodLabels(await this.getPolicies(namespace), pod.metadata.labels);
    const violations = policies.flatMap((policy) =>
      policy.mode === "Enforce" ? checkNodeSelection(pod.spec, policy) : [],
    );
    return buildResult([...violations, ...(await this.checkBypasses(pod, policies))]);
  }

  /** Tolerations are all that an update can widen. What the pod had before may stay. */
  private async validatePodUpdate({ namespace, object, oldObject }: AdmissionRequest): Promise<AdmissionResponse> {
    const [pod, before] = [object as FullPod, oldObject as FullPod];
    const policies = filterByPodLabels(await this.getPolicies(namespace), pod.metadata.labels, before.metadata.labels);
    return buildResult(await this.checkPodTolerations(pod, policies, before.spec.tolerations ?? []));
  }

  /** A binding does not carry its pod's labels, so the pod is looked up. */
  private async validateBinding({ namespace, name, object }: AdmissionRequest): Promise<AdmissionResponse> {
    const { metadata, target } = object as Binding;
    let policies = await this.getPolicies(namespace);
    if (policies.length === 0) return {};
    const podName = name || metadata.name;
    const pod = podName ? await this.lookUp(Pods, { namespace, name: podName }) : undefined;
    // A missing pod may be created, with any labels, before the binding is stored.
    if (pod) policies = filterByPodLabels(policies, pod.metadata.labels);
    const parseErrors = policies.flatMap((policy) =>
      policy.parseError && pod?.spec ? checkNodeSelection(pod.spec, policy) : [],
    );
    return buildResult([...parseErrors, ...(await this.checkAssignedNode("the binding", target.name, policies))]);
  }

  private validatePolicy({ object, oldObject }: AdmissionRequest): AdmissionResponse {
    const policy = object as PlacementPolicy;
    if (isDeepStrictEqual(policy.spec, (oldObject as PlacementPolicy | null)?.spec)) return {};
    return { denial: parsePolicyObject(policy, this.options.ownNamespace).problem ?? checkUnquotedNumbers(policy) };
  }

  /** The two ways around a node selector: a node name, and tolerations. */
  private async checkBypasses(pod: FullPod, policies: Policy[]): Promise<Violation[]> {
    const { nodeName } = pod.spec;
    const assignment = nodeName ? await this.checkAssignedNode("spec.nodeName", nodeName, policies) : [];
    return [...assignment, ...(await this.checkPodTolerations(pod, policies, []))];
  }

  /** A live read: a cache would refuse a node that has just joined, and pass one that has just left the pool. */
  private async checkAssignedNode(
    source: NodeAssignment["source"],
    nodeName: string,
    policies: Policy[],
  ): Promise<Violation[]> {
    if (!policies.some(({ pool }) => pool.length > 0)) return [];
    return checkNodeAssignment({ source, nodeName, node: await this.lookUp(Nodes, { name: nodeName }) }, policies);
  }

  private async checkPodTolerations(pod: FullPod, policies: Policy[], granted: Toleration[]): Promise<Violation[]> {
    const violations = checkTolerations(pod, policies, granted);
    const { runtimeClassName: name } = pod.spec;
    if (violations.length === 0 || !name) return violations;
    const runtimeClass = await this.lookUp(RuntimeClasses, { name });
    return checkTolerations(pod, policies, [...granted, ...(runtimeClass?.scheduling?.tolerations ?? [])]);
  }

  /** The API server calls for a namespace that it sees as governed. If the cache disagrees, it may be stale. */
  private async getPolicies(name: string): Promise<Policy[]> {
    const { policyIndex, namespaces } = this.options;
    const cached = namespaces.get(name);
    const policies = cached ? policyIndex.match(cached) : [];
    if (policies.length > 0 || policyIndex.exemptNamespaces.includes(name)) return policies;
    const live = policyIndex.needsNamespaces ? await this.lookUp(Namespaces, { name }) : undefined;
    return policyIndex.match(live ?? { metadata: { name, labels: { [NAMESPACE_NAME_LABEL]: name } } });
  }

  private async lookUp<T extends KubeObject>(resource: Resource<T>, ref: ObjectRef): Promise<T | undefined> {
    // Admission comes before validation, so the name may be any text.
    if (!/^[a-z0-9][a-z0-9.-]{0,252}$/.test(ref.name)) return undefined;
    return this.options.host.get(resource, ref, { timeoutMs: LOOKUP_TIMEOUT_MS });
  }
}
