import { isDeepStrictEqual } from "node:util";
import {
  type Client,
  Controller,
  debounce,
  EventRecorder,
  Informer,
  type Log,
  runTogether,
  saveStatus,
} from "@nodeyard/kube";
import type { Metrics } from "@nodeyard/service";
import {
  buildStatus,
  formatSelector,
  type KubeObject,
  matchesSelector,
  type Namespace,
  type Node,
  Nodes,
  PlacementPolicies,
  type PlacementPolicy,
  type Pod,
  Pods,
} from "@nodeyard/types";
import type { PolicyIndex } from "../policy/policy-index.ts";
import type { Policy } from "../policy/policy.ts";
import type { RegistrationController } from "../registration/controller.ts";
import { buildPolicyStatus, type PolicyCounts } from "./policy-status.ts";

export interface StatusOptions {
  values?: Policy;
  policies: Informer<PlacementPolicy>;
  namespaces: Informer<Namespace>;
  policyIndex: PolicyIndex;
  registration: RegistrationController;
  /** Gauges for the policy of the values, which has no object to hold a status. */
  onValuesCounts: (counts: PolicyCounts) => void;
  log: Log;
  metrics: Metrics;
}

/** No object can have this name. */
const VALUES_KEY = "/values";
/** In a busy cluster, the counts are updated at most this often. */
const RECOUNT_MS = 1000;

function trimToLabels({ metadata: { name, namespace, uid, resourceVersion, labels } }: KubeObject): KubeObject {
  return { metadata: { name, namespace, uid, resourceVersion, labels } };
}

/** Counts each policy's nodes, and its pods outside the pool. Only the leader runs it, so only the leader caches nodes and pods. */
export class StatusController {
  private readonly nodes: Informer<Node>;
  private readonly pods: Informer<Pod, "namespace">;
  private readonly controller: Controller;
  private wasValuesPoolEmpty = false;

  constructor(
    private readonly host: Client,
    private readonly options: StatusOptions,
  ) {
    const { policies, namespaces, log, metrics } = options;
    this.nodes = new Informer(host, Nodes, { log, trim: trimToLabels, pageSize: 100 });
    this.pods = new Informer(host, Pods, {
      log,
      pageSize: 100,
      fieldSelector: "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed",
      trim: (pod) => ({ ...trimToLabels(pod), spec: { nodeName: pod.spec?.nodeName, containers: [] } }),
      indexes: { namespace: ({ metadata }) => [metadata.namespace] },
    });
    this.controller = new Controller({ name: "status", log, metrics, reconcile: (key) => this.reconcile(key) })
      .watch(policies)
      .watch(namespaces, () => [])
      .watch(this.nodes, () => [])
      .watch(this.pods, () => []);
  }

  enqueue(policy: Policy, delayMs?: number): void {
    this.controller.enqueue(policy === this.options.values ? VALUES_KEY : policy.name, delayMs);
  }

  async run(signal: AbortSignal): Promise<void> {
    const { namespaces, policyIndex } = this.options;
    const recount = (policies: Policy[]): void => policies.forEach((policy) => this.enqueue(policy, RECOUNT_MS));
    const recountAll = debounce(() => policyIndex.list().forEach((policy) => this.enqueue(policy)), RECOUNT_MS);
    const onRelabel = ({ before, after }: { before?: KubeObject; after?: KubeObject }): void => {
      if (!before || !after || !isDeepStrictEqual(before.metadata.labels, after.metadata.labels)) recountAll();
    };
    this.nodes.onChange(onRelabel);
    this.pods.onChange(({ before, after }) => {
      const namespace = namespaces.get((after ?? before)?.metadata.namespace ?? "");
      if (namespace) recount(policyIndex.match(namespace));
    });
    const unsubscribe = namespaces.onChange(onRelabel);
    const loops = [this.nodes, this.pods, this.controller].map((part) => (stop: AbortSignal) => part.run(stop));
    await runTogether(signal, loops).finally(unsubscribe);
    recountAll.cancel();
  }

  private async reconcile(key: string): Promise<void> {
    const { values, policies, policyIndex, registration, log } = this.options;
    if (key === VALUES_KEY && values) return this.countValues(values);
    const [object, parsed] = [policies.get(key), policyIndex.get(key)];
    if (!object || !parsed) return;

    const counts = this.count(parsed.policy);
    const summary = buildPolicyStatus(parsed, counts, registration.getState(parsed.policy));
    await saveStatus(this.host, PlacementPolicies, object, { ...buildStatus(object, summary), ...counts });
    const { reason, message } = summary;
    if (reason !== object.status?.reason && (reason === "Invalid" || reason === "NoMatchingNodes")) {
      const events = new EventRecorder(this.host, "placement-webhook", log);
      await events.record(PlacementPolicies, object, { type: "Warning", reason, message });
    }
  }

  private countValues(values: Policy): void {
    const counts = this.count(values);
    const isEmpty = counts.matchingNodes === 0;
    if (isEmpty && !this.wasValuesPoolEmpty) {
      this.options.log.warn(
        { nodeSelector: formatSelector(values.pool) },
        "no node is in the pool, so pods stay Pending",
      );
    }
    this.wasValuesPoolEmpty = isEmpty;
    this.options.onValuesCounts(counts);
  }

  private count(policy: Policy): PolicyCounts {
    const { namespaces, policyIndex } = this.options;
    const isInPool = ({ metadata }: Node): boolean => matchesSelector(policy.pool, metadata.labels);
    const candidates = policy.namespaceSelector
      ? namespaces.list()
      : policy.namespaces.flatMap((name) => namespaces.get(name) ?? []);
    const outside = [...new Set(candidates)]
      .filter((namespace) => policyIndex.match(namespace).includes(policy))
      .flatMap(({ metadata }) => this.pods.byIndex("namespace", metadata.name))
      .filter(({ metadata, spec }) => {
        const node = this.nodes.get(spec?.nodeName ?? "");
        return node && !isInPool(node) && matchesSelector(policy.podSelector, metadata.labels);
      });
    return { matchingNodes: this.nodes.list().filter(isInPool).length, podsOutsidePool: outside.length };
  }
}
