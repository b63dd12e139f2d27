import { expect, it } from "vitest";
import { buildPublishedType } from "./controller.ts";

const provider = { metadata: { name: "p" }, spec: {} };

it.each([
  ["16m", "Did you mean 16Mi?"],
  [16, "Did you mean 16Gi?"],
])("offers no machine of a type whose memory is %s, and says what was meant", (memory, mend) => {
  expect(buildPublishedType(provider, { name: "t", resources: { cpu: 2, memory }, maxCapacity: 3 }, 0)).toMatchObject({
    available: 0,
    full: false,
    reason: "InvalidResources",
    message: expect.stringContaining(mend),
  });
});

it("offers what is left of maxCapacity, and calls a type full at the end", () => {
  const offer = { name: "t", resources: { cpu: 2, memory: "16Gi" }, maxCapacity: 3 };
  expect([1, 4].map((machines) => buildPublishedType(provider, offer, machines))).toMatchObject([
    { available: 2 },
    { available: 0, full: true, reason: "MaxCapacityReached" },
  ]);
});
