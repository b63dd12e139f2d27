import { expect, it } from "vitest";
import { buildValues, FakeHost, listRows, SMALL } from "./test-fixtures.ts";

const build = (type: object = {}, settings: object = { region: "north" }) => ({
  metadata: { name: "cloud" },
  spec: { custom: { kind: "own", settings: { ...settings }, nodeTypes: [{ name: "small", cost: 0.1, ...type }] } },
});

/** The provider has looked up the size and a property, which the spec does not state. */
function install() {
  const host = new FakeHost(build({ ...SMALL, properties: { disk: "ssd" } }));
  host.install(buildValues({ p: {} }), { p: ["small"] }).annotate(0, { templateHash: "its-own" });
  const { status } = host.providers[0]!;
  status!.nodeTypes![0]!.templateHash = "its-own";
  host.providers = [{ ...build(), status }];
  return host;
}

const UNCERTAIN = ["p: may-replace CustomSettings small"];

it.each([
  ["its cost", build({ cost: 0.2 }), []],
  ["its maxCapacity", build({ maxCapacity: 9 }), []],
  ["its settings", build({}, { region: "south" }), UNCERTAIN],
  ["a type's settings", build({ settings: { plan: "b" } }), UNCERTAIN],
  ["a type's size", build({ resources: { cpu: 4, memory: "4Gi" } }), ["p: replace TypeChanged small"]],
])("predicts a machine of a custom provider that changes %s", (_, provider, rows) => {
  expect(listRows(install().plan({ provider }))).toEqual(rows);
});
