// Follows an object of a hosted cluster, which is reached through the host alone.
import { UsageError } from "@nodeyard/config";
import { type Client, hasCode } from "@nodeyard/kube";
import { getErrorMessage, type ObjectRef, toKey } from "@nodeyard/types";
import type { HostConnection } from "../connection.ts";
import { connectAsAdmin, readAdminCredential } from "../hosted/admin.ts";
import { listClusters, readClusterState } from "../hosted/find.ts";
import { type ClusterRef, hasReadyControlPlane, listNotReadyReasons } from "../hosted/state.ts";
import { sanitize, warn } from "../terminal.ts";
import type { Explanation } from "./diagnosis.ts";
import { MissingObjectError } from "./missing.ts";
import type { Clusters } from "./trace.ts";

export const TENANT_FLAG = "--tenant NAMESPACE/NAME";

/** An object to look for, and how to explain it. */
export interface Query {
  /** For messages, such as "pod". */
  noun: string;
  ref: ObjectRef;
  trace(clusters: Clusters, ref: ObjectRef): Promise<Explanation>;
}

export async function traceHosted(host: Client, cluster: ClusterRef, query: Query): Promise<Explanation> {
  const [state, credential] = await Promise.all([readClusterState(host, cluster), readAdminCredential(host, cluster)]);
  if (!credential || !hasReadyControlPlane(state))
    throw new Error([`The cluster ${toKey(cluster)} is not ready.`, ...listNotReadyReasons(state)].join("\n  "));
  const connection = await connectAsAdmin(host, state, credential);
  return query.trace({ host, tenant: connection.client, isHosted: true }, query.ref).finally(() => connection.close());
}

/** Whether the host's failure leaves open that a hosted cluster has the object. */
export function canBeHosted(hostError: unknown): boolean {
  return hostError instanceof MissingObjectError || hasCode(hostError, 403);
}

/** Undefined if none has the object. A cluster that cannot be asked is a warning. */
export async function searchHostedClusters(host: HostConnection, query: Query): Promise<Explanation | undefined> {
  const { client } = host;
  const clusters = (await listClusters(client)) ?? (await listClusters(client, host.namespace)) ?? [];
  const search = async (cluster: ClusterRef): Promise<{ key: string; explanation: Explanation }[]> => {
    try {
      return [{ key: toKey(cluster), explanation: await traceHosted(client, cluster, query) }];
    } catch (error) {
      if (!(error instanceof MissingObjectError))
        warn(sanitize(`Skipped ${toKey(cluster)}: ${getErrorMessage(error)}`));
      return [];
    }
  };
  const found = (await Promise.all(clusters.map(search))).flat();
  const keys = found.map(({ key }) => key).join(", ");
  if (found.length > 1)
    throw new UsageError(`The clusters ${keys} each have a ${query.noun} ${toKey(query.ref)}. Pass ${TENANT_FLAG}.`);
  if (keys) warn(`The ${query.noun} is in the cluster ${keys}.`);
  return found[0]?.explanation;
}
