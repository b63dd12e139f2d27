import type { BootLog } from "@nodeyard/types";
import { expect, it } from "vitest";
import { addLogs, selectLogs } from "./retention.ts";

const subject = { claim: "m", machineId: "m", tenant: "t", pool: "p", provider: "c", type: "s" };
const build = (fields: Partial<BootLog> = {}): BootLog => ({
  ...subject,
  time: "1",
  isFinal: false,
  output: "a",
  ...fields,
});
const failure = { reason: "JoinTimeout" };
const joinFailure = { step: "join", reason: "Dns", message: "" };

it.each<[string, Partial<BootLog>, Partial<BootLog>, Partial<BootLog>]>([
  ["newer output", { joinFailure, note: "old" }, { output: "b" }, { output: "b", time: "2" }],
  ["the same output", {}, { step: undefined }, {}],
  [
    "no output",
    { joinFailure },
    { output: "", note: "403", isFinal: true },
    { joinFailure, note: "403", isFinal: true, time: "2" },
  ],
  ["another failure", { failure }, { output: "b", failure: { reason: "Lost" } }, { failure, output: "b", time: "2" }],
  ["anything, after the final one", { isFinal: true }, { output: "b" }, { isFinal: true }],
])("what a log keeps when a later read has %s", (_, stored, read, expected) => {
  expect(addLogs([build(stored)], [build({ time: "2", ...read })])).toEqual([build(expected)]);
});

it("puts a log last when it becomes final, and not when it only grows", () => {
  const [a, b, c] = ["a", "b", "c"].map((machineId) => build({ machineId }));
  const logs = addLogs(
    [a!, b!, c!],
    [
      { ...a!, isFinal: true },
      { ...b!, output: "more" },
    ],
  );
  expect(logs.map(({ machineId }) => machineId)).toEqual(["b", "c", "a"]);
});

const buildMany = (prefix: string, count: number, fields: Partial<BootLog> = {}) =>
  Array.from({ length: count }, (_, index) => build({ machineId: `${prefix}${index}`, ...fields }));
const getState = (id: string) => (id.startsWith("gone") ? undefined : id.startsWith("ready") ? "ready" : "booting");

it.each<[string, BootLog[], string[]]>([
  ["the oldest that are gone", buildMany("gone", 12), ["gone0", "gone1"]],
  [
    "one without a failure first",
    [...buildMany("gone", 10, { failure }), ...buildMany("gone-idle", 1)],
    ["gone-idle0"],
  ],
  ["a newcomer among those that exist", buildMany("slow", 11), ["slow10"]],
  [
    "a slow one for one that has failed",
    [...buildMany("slow", 10), ...buildMany("bad", 1, { joinFailure })],
    ["slow9"],
  ],
  [
    "any for one that is given up",
    [...buildMany("bad", 10, { joinFailure }), ...buildMany("kept", 1, { failure })],
    ["bad9"],
  ],
  [
    "none that exists for one that is being destroyed",
    [...buildMany("slow", 10), ...buildMany("a", 10, { isFinal: true })],
    [],
  ],
  ["one that has become Ready", buildMany("ready", 1), ["ready0"]],
])("a tenant's logs lose %s", (_, logs, expected) => {
  const kept = selectLogs(logs, getState);
  expect(logs.filter((log) => !kept.includes(log)).map(({ machineId }) => machineId)).toEqual(expected);
});
