import type { NodeProvider, ReportedType } from "@nodeyard/types";
import { expect, it } from "vitest";
import { buildPool, NOW, secondsAgo } from "./test-fixtures.ts";
import { explainUnavailableType } from "./unavailable-type.ts";

function explain(type: Partial<ReportedType>, available?: number, pool: object = {}) {
  const nodeTypes = [
    { name: "other", available: 0, reason: "Other" },
    { name: "small", available, reason: "NoHostFits", message: "No host has 64 CPUs. Add one." },
  ];
  const provider = { status: { nodeTypes } } as NodeProvider;
  return explainUnavailableType(
    { name: "small", allocatable: {}, labels: {}, ...type },
    buildPool({ name: "workers", provider, ...pool }),
    NOW,
  );
}

it.each([
  ["its field", { limit: "cpu", cause: "Whatever" }],
  ["a report of version 0.1", { cause: "the pool's limit on cpu is reached" }],
])("names a reached limit from %s", (_, type) => {
  expect(explain(type, 0)).toEqual({
    steps: [
      {
        kind: "type",
        name: "small",
        finding: "is the cheapest that fits, and is unavailable: the pool's limit on cpu is reached",
      },
    ],
    reason: "LimitReached",
    cause: "The pool workers cannot grow: the pool's limit on cpu is reached.",
    fix: expect.stringContaining("Raise the pool's limits"),
  });
});

it.each([
  ["InvalidKubeReserved", "overhead.kubeReserved"],
  ["NegativeResources", "the type's resources"],
  ["NothingAllocatable", "Make the type larger"],
])("names the type's size, and no failed machine, for %s", (cause, fix) => {
  expect(explain({ cause }, 0)).toMatchObject({
    reason: cause,
    cause: "No node of the type small could run a pod.",
    fix: expect.stringContaining(fix),
  });
});

it("shows the provider's whole message for a type of which it has none", () => {
  expect(explain({ cause: "NoCapacity" }, 0)).toMatchObject({
    reason: "NoHostFits",
    cause: "No host has 64 CPUs. Add one.",
  });
});

it.each([
  ["JoinTimeout", undefined, "reach the tenant's API server"],
  ["InitTimeout", 1, "the tenant's CNI"],
  ["QuotaExceeded", 1, "Raise the ResourceQuota"],
  ["OutOfStock", undefined, "the events of the MachineClaims"],
  ["constructor", undefined, "the events of the MachineClaims"],
])("says that a type is in back-off after %s", (cause, available, fix) => {
  expect(explain({ cause }, available)).toMatchObject({
    reason: cause,
    cause: `The last machine of the type small failed with ${cause}, so the type is in back-off.`,
    fix: expect.stringMatching(`${fix}.* within 10 minutes`),
  });
});

it("gives the failed claim, what its join said, the zone and the end of the back-off", () => {
  const lastFailure = {
    reason: "JoinTimeout",
    type: "small",
    claim: "w-1",
    message: "No DNS",
    streak: { machines: 1 },
  };
  const backoffs = [{ type: "small", zone: "x", reason: "JoinTimeout", until: secondsAgo(-30) }];
  expect(explain({ cause: "JoinTimeout" }, undefined, { reported: { lastFailure, backoffs } })).toMatchObject({
    cause: expect.stringMatching(/in back-off in x. No DNS.$/),
    fix: expect.stringMatching(/`nodeyard logs ns\/w-1`.* in 30s.$/),
  });
});

it.each([
  ["2", "ResourceQuota ns/machines"],
  ["1", "in back-off"],
])("names the host's quota on claims only if it is used up (%s of 2)", (used, cause) => {
  const key = "count/machineclaims.nodeyard.dev";
  const quotas = [
    { metadata: { namespace: "ns", name: "machines" }, status: { hard: { [key]: "2" }, used: { [key]: used } } },
  ];
  expect(explain({ cause: "QuotaExceeded" }, undefined, { quotas }).cause).toContain(cause);
});
