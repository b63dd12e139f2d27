import { expect, it } from "vitest";
import { Suspension, type SuspensionFacts } from "./suspension.ts";

const CALM = {
  blocked: [],
  launchable: [],
  isReplacementBlocked: false,
  hasNodeToReplace: false,
  hasLeavingMachine: false,
};
const [blocked, launchable] = [{ blocked: ["a"] }, { launchable: ["a"] }];
const [pods, node] = ["PodsWaiting", "NodeToReplace"];

/** Each step is 20 s after the last. */
it.each<[string, Partial<SuspensionFacts>[], (string | undefined)[]]>([
  ["never starts for a pod that Karpenter can serve", [launchable, launchable], [undefined, undefined]],
  ["lasts while a pod is blocked", [blocked, blocked, blocked, blocked], [pods, pods, pods, pods]],
  ["ends once the pod has a machine", [blocked, launchable, {}], [pods, pods, undefined]],
  [
    "waits for a machine that is slow to go",
    [blocked, ...Array(3).fill({ ...launchable, hasLeavingMachine: true }), launchable],
    Array(5).fill(pods),
  ],
  [
    "does not start again for a pod that Karpenter has refused, but does for another",
    [blocked, launchable, launchable, {}, blocked, { blocked: ["a", "b"] }],
    [pods, pods, undefined, undefined, undefined, pods],
  ],
  [
    "lasts until every node is replaced",
    [{ isReplacementBlocked: true }, ...Array(3).fill({ hasNodeToReplace: true }), {}],
    [node, node, node, node, undefined],
  ],
  ["never starts for a replacement that has capacity", [{ hasNodeToReplace: true }], [undefined]],
])("a suspension %s", (_, steps, reasons) => {
  const suspension = new Suspension();
  const seen = steps.map((facts, index) => {
    suspension.update({ ...CALM, ...facts }, index * 20_000);
    return suspension.reason;
  });
  expect(seen).toEqual(reasons);
});
