import { describe, expect, it } from "vitest";
import * as z from "zod";
import { parseDuration } from "../duration.ts";
import {
  buildCustomResourceDefinition,
  DEFINITIONS_REVISION,
  durationSchema,
  getRevision,
  toStructuralSchema,
} from "./definition.ts";
import { machineClaimDefinition } from "./machine-claim.ts";

describe("toStructuralSchema", () => {
  it.each<[string, z.ZodType, object]>([
    ["drops JavaScript's integer bounds", z.int().min(1), { type: "integer", minimum: 1 }],
    [
      "keeps the unknown fields of a loose object",
      z.looseObject({}),
      { type: "object", "x-kubernetes-preserve-unknown-fields": true },
    ],
    [
      "keeps the type of a map's values",
      z.record(z.string(), z.int()),
      { type: "object", additionalProperties: { type: "integer" } },
    ],
    [
      "leaves out additionalProperties: false, at any depth",
      z.array(z.strictObject({ a: z.strictObject({}).optional() })),
      { type: "array", items: { type: "object", properties: { a: { type: "object" } } } },
    ],
  ])("%s", (_, schema, expected) => expect(toStructuralSchema(schema)).toEqual(expected));

  it("rejects a union", () => {
    expect(() => toStructuralSchema(z.object({ a: z.union([z.string(), z.object({})]) }))).toThrow(
      "cannot hold a union",
    );
  });
});

it("gives a CRD its names and its revision", () => {
  const definition = buildCustomResourceDefinition(machineClaimDefinition);
  expect(definition).toMatchObject({
    metadata: { name: "machineclaims.nodeyard.dev" },
    spec: { scope: "Namespaced", names: { kind: "MachineClaim" }, versions: [{ name: "v1alpha1" }] },
  });
  expect(getRevision(definition)).toBe(DEFINITIONS_REVISION);
});

it.each([undefined, { "nodeyard.dev/revision": "next" }])("takes the annotations %j for revision 0", (annotations) => {
  expect(getRevision({ metadata: { name: "a", annotations }, spec: {} })).toBe(0);
});

it.each([
  ["1h30m", 5_400_000],
  ["0.5s", 500],
  ["1d", undefined],
  ["", undefined],
])("lets the duration %j into a resource only if the services can read it", (text, milliseconds) => {
  expect(durationSchema.transform(parseDuration).safeParse(text).data).toBe(milliseconds);
});
