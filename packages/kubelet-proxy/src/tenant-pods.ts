// The tenant's own Pod objects, which stand in every reply for the host's: those carry tokens.
import type { Client } from "@nodeyard/kube";
import { type Pod, Pods, toKey } from "@nodeyard/types";
import type { HostPod } from "./host-cache.ts";
import type { PodRoute } from "./routes.ts";

function isTwinOf({ names: twin }: HostPod, pod: Pod | undefined): pod is Pod {
  return !!twin && !!pod && (twin.tenant.uid ?? pod.metadata.uid) === pod.metadata.uid;
}

export async function buildPodList(tenant: Client, nodeName: string, hostPods: HostPod[]): Promise<object> {
  const bound = await tenant.list(Pods, { fieldSelector: `spec.nodeName=${nodeName}` });
  const byKey = new Map(bound.map((pod) => [toKey(pod.metadata), pod]));
  const items: Pod[] = [];
  for (const hostPod of hostPods) {
    const ref = hostPod.names?.tenant;
    // The tenant hears of a binding a moment after the host.
    const pod = ref && (byKey.get(toKey(ref)) ?? (await tenant.get(Pods, ref)));
    if (isTwinOf(hostPod, pod)) items.push(pod);
  }
  return { kind: "PodList", apiVersion: "v1", metadata: {}, items };
}

/** The container must be the tenant's own, and not one that something on the host added to the pod. */
export function isStreamTarget(hostPod: HostPod, pod: Pod | undefined, { uid, container }: PodRoute): boolean {
  if (!isTwinOf(hostPod, pod) || (uid && uid !== pod.metadata.uid)) return false;
  const isIn = (list: "containers" | "initContainers" | "ephemeralContainers"): boolean =>
    [pod, hostPod].every(({ spec }) => spec?.[list]?.some(({ name }) => name === container));
  return container === undefined || isIn("containers") || isIn("initContainers") || isIn("ephemeralContainers");
}
