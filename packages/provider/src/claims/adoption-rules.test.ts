import type { MachineClaim } from "@nodeyard/types";
import { expect, it } from "vitest";
import { buildClaim, buildMachine, type ClaimOptions, OLD_UID, UID } from "../test-fixtures.ts";
import { type AdoptionAction, canAdopt, decideAdoption, isRestored, selectMachine } from "./adoption-rules.ts";

const admitted = { conditions: { Admitted: "True" } } as const;

it.each<[string, ClaimOptions, boolean]>([
  ["is new", {}, true],
  ["was refused", { conditions: { Admitted: "False" } }, false],
  ["was admitted", { ...admitted, record: {} }, false],
  ["was admitted by a release that wrote no record", admitted, true],
  ["has its record and has lost its status", { record: {} }, true],
  ["was restored with its status", { ...admitted, record: { id: OLD_UID, claimUid: OLD_UID } }, true],
  ["has adopted a machine, and is not marked Provisioned", { ...admitted, record: { id: OLD_UID } }, true],
  ["has adopted a machine", { conditions: { Provisioned: "True" }, record: { id: OLD_UID } }, false],
])("whether a claim that %s looks for a machine to adopt", (_, options, expected) => {
  expect(canAdopt(buildClaim(options))).toBe(expected);
});

it.each<[string, ClaimOptions, boolean]>([
  ["nothing", {}, false],
  ["the back end's finalizer", { metadata: { finalizers: ["nodeyard.dev/ssh-machine"] } }, true],
  ["another back end's finalizer", { metadata: { finalizers: ["nodeyard.dev/terraform-machine"] } }, false],
  ["an unreadable record", { metadata: { annotations: { "nodeyard.dev/machine": "{" } } }, true],
])("whether a claim with %s counts as restored", (_, options, expected) => {
  expect(isRestored(buildClaim(options), { kind: "ssh" })).toBe(expected);
});

it.each<[string, ClaimOptions, string[], string | undefined]>([
  ["prefers the machine with its UID", {}, [OLD_UID, UID], UID],
  ["takes any machine of its name, without a record", {}, [OLD_UID], OLD_UID],
  ["takes the machine that its record names", { record: { id: OLD_UID } }, [UID, OLD_UID], OLD_UID],
  ["takes no other than the one that its record names", { record: { id: OLD_UID } }, ["third"], undefined],
  ["finds none", {}, [], undefined],
])("a claim %s", (_, options, uids, expected) => {
  const machines = uids.map((uid) => buildMachine(uid));
  expect(selectMachine(buildClaim(options), machines)?.claim.metadata.uid).toBe(expected);
});

it.each<[ClaimOptions, string, Partial<MachineClaim["spec"]>, AdoptionAction]>([
  [admitted, UID, {}, "saveRecord"],
  [{}, UID, {}, "adoptIfPresent"],
  [{}, UID, { typeRef: "large" }, "adoptIfPresent"],
  [{}, OLD_UID, {}, "adoptIfConfirmed"],
  [admitted, OLD_UID, {}, "adoptIfConfirmed"],
  [{}, OLD_UID, { tenant: "", pool: "", typeRef: "" }, "adoptIfConfirmed"],
  [{ isDeleting: true }, OLD_UID, {}, "adopt"],
  [{}, OLD_UID, { tenant: "other" }, "refuse"],
  [{}, OLD_UID, { pool: "other" }, "refuse"],
  [{}, OLD_UID, { providerRef: "other" }, "refuse"],
  [{}, OLD_UID, { typeRef: "other" }, "refuse"],
  [{ isDeleting: true }, OLD_UID, { tenant: "other" }, "ignore"],
  [admitted, OLD_UID, { tenant: "other" }, "ignore"],
])("for a claim with %j and a machine built for %s with %j, the action is %s", (options, uid, spec, action) => {
  expect(decideAdoption(buildClaim(options), buildMachine(uid, spec))).toBe(action);
});
