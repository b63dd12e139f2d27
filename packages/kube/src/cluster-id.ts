import { Namespaces } from "@nodeyard/types";
import type { CallOptions, Client } from "./client.ts";

/** The UID of kube-system tells one cluster from another. */
export async function clusterIdOf(client: Client, call?: CallOptions): Promise<string> {
  const uid = (await client.get(Namespaces, { name: "kube-system" }, call))?.metadata.uid;
  if (!uid) throw new Error("the cluster has no kube-system namespace");
  return uid;
}
