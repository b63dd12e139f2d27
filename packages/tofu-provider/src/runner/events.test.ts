import { expect, it } from "vitest";
import type { Diagnostic } from "./diagnostics.ts";
import { type Progress, recordEvent } from "./events.ts";

function record(...events: unknown[]) {
  const progress: Progress = { unfinished: [], created: 0, outputs: {} };
  const errors: Diagnostic[] = [];
  const lines = events.map((event) => (typeof event === "string" ? event : JSON.stringify(event)));
  const logged = lines.flatMap((line) => recordEvent(line, progress, errors) ?? []);
  return { ...progress, errors, logged };
}
const buildEvent = (type: string, addr: string) => ({ type, "@message": type, hook: { resource: { addr } } });

it("tracks the resources that were started and not finished, but not data sources", () => {
  const started = ["vm.a", "vm.b", "metadata.c", "data.image.d", "module.m.data.image.e"].map((addr) =>
    buildEvent("apply_start", addr),
  );
  const ended = [
    buildEvent("apply_complete", "vm.a"),
    buildEvent("apply_errored", "vm.b"),
    buildEvent("apply_complete", "data.image.d"),
  ];
  expect(record(...started, ...ended)).toMatchObject({ unfinished: ["vm.b", "metadata.c"], created: 1 });
});

it("logs progress, and not what a provisioner prints", () => {
  expect(record(buildEvent("apply_start", "a.b"), buildEvent("provision_progress", "a.b")).logged).toEqual([
    "apply_start",
  ]);
});

it("keeps errors and outputs, and drops warnings", () => {
  const [error, warning] = ["error", "warning"].map((severity) => ({ severity, summary: "s" }));
  const outputs = { addresses: { value: [], sensitive: false } };
  expect(record({ diagnostic: error }, { diagnostic: warning }, { outputs })).toMatchObject({
    errors: [error],
    outputs,
  });
});

it("ignores lines that are not events", () => {
  expect(record("", "panic: oops", "null", "7")).toEqual({
    unfinished: [],
    created: 0,
    outputs: {},
    errors: [],
    logged: [],
  });
});
