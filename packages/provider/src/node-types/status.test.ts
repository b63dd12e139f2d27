import { describe, expect, it } from "vitest";
import type { Offer } from "../back-end.ts";
import { buildMachine, buildProvider } from "../test-fixtures.ts";
import { buildPublishedTypes, isHeartbeatDue, summarizeNodeTypes } from "./status.ts";

const small = { name: "small", resources: { cpu: 2, memory: "16Gi" } };

function publish(offer: Partial<Offer>, machines = 0, provider = buildProvider()) {
  const admitted = Array.from({ length: machines }, () => buildMachine());
  return buildPublishedTypes(provider, [{ ...small, ...offer }], admitted)[0]!;
}

describe("a published node type", () => {
  it.each([
    [{}, 9, undefined],
    [{ available: 5 }, 9, 5],
    [{ maxCapacity: 3 }, 1, 2],
    [{ maxCapacity: 3, available: 1 }, 1, 1],
    [{ maxCapacity: 3, available: 5 }, 1, 2],
  ])("with %j and %i machines has %s available", (offer, machines, available) => {
    const type = publish(offer, machines);
    expect([type.available, type.full, type.reason]).toEqual([available, undefined, undefined]);
    expect(type).not.toHaveProperty("maxCapacity");
  });

  it.each([
    [3, 3],
    [3, 4],
    [0, 0],
  ])("with a maxCapacity of %i and %i machines is full", (maxCapacity, machines) => {
    expect(publish({ maxCapacity }, machines)).toMatchObject({
      available: 0,
      full: true,
      reason: "MaxCapacityReached",
    });
  });

  it("keeps the back end's reason, and is not full, if deleting a machine would not help", () => {
    const type = publish({ maxCapacity: 1, available: 0, reason: "ImageMissing" }, 1);
    expect([type.reason, type.full]).toEqual(["ImageMissing", undefined]);
  });

  it("counts only the machines of its own provider and type", () => {
    const admitted = [{}, { providerRef: "other" }, { typeRef: "large" }].map((spec) => buildMachine("id", spec));
    expect(buildPublishedTypes(buildProvider(), [{ ...small, maxCapacity: 3 }], admitted)).toMatchObject([
      { available: 2 },
    ]);
  });

  it.each([
    [undefined, 52],
    [7, 7],
    [0, 0],
  ])("with the cost %s costs %i", (cost, expected) => {
    expect(publish({ cost }).cost).toBe(expected);
  });

  it("overrides the provider's properties with its own", () => {
    const provider = buildProvider({ spec: { properties: { zone: "a", region: "west" } } });
    expect(publish({ properties: { zone: "b" } }, 0, provider).properties).toEqual({ zone: "b", region: "west" });
  });

  it.each([
    ["16m", "Did you mean 16Mi?"],
    [16, "Did you mean 16Gi?"],
  ])("whose memory is %s is unavailable, and causes no drift", (memory, hint) => {
    expect(publish({ resources: { cpu: 2, memory }, maxCapacity: 3, templateHash: "new" })).toMatchObject({
      available: 0,
      full: false,
      templateHash: undefined,
      reason: "InvalidResources",
      message: expect.stringContaining(hint),
    });
  });
});

it.each([
  [[], "Failed", "Add at least one of nodeTypes."],
  [[small], "Available", "1 of 1 node types can be built."],
  [[small, { ...small, available: 0, message: "No image." }], "Available", "1 of 2 node types can be built. No image."],
])("summarizes node types (%#)", (types, phase, message) => {
  expect(summarizeNodeTypes(types)).toMatchObject({ phase, message });
});

it.each([
  [{ message: "new" }, 999, false],
  [{ message: "new" }, 1000, true],
  [{ message: "old" }, 19_999, false],
  [{ message: "old" }, 20_000, true],
  [{ nodeTypes: undefined }, 5000, false],
  [{}, Infinity, true],
])("with the update %j, the heartbeat is due after %d ms: %s", (update, ageMs, expected) => {
  expect(isHeartbeatDue({ message: "old" }, update, ageMs)).toBe(expected);
});
