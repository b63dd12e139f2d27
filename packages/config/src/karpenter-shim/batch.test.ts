import { expect, it } from "vitest";
import { parseConfig } from "../loader/load.ts";
import { configSchema as schema } from "./schema.ts";

const read = (batch: string) => parseConfig("values.yaml", `batch: {${batch}}`, { schema }).batch;

it.each([
  ["", {}],
  ["idleDuration: 0s", { idleDuration: 0 }],
  ["idleDuration: 10s", { idleDuration: 10_000 }],
  ["maxDuration: 200ms", { maxDuration: 200 }],
  ["idleDuration: 30s, maxDuration: 1h", { idleDuration: 30_000, maxDuration: 3_600_000 }],
])("reads the batch window {%s}", (text, expected) => expect(read(text)).toEqual(expected));

it.each([
  ["idleDuration: 5", 'batch.idleDuration: "5" is not a duration'],
  ["maxDuration: -1s", 'batch.maxDuration: "-1s" is not a duration'],
  ["maxDuration: 61m", "batch.maxDuration: is too long"],
  ["idleDuration: 2h", "batch.idleDuration: is too long"],
  [
    "idleDuration: 11s",
    "batch.idleDuration: has no effect, because the window ends after batch.maxDuration, which is 10s",
  ],
  ["idleDuration: 2s, maxDuration: 1500ms", "which is 1.5s"],
  ["idle: 1s", "batch.idle:"],
])("refuses the batch window {%s}", (text, message) => expect(() => read(text)).toThrow(message));
