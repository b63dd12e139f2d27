// The tenant's pods are read live and in small pages, because it chooses how many there are, and their size.
import type { Client } from "@nodeyard/kube";
import {
  isDaemonPod,
  isDeleting,
  isPlaceholder,
  type KubeObject,
  listWorkloadPods,
  namespaced,
  type Pod,
  Pods,
  type PodSpec,
  type ResourceList,
  SPARE_LABEL,
  SPARE_NAMESPACE,
  sumPodRequests,
  sumResources,
} from "@nodeyard/types";
import { isTiedToNode } from "./node-agents.ts";
import { isWaiting } from "./waiting-pods.ts";

const PAGE_SIZE = 50;
const MAX_PAGES = 20;
const UNFINISHED = "status.phase!=Succeeded,status.phase!=Failed";

const DaemonSets = namespaced<KubeObject & { spec: { template: { spec: PodSpec } } }>("apps/v1", "DaemonSet");

type Scope = Partial<Record<"namespace" | "labelSelector" | "fieldSelector", string>>;

async function* readPods(tenant: Client, scope: Scope): AsyncGenerator<Pod> {
  let pages = 0;
  for await (const { items } of tenant.listPages(Pods, { ...scope, pageSize: PAGE_SIZE })) {
    yield* items;
    if (++pages === MAX_PAGES) return;
  }
}

/** Each with only its node and its conditions. */
export async function readPlaceholders(tenant: Client, poolName: string): Promise<Pod[]> {
  const scope = { namespace: SPARE_NAMESPACE, labelSelector: `${SPARE_LABEL}=${poolName}`, fieldSelector: UNFINISHED };
  const pods: Pod[] = [];
  for await (const pod of readPods(tenant, scope)) {
    if (isDeleting(pod)) continue;
    const conditions = pod.status?.conditions?.flatMap(({ type, status }) =>
      type === "Ready" ? { type, status } : [],
    );
    const spec = { containers: [], nodeName: pod.spec?.nodeName };
    pods.push({ metadata: { name: pod.metadata.name }, spec, status: { conditions } });
  }
  return pods;
}

export async function* readWaitingPods(tenant: Client): AsyncGenerator<Pod> {
  for await (const pod of readPods(tenant, { fieldSelector: "spec.nodeName=,status.phase=Pending" }))
    if (isWaiting(pod)) yield pod;
}

/** Whether the node has only placeholders, and the pods that every node has. It reads all, because a machine is deleted on this. */
export async function isNodeIdle(tenant: Client, nodeName: string): Promise<boolean> {
  const fieldSelector = `spec.nodeName=${nodeName},${UNFINISHED}`;
  for await (const { items } of tenant.listPages(Pods, { fieldSelector, pageSize: PAGE_SIZE }))
    if (!listWorkloadPods(items).every(isPlaceholder)) return false;
  return true;
}

/** No namespace can have this name. */
export const DAEMONS = "(DaemonSets)";

/** By namespace, the requests of the pods that are tied to the node. Those of DaemonSets are under `DAEMONS`. */
export async function readTiedRequests(tenant: Client, nodeName: string): Promise<Map<string, ResourceList>> {
  const requests = new Map<string, ResourceList>();
  for await (const pod of readPods(tenant, { fieldSelector: `spec.nodeName=${nodeName},${UNFINISHED}` })) {
    if (!pod.spec || !isTiedToNode(pod)) continue;
    const namespace = isDaemonPod(pod) ? DAEMONS : (pod.metadata.namespace ?? "");
    requests.set(namespace, sumResources([requests.get(namespace) ?? {}, sumPodRequests(pod.spec)]));
  }
  return requests;
}

/** The sum of the requests of the DaemonSets that a node would run. */
export async function readDaemonRequests(tenant: Client, wouldRun: (spec: PodSpec) => boolean): Promise<ResourceList> {
  let [sum, pages] = [{} as ResourceList, 0];
  for await (const { items } of tenant.listPages(DaemonSets, { pageSize: PAGE_SIZE })) {
    sum = sumResources([
      sum,
      ...items
        .map(({ spec }) => spec.template.spec)
        .filter(wouldRun)
        .map(sumPodRequests),
    ]);
    if (++pages === MAX_PAGES) break;
  }
  return sum;
}
