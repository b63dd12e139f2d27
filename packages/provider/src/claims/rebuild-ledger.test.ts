import type { Reservation } from "@nodeyard/kube";
import { expect, it } from "vitest";
import type { Context } from "../context.ts";
import { buildClaim, buildProvider, type ClaimOptions, OLD_UID, UID } from "../test-fixtures.ts";
import { findEntries } from "./rebuild-ledger.ts";

const finalized = { metadata: { finalizers: ["nodeyard.dev/ssh-machine"] } };
const located = { status: { location: { at: "status" } } };
const counting = { account: "cloud/small", resources: { machines: 1 } };
const note = { namespace: "team", name: "m", tenant: "t", pool: "p", kind: "ssh", location: { at: "status" } };

function rebuild(options: ClaimOptions, servedBy = "nodeyard", known = new Map<string, Reservation>()) {
  const context = {
    install: "nodeyard",
    backEnds: { ssh: {} },
    providers: new Map([["cloud", buildProvider({ status: { servedBy } })]]),
    host: { list: async () => [buildClaim(options)] },
  };
  return findEntries(context as unknown as Context, known);
}

it.each<[string, ClaimOptions, unknown[]]>([
  ["an admitted claim gets a whole entry with no stamp", { record: {}, ...located }, [[UID, { ...counting, note }]]],
  [
    "a restored claim only counts, under its machine's ID",
    { record: { id: OLD_UID, claimUid: OLD_UID } },
    [[OLD_UID, counting]],
  ],
  ["a claim with a location and no record only counts", { ...finalized, ...located }, [[UID, counting]]],
  ["a claim that is being admitted gets no entry", { record: {} }, []],
  ["a new claim gets no entry", {}, []],
  ["a refused claim gets no entry", { record: {}, ...located, conditions: { Admitted: "False" } }, []],
  ["another back end's claim gets no entry", { record: { kind: "terraform" }, ...located }, []],
])("when the ledger is rebuilt, %s", async (_, options, entries) => {
  expect(await rebuild(options)).toEqual(entries);
});

it("leaves out the claims that another install serves", async () => {
  expect(await rebuild({ record: {}, ...located }, "elsewhere")).toEqual([]);
});

it("prefers the entry that this process has seen", async () => {
  const seen = { ...counting, note: { ...note, seenIn: "aaaaaaaa" } };
  expect(await rebuild({ record: {} }, "nodeyard", new Map([[UID, seen]]))).toEqual([[UID, seen]]);
});
