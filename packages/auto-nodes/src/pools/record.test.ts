import { configSchema } from "@nodeyard/config/karpenter-shim";
import type { MachineClaim, PoolReport } from "@nodeyard/types";
import { expect, it } from "vitest";
import { parsePoolRecord, recordPool, restorePool } from "./record.ts";
import { resolvePoolSettings } from "./settings.ts";

const properties = { zone: "a, b", "vcluster.com/user-data": "password: hunter2", "a key": "hunter2" };
const privateNodes = {
  autoNodes: [{ provider: "vms", static: [{ name: "p", quantity: 2, properties, nodeLabels: { a: "b" } }] }],
  joinNode: { preJoinCommands: ["login hunter2"] },
  kubelet: { config: { staticPodURLHeader: { Authorization: ["hunter2"] } } },
};
const join = { cloudInit: { password: "hunter2" } };
const settings = resolvePoolSettings(configSchema.parse({ privateNodes, join }), "team");
const pool = settings.pools.get("p")!;
const text = JSON.stringify({ settings: recordPool(settings, pool) });
const report = { name: "p", provider: "vms", quantity: 2, limits: { nodes: 2 } } as Partial<PoolReport> as PoolReport;

it("records no setting that may hold a password", () => expect(text).not.toContain("hunter2"));

it("restores a pool, with its hidden properties from a claim", () => {
  const claims = [{ "a key": "older" }, properties].map(
    (own) => ({ spec: { properties: own } }) as unknown as MachineClaim,
  );
  const { disruption: _, ...expected } = pool;
  expect(restorePool(parsePoolRecord(text)!, report, claims)).toMatchObject(JSON.parse(JSON.stringify(expected)));
  expect(restorePool(parsePoolRecord(text)!, report, claims.slice(0, 1)).properties["a key"]).not.toBe("older");
});

it.each(["{}", "no JSON", '{"settings":{"pool":1}}'])("finds no record in %s", (stored) => {
  expect(parsePoolRecord(stored)).toBeUndefined();
});
