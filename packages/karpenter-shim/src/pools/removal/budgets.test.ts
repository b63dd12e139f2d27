import { ClaimAnnotation, type MachineClaim } from "@nodeyard/types";
import { expect, it } from "vitest";
import { countAllowedDisruptions, getRemovalBudgets } from "./budgets.ts";

/** A Monday. */
const NOW = Date.parse("2026-01-05T10:00:00Z");
const frozen = (schedule: string, duration: string) => [{ nodes: "5" }, { nodes: "0", schedule, duration }];

it.each([
  ["none that was saved", undefined, 3],
  ["a saved one that is no budget", [{ nodes: "many" }], 3],
  ["an empty list", [], 21],
  ["a share, which is rounded up", [{ nodes: "50%" }], 11],
  ["several", [{ nodes: "50%" }, { nodes: "2", reasons: ["Drifted"] }], 2],
  ["one for another reason", [{ nodes: "4" }, { nodes: "1", reasons: ["Empty"] }], 4],
  ["an unscheduled zero", [{ nodes: "0" }], 1],
  ["an unscheduled 0%", [{ nodes: "0%" }], 1],
  ["a freeze that holds", frozen("0 9 * * mon-fri", "8h"), 0],
  ["a freeze that starts now", frozen("@hourly", "1m"), 0],
  ["a freeze that has just ended", frozen("0 9 * * *", "1h"), 5],
  ["a freeze on other days", frozen("0 9 * * sat,sun", "8h"), 5],
  ["a freeze since Friday", frozen("0 18 * * fri", "72h"), 0],
  ["a freeze on a date or a weekday", frozen("0 9 20 * mon", "8h"), 0],
  ["a freeze on another date", frozen("0 9 20 * *", "8h"), 5],
  ["a freeze in another month", frozen("0 9 * feb *", "8h"), 5],
])("lets the right number of a removed pool's 21 nodes leave, with %s", (_, budgets, expected) => {
  const annotations = budgets && { [ClaimAnnotation.budgets]: JSON.stringify(budgets) };
  const claims = [{ metadata: { name: "joining" } }, { metadata: { name: "m", annotations } }] as MachineClaim[];
  expect(countAllowedDisruptions(getRemovalBudgets(claims), 21, NOW)).toBe(expected);
});
