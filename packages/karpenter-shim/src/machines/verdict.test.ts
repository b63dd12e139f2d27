import type { MachineClaim, NodeClaim } from "@nodeyard/types";
import { expect, it } from "vitest";
import { ClaimAnnotation } from "@nodeyard/types";
import { verdictOn } from "./verdict.ts";

const OURS = "nodeyard://ns/m";
const registered = [{ type: "Registered", status: "True" }];

it.each([
  ["its NodeClaim is gone", undefined, "Available", "orphaned"],
  ["its NodeClaim's name was used again", { uid: "other", providerID: OURS }, "Available", "orphaned"],
  ["another attempt won", { providerID: "nodeyard://ns/other" }, "Failed", "orphaned"],
  ["Create has not answered, even if it was refused", {}, "Failed", "launching"],
  ["it boots", { providerID: OURS }, "Pending", "joining"],
  ["it failed", { providerID: OURS }, "Failed", "lost"],
  ["its node registered", { providerID: OURS, conditions: registered }, "Available", "initialising"],
])("judges a machine when %s", (_, seen, phase, expected) => {
  const metadata = { namespace: "ns", name: "m", annotations: { [ClaimAnnotation.nodeClaimUid]: "uid" } };
  const { uid = "uid", ...status } = (seen ?? {}) as { uid?: string };
  const nodeClaim = seen && ({ metadata: { name: "n", uid }, status } as NodeClaim);
  expect(verdictOn({ metadata, status: { phase } } as unknown as MachineClaim, nodeClaim)).toBe(expected);
});
