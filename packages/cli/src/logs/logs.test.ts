import { type BootLog, ClaimAnnotation, type MachineClaim } from "@nodeyard/types";
import { expect, it } from "vitest";
import { parseClaimRef } from "./command.ts";
import { locateLog } from "./find.ts";
import { formatLog } from "./format.ts";
import { explainMissingLog } from "./missing.ts";

it.each([
  ["a", undefined, { name: "a" }],
  ["a", "team", { namespace: "team", name: "a" }],
  ["team/a.b", "team", { namespace: "team", name: "a.b" }],
  ["machineclaim.nodeyard.dev/a", undefined, { name: "a" }],
])("%s with -n %s names a claim", (text, flag, ref) => {
  expect(parseClaimRef(text, flag)).toEqual(ref);
});

it.each([
  ["a/b/c", undefined, "is not the name of a claim"],
  ["a,reason=x", undefined, "is not the name of a claim"],
  ["/a", undefined, "is not the name of a claim"],
  ["team/a", "other", "is not in the namespace other"],
])("%s with -n %s is refused", (text, flag, message) => {
  expect(() => parseClaimRef(text, flag)).toThrow(message);
});

const buildClaim = (status: object, metadata: object = {}) =>
  ({ metadata: { namespace: "team", name: "a", ...metadata }, status }) as MachineClaim;
const conditions = [{ type: "Provisioned", status: "True" }];

it.each([
  [{}, "There is no claim a"],
  [{ saveError: "It may not write." }, "The claim a has no boot log. It may not write."],
  [
    { claim: buildClaim({ conditions: [{ type: "Admitted", status: "False" }], message: "Full." }) },
    "refused it: Full.",
  ],
  [{ claim: buildClaim({ conditions, stage: "Building", message: "No disk." }) }, "has not started: No disk."],
  [
    { claim: buildClaim({ conditions }, { annotations: { [ClaimAnnotation.nodeStage]: "Ready" } }) },
    "its machine has joined",
  ],
  [{ claim: buildClaim({ conditions, stage: "Booting" }), existing: 10 }, "10 other machines of its tenant have one"],
  [{ claim: buildClaim({ conditions, stage: "Booting" }) }, "team/a has no boot log yet"],
])("says why there is no log: %#", (given, text) => {
  expect(explainMissingLog({ name: "a", existing: 0, ...given })).toContain(text);
});

const subject = { claim: "a", machineId: "1", tenant: "t", pool: "p", provider: "c", type: "s" };
const log: BootLog = { ...subject, time: "2026-01-01T00:00:00.000Z", isFinal: false, output: "" };
const kept = buildClaim(
  {},
  { deletionTimestamp: log.time, annotations: { "nodeyard.dev/keep-until": "2026-01-01T12:00:00Z" } },
);

it.each<[string, BootLog, MachineClaim[] | false]>([
  ["exists", log, [buildClaim({})]],
  ["exists", log, false],
  ["kept", log, [kept]],
  ["gone", log, [buildClaim({}, { namespace: "other" })]],
  ["deleting", { ...log, isFinal: true }, [kept]],
  ["gone", { ...log, isFinal: true }, [buildClaim({})]],
  ["gone", { ...log, isFinal: true }, false],
])("a log's machine is shown as %s: %#", (machine, stored, claims) => {
  expect(locateLog(stored, "team", claims).machine).toBe(machine);
});

it("shows a machine's text so that it can neither steer the terminal nor pose as a field", () => {
  const joinFailure = { step: "join", reason: "Dns", message: "no\nGiven up: forged" };
  const text = formatLog(locateLog({ ...log, joinFailure, output: "Note: forged\u001b[2J" }, "team", []));
  expect(text).toContain("failed at the step join: Dns: no Given up: forged\n");
  expect(text).toMatch(/\n {2}Note: forged\?\[2J$/);
});
