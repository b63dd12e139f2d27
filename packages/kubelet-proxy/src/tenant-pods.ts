// Responses contain the tenant's own Pod objects and never the host's, which carry tokens.
import type { Client } from "@nodeyard/kube";
import { isReferenceTo } from "@nodeyard/shared-nodes";
import { type Pod, Pods, toKey } from "@nodeyard/types";
import type { HostPod } from "./host/pods.ts";
import type { PodRoute } from "./routes.ts";

export async function buildPodList(
  tenant: Pick<Client, "get" | "list">,
  nodeName: string,
  hostPods: HostPod[],
): Promise<object> {
  const bound = await tenant.list(Pods, { fieldSelector: `spec.nodeName=${nodeName}` });
  const byKey = new Map(bound.map((pod) => [toKey(pod.metadata), pod]));
  const items: Pod[] = [];
  for (const hostPod of hostPods) {
    const ref = hostPod.names?.tenant;
    // A pod is bound in the tenant a moment later than on the host.
    const pod = ref && (byKey.get(toKey(ref)) ?? (await tenant.get(Pods, ref)));
    if (isReferenceTo(ref, pod)) items.push(pod);
  }
  return { kind: "PodList", apiVersion: "v1", metadata: {}, items };
}

/** The container must be the tenant's own, not a sidecar that the host injected. */
export function isStreamTarget(hostPod: HostPod, pod: Pod | undefined, { uid, container }: PodRoute): boolean {
  if (!isReferenceTo(hostPod.names?.tenant, pod) || (uid && uid !== pod.metadata.uid)) return false;
  const hasContainer = (list: "containers" | "initContainers" | "ephemeralContainers"): boolean =>
    [pod, hostPod].every(({ spec }) => spec?.[list]?.some(({ name }) => name === container));
  return (
    container === undefined ||
    hasContainer("containers") ||
    hasContainer("initContainers") ||
    hasContainer("ephemeralContainers")
  );
}
