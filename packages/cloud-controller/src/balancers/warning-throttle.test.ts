import { expect, it } from "vitest";
import { buildWarning } from "./load-balancer.ts";
import { REPEAT_MS, WarningThrottle } from "./warning-throttle.ts";

it("a warning is recorded when it appears, and again before the API server drops its event", () => {
  const [warnings, one] = [new WarningThrottle(), [buildWarning("Reason", "message")]];
  const counts = [0, 1, REPEAT_MS - 1, REPEAT_MS, REPEAT_MS + 1].map((now) => warnings.update("web", one, now).length);
  expect(counts).toEqual([1, 0, 0, 1, 0]);
  warnings.update("web", []);
  expect(warnings.update("web", one, REPEAT_MS + 2)).toEqual(one);
});
