import { configSchema } from "@nodeyard/config/karpenter-shim";
import { expect, it } from "vitest";
import { buildNodePool } from "../pools/node-pool.ts";
import { resolveSettings } from "../settings.ts";
import { findNeededGates } from "./gates.ts";

const settingsWith = (pools: object, enabled = false) =>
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
  expect(findNeededGates(settingsWith(pools, repairs), [], [])).toEqual(["ReservedCapacity", ...gates]);
});

it("keeps StaticCapacity for a static NodePool that is not in the config", () => {
  const nodePool = buildNodePool(settingsWith(fixed).pools.get("b")!, [], "open");
  expect(findNeededGates(settingsWith(plain), [nodePool], [])).toEqual(["ReservedCapacity", "StaticCapacity"]);
});
