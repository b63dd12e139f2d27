import { expect, it } from "vitest";
import { formatObjectId, parseManifests, parseObjects } from "./addons.ts";
import { buildConfigMap, toFiles } from "./test-fixtures.ts";

const x = buildConfigMap("x");
const INLINE = "{apiVersion: v1, kind: ConfigMap, metadata: {name: i}}";
const INCOMPLETE = "a document lacks apiVersion, kind or metadata.name";

it.each([
  ["", [], undefined],
  [`---\n${x}---\n# Nothing.\n---\n${buildConfigMap("y")}`, ["x", "y"], undefined],
  [`kind: List\nitems: [{kind: ConfigMapList, items: [${INLINE}]}]`, ["i"], undefined],
  ["apiVersion: a/v1\nkind: AllowList\nmetadata: {name: l}", ["l"], undefined],
  [`${x}data: {}`, ["x"], undefined],
  [`${x}---\nkind: Pod`, ["x"], INCOMPLETE],
  ["just text", [], INCOMPLETE],
  [buildConfigMap("7"), [], INCOMPLETE],
  [`${x}---\na: b: c`, [], "line 6 is not valid YAML"],
  ["a: *absent", [], "its anchors and aliases cannot be resolved"],
])("reads %j as the objects %j", (text, names, parseError) => {
  const result = parseObjects(Buffer.from(text));
  expect([result.objects.map(({ metadata }) => metadata.name), result.parseError]).toEqual([names, parseError]);
});

it.each([
  ["v1", undefined, "Kind x"],
  ["v1", "default", "Kind x"],
  ["apps/v1", "shop", "Kind.apps shop/x"],
  ["apps/v2", "shop", "Kind.apps shop/x"],
])("an object of %s in %j has the ID %j", (apiVersion, namespace, id) => {
  expect(formatObjectId({ apiVersion, kind: "Kind", metadata: { name: "x", namespace } })).toBe(id);
});

it("names an Addon up to the first dot, with the file's SHA-256, and skips a name in every folder", () => {
  const files = toFiles({ "v1.2/app.chart.yaml": "", "a/old.yaml": x, "b/old.yaml.skip": "" });
  expect(parseManifests(files)).toMatchObject([
    { addon: "app", checksum: "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855" },
  ]);
});
