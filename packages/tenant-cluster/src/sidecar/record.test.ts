import { expect, it } from "vitest";
import { createKeys } from "../pki/keys.ts";
import { buildRecordSecret, parseRecord } from "./record.ts";

const cluster = { version: "v1.34.3", ofALaterRelease: 1 };
const record = { keys: await createKeys(), cluster, etcd: { members: 3, restoreId: 7 }, hasFormed: true };
const secret = buildRecordSecret({ namespace: "team", name: "demo" }, record);

it("reads back what it stores, fields that it does not know included", () => {
  expect(parseRecord(secret)).toEqual(record);
  expect(secret.metadata).toEqual({
    namespace: "team",
    name: "demo-keys",
    labels: { "nodeyard.dev/tenant-cluster": "demo" },
  });
});

it("names the key that a damaged Secret lacks", () => {
  expect(() => parseRecord({ ...secret, data: { ...secret.data, "etcd-ca.key": "" } })).toThrow(
    "The Secret demo-keys has no etcd-ca.key.",
  );
});

it("reads the Secret as it was first released", () => {
  const texts = {
    ...Object.fromEntries(
      ["ca", "front-proxy-ca", "etcd-ca"].flatMap((ca) => [`${ca}.crt`, `${ca}.key`]).map((key) => [key, key]),
    ),
    "sa.key": "sa.key",
    "cluster.json":
      '{"version":"v1.34.3","networking":{"podCIDR":"p","serviceCIDR":"s","clusterDomain":"d"},"clusterId":"u","hosts":["h"]}',
    "etcd.json": '{"members":1,"restoreId":0}',
    "etcd-cluster-state": "new",
  };
  const data = Object.fromEntries(Object.entries(texts).map(([key, text]) => [key, btoa(text)]));
  const toPair = (ca: string) => ({ cert: `${ca}.crt`, key: `${ca}.key` });
  expect(parseRecord({ ...secret, data })).toEqual({
    keys: {
      ca: toPair("ca"),
      frontProxyCa: toPair("front-proxy-ca"),
      etcdCa: toPair("etcd-ca"),
      serviceAccountKey: "sa.key",
    },
    cluster: JSON.parse(texts["cluster.json"]),
    etcd: { members: 1, restoreId: 0 },
    hasFormed: false,
  });
});
