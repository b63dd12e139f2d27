import { ClaimAnnotation, type MachineClaim } from "@nodeyard/types";
import { expect, it } from "vitest";
import { findOwnershipConflict, type OwnershipState } from "./owner.ts";

const self = { namespace: "team", tenant: "a", host: "1111" };
const buildClaim = (cluster: string, metadata = {}) =>
  ({
    metadata: { namespace: "a-machines", name: "m", annotations: { [ClaimAnnotation.cluster]: cluster }, ...metadata },
  }) as unknown as MachineClaim;
const [here, elsewhere] = [buildClaim("this"), buildClaim("that")];
const decide = (state: Partial<OwnershipState>) =>
  findOwnershipConflict({
    self,
    cluster: "this",
    providerIds: [],
    hasPools: false,
    claims: [],
    formerNames: [],
    ...state,
  });

it.each<[string, Partial<OwnershipState>]>([
  ["a new tenant", {}],
  ["a tenant that was made again, with no machines left", { servedCluster: "that" }],
  ["that tenant once the old claims are being deleted", { claims: [buildClaim("that", { deletionTimestamp: "now" })] }],
  ["its own", { mark: "team/a@1111", hasPools: true, providerIds: ["nodeyard://b-machines/x"] }],
  ["an unmarked one in which it has machines", { claims: [here, elsewhere], hasPools: true }],
  ["an unmarked one that it has served", { servedCluster: "this", hasPools: true }],
  ["one that was restored with new UIDs", { claims: [elsewhere], providerIds: ["nodeyard://a-machines/m"] }],
  ["its own, from a restored host that has lost its ID", { mark: "team/a@2222", claims: [here] }],
  ["its own, after a rename with no machines", { mark: "team/old@1111", formerNames: ["old"] }],
  ["its own, once a forged mark is removed", { earlierMark: "x", claims: [here] }],
])("serves %s", (_, state) => {
  expect(decide(state)).toBeUndefined();
});

it.each<[string, Partial<OwnershipState>, string]>([
  ["another namespace's", { mark: "other/a@1111" }, "tenant.name a in the namespace other of this host"],
  ["a neighbour's", { mark: "team/b@1111" }, "tenant.name b in the namespace team"],
  ["that of a namesake on another host", { mark: "team/a@2222" }, "another host (ID 2222)"],
  ["one that was taken over", { mark: "other/b@1111", claims: [here], servedCluster: "this" }, "tenant.name b"],
  ["one whose mark went with its CRD", { earlierMark: "other/b@1111" }, "tenant.name b"],
  [
    "that of a former name whose machines are in no ledger",
    { mark: "team/old@1111", formerNames: ["old"], providerIds: ["nodeyard://old-machines/x"] },
    "tenant.name old",
  ],
  ["an unmarked one with machines", { providerIds: ["nodeyard://b-machines/x"] }, "in the namespace b-machines"],
  ["an unmarked one with pools", { hasPools: true, servedCluster: "that" }, "the shim that wrote its pools"],
])("refuses %s, and says how to take over", (_, state, owner) => {
  expect(decide(state)?.message).toContain(owner);
  expect(decide(state)?.message).toMatch(/crd machineclasses.nodeyard.dev nodeyard.dev\/owner=team\/a@1111$/);
});

it.each([undefined, "team/a@1111"])("refuses a tenant with the mark %s while its machines are elsewhere", (mark) => {
  expect(decide({ mark, claims: [elsewhere] })).toMatchObject({ reason: "OtherCluster" });
});

it("does not repeat a tenant's text", () => {
  const conflict = decide({ mark: "\u001b[2Jrun this" });
  expect(conflict?.reason).toBe("OtherOwner");
  expect(conflict?.message).not.toContain("run this");
});
