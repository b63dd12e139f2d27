import { expect, it } from "vitest";
import { checkPool, type PoolState } from "./pools.ts";

it("blames a type's size, and no machine, where the shim has found it unusable", () => {
  const facts = {
    nodePool: { metadata: { name: "a" }, spec: { template: { spec: { requirements: [] } } } },
    machineClass: { status: { phase: "Available" } },
    report: { types: [{ name: "small", allocatable: { pods: 110 }, labels: {}, cause: "InvalidKubeReserved" }] },
  } as unknown as PoolState;
  expect(checkPool({ containers: [] }, facts).verdict).toMatchObject({
    reason: "InvalidKubeReserved",
    cause: "No node of the type small could run a pod.",
    mend: expect.stringContaining("overhead.kubeReserved"),
  });
});
