import { CAPACITY_TYPE_LABEL, type Labels, RESERVATION_LABEL } from "@nodeyard/types";
import { expect, it } from "vitest";
import type { CapacityLabels } from "../../workarounds/capacity-reservations.ts";
import { buildLabelPatch } from "./labels.ts";

const PROVIDER = "vcluster.loft.sh/node-provider";
const onDemand = { [CAPACITY_TYPE_LABEL]: "on-demand" };
const reserved = { [CAPACITY_TYPE_LABEL]: "reserved", [RESERVATION_LABEL]: "pool" };
const released = { ...onDemand, [RESERVATION_LABEL]: null };

it.for<[string, Labels, CapacityLabels, string | undefined, object | undefined]>([
  ["nothing has changed", { ...onDemand, [PROVIDER]: "vms" }, onDemand, "vms", undefined],
  ["its provider label has another value", { ...onDemand, [PROVIDER]: "own" }, onDemand, "vms", undefined],
  ["its type has left the pool", onDemand, onDemand, undefined, undefined],
  ["it does not name its provider", onDemand, onDemand, "vms", { ...released, [PROVIDER]: "vms" }],
  ["deleteFirst was set", onDemand, reserved, undefined, reserved],
  ["deleteFirst was unset", reserved, onDemand, undefined, released],
  ["its reservation has changed", { ...reserved, [RESERVATION_LABEL]: "old" }, reserved, undefined, reserved],
])("patches a node's labels when %s", ([, current, wanted, provider, expected]) => {
  expect(buildLabelPatch(current, wanted, provider)).toEqual(expected);
});
