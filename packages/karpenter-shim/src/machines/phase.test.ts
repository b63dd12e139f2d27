import { expect, it } from "vitest";
import { DELETED, fakeClaim, fakeNodeClaim, INITIALIZED } from "../test-fixtures.ts";
import { getMachinePhase } from "./phase.ts";

const [claim, failed] = [fakeClaim(), fakeClaim({ status: { phase: "Failed" } })];
const withProviderId = (providerID?: string) => ({ ...fakeNodeClaim(), status: { providerID } });

it.each([
  ["its NodeClaim is gone", claim, undefined, "orphaned"],
  ["its NodeClaim's name was used again", claim, fakeNodeClaim([], { uid: "other" }), "orphaned"],
  ["another attempt won", failed, withProviderId("nodeyard://team/other"), "orphaned"],
  ["Create has not answered, even if it was refused", failed, withProviderId(), "launching"],
  ["it boots", claim, fakeNodeClaim(), "joining"],
  ["it has failed", failed, fakeNodeClaim(), "lost"],
  ["its claim is deleted", fakeClaim({ metadata: DELETED }), fakeNodeClaim(INITIALIZED), "lost"],
  ["its node has registered", claim, fakeNodeClaim(["Registered"]), "initializing"],
  ["its node is initialized", claim, fakeNodeClaim(INITIALIZED), "initialized"],
  ["it is initialized and no longer marked as registered", claim, fakeNodeClaim(["Initialized"]), "joining"],
])("gives a machine's phase when %s", (_, given, nodeClaim, expected) => {
  expect(getMachinePhase(given, nodeClaim)).toBe(expected);
});
