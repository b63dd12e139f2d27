import { expect, it } from "vitest";
import { listTenants, selectTenant, type Tenant } from "./tenants.ts";
import { buildValues, FakeHost } from "./test-fixtures.ts";

const tenants = ["a/a", "b/b", "b/c", "d/c"].map((key): Tenant => {
  const [namespace, name = ""] = key.split("/");
  return { namespace, name, pools: new Map(), claims: [] };
});
const select = (choice: object, from = tenants) => selectTenant(from, { defaultNamespace: "default", ...choice });

it.each([
  [{ name: "a" }, "a/a"],
  [{ namespace: "d" }, "d/c"],
  [{ name: "c", namespace: "b" }, "b/c"],
  [{ name: "c", defaultNamespace: "d" }, "d/c"],
  [{ defaultNamespace: "a" }, "a/a"],
  [{ name: "new" }, "undefined/new"],
  [{ namespace: "new" }, "undefined/new"],
  [{ name: "a", namespace: "b" }, "undefined/a"],
])("%j selects %s", (choice, expected) => {
  const { namespace, name } = select(choice);
  expect(`${namespace}/${name}`).toBe(expected);
});

it("selects a host's only tenant", () => expect(select({}, tenants.slice(0, 1))).toBe(tenants[0]));

it.each([
  [{}, /for a in the namespace a, or b in .* Pass --namespace NAME/],
  [{ name: "c" }, "c in the namespace b, or c in the namespace d. Pass --namespace NAME."],
  [{ namespace: "b" }, "b in the namespace b, or c in the namespace b. Pass --tenant NAME."],
])("%j is ambiguous", (choice, message) => expect(() => select(choice)).toThrow(message));

it("finds the machines of a tenant that has no pools left, or no shim", () => {
  const values = buildValues({ p: {} });
  const host = new FakeHost()
    .install(values, { p: ["small"] }, "gone")
    .install(values, { p: ["small"] })
    .install(buildValues({}));
  host.reports.shift();
  const found = listTenants(host).map(({ name, namespace, claims }) => [name, namespace, claims.length]);
  expect(found).toEqual([
    ["team", "team", 1],
    ["gone", undefined, 1],
  ]);
});
