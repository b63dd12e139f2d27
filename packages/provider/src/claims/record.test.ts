import { getMachineId, hasOwnRecord, MACHINE_ANNOTATION } from "@nodeyard/types";
import { expect, it } from "vitest";
import { buildClaim } from "../test-fixtures.ts";
import { toMachine } from "./record.ts";

const FIRST = "0b7e5c1a-3f52-4c0e-9a44-6d1f0c2b8e11";
const record = { id: FIRST, claimUid: "now", claimKey: "team/m", kind: "ssh", location: {} };

it.each<[string, unknown, string, boolean]>([
  ["that was adopted", record, FIRST, true],
  ["that was restored", { ...record, claimUid: "before" }, FIRST, false],
  ["that was copied from another", { ...record, claimKey: "other/m" }, "now", false],
  ["whose ID would widen a label selector", { ...record, id: "a,b" }, "now", false],
  ["whose annotation was mistyped", "{", "now", false],
])("a claim %s", (_, annotation, id, isOwn) => {
  const text = typeof annotation === "string" ? annotation : JSON.stringify(annotation);
  const metadata = { namespace: "team", name: "m", uid: "now", annotations: { [MACHINE_ANNOTATION]: text } };
  const claim = buildClaim({ metadata });
  expect([getMachineId(claim), toMachine(claim, {}).claim.metadata.uid, hasOwnRecord(claim)]).toEqual([id, id, isOwn]);
});
