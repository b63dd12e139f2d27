import { expect, it } from "vitest";
import { DELETED, fakeClaim, fakeNodeClaim, INITIALIZED } from "../test-fixtures.ts";
import { getMachinePhase } from "./phase.ts";

const [claim, failed] = [fakeClaim(), fakeClaim({ status: { phase: "Failed" } })];
const withProviderId = (providerID?: string) => ({ ...fakeNodeClaim(), status: { providerID } });
const native = { ...claim, spec: { ...claim.spec, nativeProviderID: true } };
const noted = (id: string) => ({
  ...fakeNodeClaim([], { annotations: { "nodeyard.dev/provider-id": id } }),
  status: { providerID: "aws:///z/i-1" },
});

it.each([
  ["its NodeClaim is gone", claim, undefined, "orphaned"],
  ["its NodeClaim's name was used again", claim, fakeNodeClaim([], { uid: "other" }), "orphaned"],
  ["another attempt won", failed, withProviderId("nodeyard://team/other"), "orphaned"],
  ["Create has not answered, even if it was refused", failed, withProviderId(), "launching"],
  ["its NodeClaim has a native ID that the claim does not show yet", native, withProviderId("aws:///z/i-1"), "joining"],
  ["its NodeClaim has switched", native, noted("nodeyard://team/m"), "joining"],
  ["another attempt won, and has switched", native, noted("nodeyard://team/other"), "orphaned"],
  ["its NodeClaim has a native ID that it was never to get", claim, withProviderId("aws:///z/i-1"), "orphaned"],
  ["it boots", claim, fakeNodeClaim(), "joining"],
  ["it has failed", failed, fakeNodeClaim(), "lost"],
  ["its claim is deleted", fakeClaim({ metadata: DELETED }), fakeNodeClaim(INITIALIZED), "lost"],
  ["its node has registered", claim, fakeNodeClaim(["Registered"]), "initializing"],
  ["its node is initialized", claim, fakeNodeClaim(INITIALIZED), "initialized"],
  ["it is initialized and no longer marked as registered", claim, fakeNodeClaim(["Initialized"]), "joining"],
])("gives a machine's phase when %s", (_, given, nodeClaim, expected) => {
  expect(getMachinePhase(given, nodeClaim)).toBe(expected);
});
