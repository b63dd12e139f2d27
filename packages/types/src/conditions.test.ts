import { expect, it } from "vitest";
import {
  buildStatus,
  type Condition,
  findCondition,
  formatMicroTimestamp,
  formatTimestamp,
  isConditionTrue,
} from "./conditions.ts";

it("moves a condition's transition time only when its status changes", () => {
  const metadata = { generation: 3 };
  const at = (second: number) => new Date(Date.UTC(2030, 0, 1, 0, 0, second));
  const pending = buildStatus({ metadata }, { phase: "Pending", reason: "A", message: "" }, at(1));
  const failed = buildStatus({ metadata, status: pending }, { phase: "Failed", reason: "B", message: "" }, at(2));
  const ready = buildStatus({ metadata, status: failed }, { phase: "Available", reason: "C", message: "" }, at(3));

  expect(findCondition({ status: failed }, "Ready")).toMatchObject({
    status: "False",
    reason: "B",
    lastTransitionTime: "2030-01-01T00:00:01Z",
  });
  expect(findCondition({ status: ready }, "Ready")).toMatchObject({
    status: "True",
    lastTransitionTime: "2030-01-01T00:00:03Z",
  });
  expect(ready.observedGeneration).toBe(3);
});

it("keeps the conditions that an update does not name", () => {
  const conditions: Condition[] = [
    { type: "Admitted", status: "True" },
    { type: "Evacuating", status: "True" },
  ];
  const status = buildStatus(
    { metadata: {}, status: { conditions } },
    { phase: "Pending", reason: "A", message: "", conditions: [{ type: "Evacuating", status: "False" }] },
  );
  const types = ["Admitted", "Evacuating", "Ready", "Absent"];
  expect(types.map((type) => findCondition({ status }, type)?.status)).toEqual(["True", "False", "False", undefined]);
  expect(types.filter((type) => isConditionTrue({ status }, type))).toEqual(["Admitted"]);
});

it("formats times as the API server takes them", () => {
  const date = new Date("2030-01-02T03:04:05.678Z");
  expect([formatTimestamp(date), formatMicroTimestamp(date)]).toEqual([
    "2030-01-02T03:04:05Z",
    "2030-01-02T03:04:05.678000Z",
  ]);
});
