// The Secret NAME-keys. It holds all that must outlast the release, so one write commits a restore.
import { type Client, retryOnConflict } from "@nodeyard/kube";
import { getTenantClusterNames, readSecretText, type Secret, Secrets, TENANT_CLUSTER_LABEL } from "@nodeyard/types";
import * as z from "zod";
import type { Keys } from "../pki/keys.ts";

/** What etcd's data was written with. It is empty until an API server has run, and goes into each backup. */
export const clusterSchema = z.looseObject({
  version: z.string().optional(),
  networking: z.object({ podCIDR: z.string(), serviceCIDR: z.string(), clusterDomain: z.string() }).optional(),
  clusterId: z.string().optional(),
  /** Of the endpoint, newest first. A node keeps the one that it joined. */
  hosts: z.array(z.string()).optional(),
});

const etcdSchema = z.looseObject({ members: z.int(), restoreId: z.int() });

export type StoredCluster = z.infer<typeof clusterSchema>;

export interface ClusterRecord {
  keys: Keys;
  cluster: StoredCluster;
  /** `restoreId` is the time of the last restore, or 0. */
  etcd: z.infer<typeof etcdSchema>;
  /** etcd has had a leader, so a member without data has lost it. */
  hasFormed: boolean;
}

export interface ClusterRef {
  name: string;
  namespace: string;
}

export function parseRecord(secret: Secret): ClusterRecord {
  const read = (key: string): string => {
    const text = readSecretText(secret, key);
    if (text) return text;
    throw new Error(`The Secret ${secret.metadata.name} has no ${key}. Put it back, or run nodeyard restore.`);
  };
  const readPair = (name: string): Keys["ca"] => ({ cert: read(`${name}.crt`), key: read(`${name}.key`) });
  return {
    keys: {
      ca: readPair("ca"),
      frontProxyCa: readPair("front-proxy-ca"),
      etcdCa: readPair("etcd-ca"),
      serviceAccountKey: read("sa.key"),
    },
    cluster: clusterSchema.parse(JSON.parse(read("cluster.json"))),
    etcd: etcdSchema.parse(JSON.parse(read("etcd.json"))),
    hasFormed: read("etcd-cluster-state") === "existing",
  };
}

export function buildRecordSecret({ name, namespace }: ClusterRef, record: ClusterRecord): Secret {
  const { ca, frontProxyCa, etcdCa, serviceAccountKey } = record.keys;
  const texts: Record<string, string> = {
    "sa.key": serviceAccountKey,
    "cluster.json": JSON.stringify(record.cluster),
    "etcd.json": JSON.stringify(record.etcd),
    // etcd's pod reads it as --initial-cluster-state.
    "etcd-cluster-state": record.hasFormed ? "existing" : "new",
  };
  for (const [file, { cert, key }] of Object.entries({ ca, "front-proxy-ca": frontProxyCa, "etcd-ca": etcdCa }))
    Object.assign(texts, { [`${file}.crt`]: cert, [`${file}.key`]: key });
  return {
    metadata: { namespace, name: getTenantClusterNames(name).keys, labels: { [TENANT_CLUSTER_LABEL]: name } },
    data: Object.fromEntries(Object.entries(texts).map(([key, text]) => [key, Buffer.from(text).toString("base64")])),
  };
}

export function fetchRecordSecret(host: Client, { name, namespace }: ClusterRef): Promise<Secret | undefined> {
  return host.get(Secrets, { namespace, name: getTenantClusterNames(name).keys });
}

export async function fetchRecord(host: Client, ref: ClusterRef): Promise<ClusterRecord | undefined> {
  const secret = await fetchRecordSecret(host, ref);
  return secret && parseRecord(secret);
}

/** Changes it by compare-and-swap, unless a restore has replaced it since `base` was read. */
export function updateRecord(
  host: Client,
  ref: ClusterRef,
  base: ClusterRecord,
  change: (record: ClusterRecord) => ClusterRecord,
): Promise<void> {
  return retryOnConflict(async () => {
    const secret = await fetchRecordSecret(host, ref);
    const record = secret && parseRecord(secret);
    if (!secret || record?.etcd.restoreId !== base.etcd.restoreId || record.keys.ca.key !== base.keys.ca.key) return;
    await host.update(Secrets, { ...secret, data: { ...secret.data, ...buildRecordSecret(ref, change(record)).data } });
  });
}
