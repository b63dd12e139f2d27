import { expect, it } from "vitest";
import { buildState } from "../test-fixtures.ts";
import { requireSpot } from "./spot.ts";
import type { Attributes } from "./state.ts";

const schedule = (model: string, preemptible: boolean) => ({
  scheduling: [{ provisioning_model: model, preemptible }],
});

it.each<[string, Attributes]>([
  ["aws_instance", { instance_lifecycle: "" }],
  ["google_compute_instance", schedule("STANDARD", false)],
  ["azurerm_linux_virtual_machine", { priority: "Regular" }],
])("refuses %s with %j", (type, attributes) => {
  expect(() => requireSpot(buildState({ [type]: attributes }))).toThrow(`has built ${type}.this on demand`);
});

it.each<[string, Attributes]>([
  ["aws_instance", { instance_lifecycle: "spot" }],
  ["aws_instance", {}],
  ["google_compute_instance", schedule("SPOT", true)],
  ["google_compute_instance", schedule("STANDARD", true)],
  ["google_compute_instance", { scheduling: null }],
  ["azurerm_linux_virtual_machine", { priority: "Spot" }],
  ["terraform_data", {}],
])("passes %s with %j", (type, attributes) => {
  expect(() => requireSpot(buildState({ [type]: attributes }))).not.toThrow();
});
