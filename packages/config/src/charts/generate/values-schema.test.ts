import { expect, it } from "vitest";
import * as z from "zod";
import { buildValuesSchema } from "./values-schema.ts";

it("allows null only in the keys that vCluster's values may leave without a value, at any depth", () => {
  const values = z.object({ syncer: z.object({ extraArgs: z.array(z.string()) }), replicas: z.number() });
  expect(buildValuesSchema(values).properties).toMatchObject({
    syncer: { type: ["object", "null"], properties: { extraArgs: { type: ["array", "null"] } } },
    replicas: { type: "number" },
  });
});
