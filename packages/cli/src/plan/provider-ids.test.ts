import { expect, it } from "vitest";
import { buildCloud, buildValues, FakeHost, listRows } from "./test-fixtures.ts";

it.each([
  ["native", ["Its new nodes get native provider IDs. Existing nodes keep theirs."]],
  ["nodeyard", []],
] as const)("plans no replacement for providerID: %s", (providerID, notes) => {
  const cloud = buildCloud();
  const host = new FakeHost(cloud).install(buildValues({ p: {} }), { p: ["small"] });
  const plan = host.plan({ provider: { ...cloud, spec: { ...cloud.spec, providerID } } });
  const messages = plan.tenants.flatMap(({ pools }) => pools.flatMap((pool) => pool.notes.map((note) => note.message)));
  expect([listRows(plan), messages]).toEqual([[], notes]);
});
