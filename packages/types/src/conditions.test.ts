import { expect, it } from "vitest";
import { buildStatus, findCondition } from "./conditions.ts";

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
