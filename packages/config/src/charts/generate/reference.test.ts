import { expect, it } from "vitest";
import * as z from "zod";
import type { JsonSchema } from "../../json-schema.ts";
import { renderSection } from "./reference.ts";

it("has a row for each key that a user may set, with its type, default and description", () => {
  const schema = z.object({
    name: z.union([z.string(), z.number()]).describe("a | b"),
    pools: z.array(z.object({ mode: z.enum(["a", "b"]).default("a") })).default([]),
    foreign: z.unknown().optional(),
    omitted: z.boolean(),
  });
  const text = renderSection("Title", z.toJSONSchema(schema, { io: "input" }) as JsonSchema, ["omitted"]);
  expect(text.split("\n").filter((line) => line.startsWith("| `"))).toEqual([
    "| `name` | text | required | a \\| b |",
    "| `pools` | list |  |  |",
    '| `pools[].mode` | `a`, `b` | `"a"` |  |',
  ]);
});
