import { expect, it } from "vitest";
import { ProvisionerTrigger } from "./provisioner-trigger.ts";

it("wakes Karpenter once, when the awaited NodeClaim has gone", () => {
  const lines: string[] = [];
  const trigger = new ProvisionerTrigger({ sendLine: (line) => lines.push(line) });
  trigger.wakeAfterDeletion("a");
  trigger.onNodeClaimDeleted("b");
  expect(lines).toEqual([]);
  trigger.onNodeClaimDeleted("a");
  trigger.onNodeClaimDeleted("a");
  expect(lines).toEqual(["wake"]);
});
