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
