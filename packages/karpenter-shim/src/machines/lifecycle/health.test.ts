import type { CapacityType, Labels } from "@nodeyard/types";
import { expect, it } from "vitest";
import { fakeClaim } from "../../test-fixtures.ts";
import { isKeptWhenStopped } from "./health.ts";

const DO_NOT_REPAIR = { "karpenter.sh/do-not-repair": "true" };

it.each<[CapacityType, Labels, boolean, boolean]>([
  ["on-demand", {}, true, false],
  ["on-demand", {}, false, true],
  ["on-demand", DO_NOT_REPAIR, true, true],
  ["on-demand", { ...DO_NOT_REPAIR, "nodeyard.dev/initialising": "true" }, true, false],
  ["on-demand", { "karpenter.sh/do-not-disrupt": "true" }, true, true],
  ["spot", DO_NOT_REPAIR, false, false],
])(
  "a stopped %s machine whose node has %j, with repair %s, is kept: %s",
  (capacityType, annotations, repair, isKept) => {
    const claim = fakeClaim();
    const nodes = [{ metadata: { name: "node", annotations } }];
    expect(isKeptWhenStopped({ ...claim, spec: { ...claim.spec, capacityType } }, nodes, repair)).toBe(isKept);
  },
);
