import { CAPACITY_TYPE_LABEL, type CapacityType } from "@nodeyard/types";
import { expect, it } from "vitest";
import { buildDeclaredOffer, buildPublishedType } from "./published-type.ts";

it.each<[CapacityType | undefined, string, string | undefined]>([
  [undefined, "spot", undefined],
  [undefined, "on-demand", undefined],
  ["spot", "spot", undefined],
  [undefined, "spot,on-demand", "all on-demand"],
  [undefined, "SPOT", "all on-demand"],
  ["spot", "on-demand", "all spot"],
])("publishes the capacityType %s with the property %s, and warns: %s", (capacityType, value, warning) => {
  const provider = { metadata: { name: "p" }, spec: { properties: { [CAPACITY_TYPE_LABEL]: value } } };
  const type = buildPublishedType(provider, buildDeclaredOffer({ name: "t", capacityType }), 0);
  expect([type.capacityType, type.warnings]).toEqual([capacityType, warning && [expect.stringContaining(warning)]]);
});
