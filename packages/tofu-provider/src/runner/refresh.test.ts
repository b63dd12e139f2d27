import { expect, it } from "vitest";
import { buildState } from "../test-fixtures.ts";
import { type Plan, readMachineState } from "./refresh.ts";

const [machine] = buildState({ aws_instance: {} }).resources;
const address = "aws_instance.this";
const drift = (action: string, of = address): Plan => ({
  resource_drift: [{ address: of, change: { actions: [action] } }],
});
const output = (after: unknown): Plan => ({ output_changes: { machine_state: { after } } });
const refreshed = (state: string): Plan => ({
  prior_state: {
    values: { root_module: { child_modules: [{ resources: [{ address, values: { instance_state: state } }] }] } },
  },
});

it.each<[string, Plan, string]>([
  ["shows it running", refreshed("running"), "running"],
  ["shows it shutting down", { ...refreshed("stopping"), ...drift("update") }, "running"],
  ["shows it stopped", { ...refreshed("stopped"), ...drift("update") }, "stopped"],
  ["shows it deleted", drift("delete"), "gone"],
  ["shows it deleted, and fails on an output", { ...drift("delete"), errored: true }, "gone"],
  ["shows its disk deleted", { ...refreshed("running"), ...drift("delete", "aws_ebs_volume.data") }, "running"],
  ["lacks it", {}, "unknown"],
  ["fails, and has its old attributes", { ...refreshed("stopped"), errored: true }, "unknown"],
  ["fails, and has the output gone", { ...output("gone"), errored: true }, "unknown"],
  ["has the output stopped", { ...refreshed("running"), ...output("stopped") }, "stopped"],
  ["has another text as its output", { ...refreshed("stopped"), ...output("hibernating") }, "running"],
  ["has no value for the output", output(undefined), "unknown"],
])("reads a plan that %s", (_, plan, expected) => {
  expect(readMachineState(plan, machine)).toBe(expected);
});

it("takes only the output for a module whose machine is not known", () => {
  expect([drift("delete"), output("gone")].map((plan) => readMachineState(plan, undefined))).toEqual([
    "unknown",
    "gone",
  ]);
});
