import { expect, it } from "vitest";
import { stringify } from "yaml";
import { parseInputs } from "./files.ts";
import { buildTarget, findRelease } from "./target.ts";
import { listTenants } from "./tenants.ts";
import { buildValues, FakeHost } from "./test-fixtures.ts";

const pools = buildValues({ p: {} });

/** The host has the tenant `team`, in the namespace `apps`. */
function resolve(values: object, choice = {}, { isHosted = false } = {}) {
  const [installed] = listTenants(new FakeHost().install(pools, { p: ["small"] }));
  const tenants = [{ ...installed!, namespace: "apps", isHosted }];
  const documents = parseInputs([{ file: "-", text: stringify(values) }]).values;
  const release = findRelease(documents, tenants, { namespace: "apps", defaultNamespace: "default", ...choice })!;
  return [
    release.tenant.name,
    release.chart,
    ...buildTarget(documents, release, tenants).notes.map(({ reason }) => reason),
  ];
}

it.each([
  ["its name", { ...pools, tenant: { name: "team" } }, {}, ["team", "karpenter-shim"]],
  ["its name in a flag", pools, { name: "team" }, ["team", "karpenter-shim"]],
  ["no name", pools, {}, ["team", "karpenter-shim", "TenantRenamed"]],
  ["another name", { ...pools, tenant: { name: "new" } }, {}, ["new", "karpenter-shim", "TenantRenamed"]],
  ["no pools", { tenant: { name: "team" } }, {}, ["team", "karpenter-shim", "NoPools"]],
])("values with %s find their tenant", (_, values, choice, expected) =>
  expect(resolve(values, choice)).toEqual(expected),
);

it("takes a hosted cluster's values for its chart's", () => {
  expect(resolve(pools, {}, { isHosted: true })).toEqual(["team", "tenant-cluster"]);
});

it("refuses a flag that contradicts the values", () => {
  expect(() => resolve({ tenant: { name: "a" } }, { name: "b" })).toThrow(
    "--tenant is b, and the values are for the tenant a.",
  );
});
