import { expect, it } from "vitest";
import { buildConditions, DELETED, fakeClaim, fakeNodeClaim } from "../../test-fixtures.ts";
import type { MachinePhase } from "../phase.ts";
import { type Machine, selectSteps } from "./steps.ts";

const evacuating = { claim: fakeClaim({ status: { conditions: buildConditions(["Evacuating"]) } }) };
const stopped = fakeClaim({ status: { phase: "Failed", reason: "MachineStopped" } });
const deleting = { nodeClaim: fakeNodeClaim([], DELETED) };

it.each<[MachinePhase, string, Partial<Machine>, string]>([
  ["orphaned", "", evacuating, ""],
  ["launching", "", evacuating, ""],
  ["lost", "", evacuating, "failure health"],
  ["lost", " and has stayed off", { claim: stopped }, "failure outOfService health"],
  ["joining", "", {}, "measurement liveness"],
  ["initializing", "", {}, "annotations measurement registration liveness"],
  ["initialized", "", {}, "annotations health measurement registration initialization liveness labels mismatches"],
  ["joining", " and must leave its host", evacuating, "measurement evacuation"],
  [
    "initialized",
    " and must leave its host",
    evacuating,
    "annotations health measurement registration initialization evacuation",
  ],
  ["joining", " and is being deleted", deleting, "measurement"],
  [
    "initialized",
    " and is being deleted",
    { ...evacuating, ...deleting },
    "annotations health measurement registration initialization",
  ],
])("selects the steps of a machine that is %s%s", (phase, _, given, expected) => {
  expect(selectSteps({ claim: fakeClaim(), nodeClaim: fakeNodeClaim(), phase, ...given }).join(" ")).toBe(expected);
});

it.each([
  ["spot", undefined, "measurement interruption liveness"],
  ["spot", "SpotInterrupted", "measurement interruption"],
  ["spot", "HostDraining", "measurement interruption evacuation"],
  ["on-demand", "SpotInterrupted", "measurement evacuation"],
] as const)("selects the steps of a machine that is %s, and is evacuated for %s", (capacityType, reason, expected) => {
  const claim = fakeClaim({ status: { conditions: reason && [{ type: "Evacuating", status: "True", reason }] } });
  claim.spec.capacityType = capacityType;
  expect(selectSteps({ claim, nodeClaim: fakeNodeClaim(), phase: "joining" }).join(" ")).toBe(expected);
});
