// Follows a pod of a hosted cluster, which is reached through the host alone.
import { UsageError } from "@nodeyard/config";
import { type Client, hasCode } from "@nodeyard/kube";
import { getErrorMessage, type ObjectRef, toKey } from "@nodeyard/types";
import type { HostConnection } from "../connection.ts";
import { connectAsAdmin, readAdminCredential } from "../hosted/admin.ts";
import { listClusters, readClusterState } from "../hosted/find.ts";
import { type ClusterRef, hasReadyControlPlane, listNotReadyReasons } from "../hosted/state.ts";
import { sanitize, warn } from "../terminal.ts";
import type { Explanation } from "./diagnosis.ts";
import { MissingPodError, tracePod } from "./trace.ts";

export const TENANT_FLAG = "--tenant NAMESPACE/NAME";

export async function traceHostedPod(host: Client, cluster: ClusterRef, pod: ObjectRef): Promise<Explanation> {
  const [state, credential] = await Promise.all([readClusterState(host, cluster), readAdminCredential(host, cluster)]);
  if (!credential || !hasReadyControlPlane(state))
    throw new Error([`The cluster ${toKey(cluster)} is not ready.`, ...listNotReadyReasons(state)].join("\n  "));
  const connection = await connectAsAdmin(host, state, credential);
  return tracePod({ host, tenant: connection.client, isHosted: true }, pod).finally(() => connection.close());
}

/** Whether the host's failure leaves open that a hosted cluster has the pod. */
export function canBeHosted(hostError: unknown): boolean {
  return hostError instanceof MissingPodError || hasCode(hostError, 403);
}

/** Undefined if none has the pod. A cluster that cannot be asked is a warning. */
export async function searchHostedClusters(host: HostConnection, pod: ObjectRef): Promise<Explanation | undefined> {
  const { client } = host;
  const clusters = (await listClusters(client)) ?? (await listClusters(client, host.namespace)) ?? [];
  const search = async (cluster: ClusterRef): Promise<{ key: string; explanation: Explanation }[]> => {
    try {
      return [{ key: toKey(cluster), explanation: await traceHostedPod(client, cluster, pod) }];
    } catch (error) {
      if (!(error instanceof MissingPodError)) warn(sanitize(`Skipped ${toKey(cluster)}: ${getErrorMessage(error)}`));
      return [];
    }
  };
  const found = (await Promise.all(clusters.map(search))).flat();
  const keys = found.map(({ key }) => key).join(", ");
  if (found.length > 1)
    throw new UsageError(`The clusters ${keys} each have a pod ${toKey(pod)}. Pass ${TENANT_FLAG}.`);
  if (keys) warn(`The pod is in the cluster ${keys}.`);
  return found[0]?.explanation;
}
