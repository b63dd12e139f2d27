import { expect, it } from "vitest";
import * as z from "zod";
import { resolveTenant, serviceConfig } from "./schema.ts";

it.each([
  [{}, { name: "own", namespace: "own" }],
  [{ namespace: "b" }, { name: "b", namespace: "b" }],
  [{ name: "a" }, { name: "a", namespace: "own" }],
])("resolves the tenant %j to %j", (written, tenant) => expect(resolveTenant(written, "own")).toEqual(tenant));

it.each([
  [{ controlPlane: 1, isolation: [], global: { a: 1 } }, true],
  [{ nodeSelector: {}, tolerations: [] }, true],
  [{ nodeSelector: { a: "b" } }, false],
  [{ sync: 1 }, true],
  [{ sync: {} }, false],
  [{ unknown: 1 }, false],
])("a service whose own key is sync accepts %j: %s", (values, expected) => {
  expect(serviceConfig({ sync: z.int().optional() }).safeParse(values).success).toBe(expected);
});
