// The tenant's pods are read live and in small pages, because it chooses how many there are, and their size.
import type { Client } from "@nodeyard/kube";
import {
  isDaemonPod,
  isDeleting,
  isPlaceholder,
  listWorkloadPods,
  type Pod,
  Pods,
  SPARE_LABEL,
  SPARE_NAMESPACE,
} from "@nodeyard/types";
import { isTiedToNode } from "./node-agents.ts";
import { isWaiting } from "./waiting-pods.ts";

const PAGE_SIZE = 50;
const MAX_PAGES = 20;
const UNFINISHED = "status.phase!=Succeeded,status.phase!=Failed";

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

/** Those in which the node has a pod that is tied to it, and that a placeholder does not go beside anyway. */
export async function readTiedNamespaces(tenant: Client, nodeName: string): Promise<Set<string>> {
  const fieldSelector = `spec.nodeName=${nodeName},metadata.namespace!=${SPARE_NAMESPACE},${UNFINISHED}`;
  const namespaces = new Set<string>();
  for await (const pod of readPods(tenant, { fieldSelector }))
    if (isTiedToNode(pod) && !isDaemonPod(pod)) namespaces.add(pod.metadata.namespace ?? "");
  return namespaces;
}
