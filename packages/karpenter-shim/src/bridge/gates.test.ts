import { configSchema } from "@nodeyard/config/karpenter-shim";
import { expect, it } from "vitest";
import { buildNodePool } from "../pools/node-pool.ts";
import { resolveSettings } from "../settings.ts";
import { findNeededGates } from "./gates.ts";

const buildSettings = (pools: object, enabled = false) =>
  resolveSettings(
    configSchema.parse({ repair: { enabled }, privateNodes: { autoNodes: [{ provider: "p", ...pools }] } }),
    "a",
  );
const plain = { dynamic: [{ name: "a" }] };
const fixed = { static: [{ name: "b", quantity: 1 }] };
const deleteFirst = { dynamic: [{ name: "a", deleteFirst: true }] };

it.each([
  [plain, false, []],
  [plain, true, ["NodeRepair"]],
  [{ dynamic: [] }, true, []],
  [fixed, false, ["StaticCapacity"]],
  [deleteFirst, false, ["TerminateFirstDrift"]],
  [deleteFirst, true, ["NodeRepair", "TerminateFirstDrift", "TerminateFirstRepair"]],
])("%j with repair %s needs the alpha gates %j", (pools, repairs, gates) => {
  expect(findNeededGates(buildSettings(pools, repairs), [], [])).toEqual(["ReservedCapacity", ...gates]);
});

it("keeps StaticCapacity for a static NodePool that is not in the config", () => {
  const nodePool = buildNodePool(buildSettings(fixed).pools.get("b")!, [], "available");
  expect(findNeededGates(buildSettings(plain), [nodePool], [])).toEqual(["ReservedCapacity", "StaticCapacity"]);
});
