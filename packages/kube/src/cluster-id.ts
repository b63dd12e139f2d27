import { Namespaces } from "@nodeyard/types";
import type { CallOptions, Client } from "./client.ts";

/** The UID of kube-system tells one cluster from another. */
export async function fetchClusterId(client: Client, call?: CallOptions): Promise<string> {
  const uid = (await client.get(Namespaces, { name: "kube-system" }, call))?.metadata.uid;
  if (!uid) throw new Error("the cluster has no kube-system namespace");
  return uid;
}

/** A client that talks only to that cluster, even if its kubeconfig changes. It checks once for each change of credentials. */
export function pinToCluster(client: Client, cluster: string): Client {
  let verified: unknown;
  return client.withRouteCheck(async (route, probe, signal) => {
    if (route === verified) return;
    if ((await fetchClusterId(probe, { signal })) !== cluster)
      throw new Error("the kubeconfig leads to another cluster");
    verified = route;
  });
}
