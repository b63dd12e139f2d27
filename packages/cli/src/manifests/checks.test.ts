import { describe, expect, it } from "vitest";
import { checkSnapshots, findNewFindings } from "./checks.ts";
import { buildConfigMap, buildHelmObject, toFiles, toSnapshots } from "./test-fixtures.ts";

type Texts = Record<string, string>;

const [x, y] = [buildConfigMap("x"), buildConfigMap("y")];
const onBoth = (texts: Texts) => [texts, texts];

it.each<[string, Texts[]]>([
  ["no files", [{}, {}]],
  ["the same files", onBoth({ "x.yaml": x, "sub/y.json": y })],
  ["a skipped file that would collide", onBoth({ "x.yaml": x, "x.old.yaml": x, "other/x.old.yaml.skip": "" })],
  ["a .skip in different folders", [{ "x.yaml.skip": "" }, { "sub/x.yaml.skip": "why" }]],
  ["one name in two namespaces", onBoth({ "x.yaml": x, "y.yaml": buildConfigMap("x, namespace: other") })],
])("finds nothing on servers with %s", (_, servers) => {
  expect(checkSnapshots(toSnapshots(...servers))).toEqual([]);
});

it.each<[string, string, Texts[], string]>([
  ["Differs", "x.yaml", [{ "x.yaml": x }, { "x.yaml": buildConfigMap("x", "b") }, { "x.yaml": x }], " on a, c"],
  ["Partial", "x.yaml", [{ "x.yaml": x }, {}, {}], "is on a, and not on b, c"],
  [
    "AddonCollision",
    "app",
    onBoth({ "app.config.yaml": y, "app.chart.yaml": x }),
    "app.chart.yaml and app.config.yaml",
  ],
  ["AddonCollision", "x", onBoth({ "one/x.yaml": x, "two/x.yaml": y }), "one/x.yaml and two/x.yaml"],
  [
    "ObjectInTwoFiles",
    "ConfigMap x",
    onBoth({
      "x.yaml": buildConfigMap("x, namespace: default"),
      "y.yaml": `${y}---\nkind: List\nitems: [{apiVersion: v1, kind: ConfigMap, metadata: {name: x}}]`,
    }),
    "x.yaml and y.yaml",
  ],
  ["SkipDiffers", "x.yaml.skip", [{ "x.yaml": x }, { "x.yaml": x, "x.yaml.skip": "" }], "is on b, and not on a"],
  [
    "ConfigWithoutChart",
    "HelmChartConfig.helm.cattle.io kube-system/d",
    onBoth({ "c.yaml": buildHelmObject("HelmChart", "c"), "d.yaml": buildHelmObject("HelmChartConfig", "d") }),
    "in d.yaml",
  ],
  [
    "UnsafeConfig",
    "HelmChartConfig.helm.cattle.io kube-system/c",
    onBoth({
      "c.yaml": buildHelmObject("HelmChart", "c", "{failurePolicy: abort}"),
      "d.yaml": buildHelmObject("HelmChartConfig", "c"),
    }),
    "Set it to abort too",
  ],
  ["Unusable", "x.yaml", onBoth({ "x.yaml": "password: [hunter2" }), "on a, b: line 1 is not valid YAML"],
  ["Unusable", "My_App.yaml", onBoth({ "My_App.yaml": x }), '"My_App" cannot name an Addon'],
])("finds %s %s", (kind, subject, servers, message) => {
  const findings = checkSnapshots(toSnapshots(...servers));
  expect(findings).toEqual([{ kind, subject, message: expect.stringContaining(message) }]);
  expect(findings[0]?.message).not.toContain("hunter2");
});

it("sorts findings by file, whichever server has it", () => {
  const findings = checkSnapshots(toSnapshots({ "y.yaml": y }, { "x.yaml": x }));
  expect(findings.map(({ subject }) => subject)).toEqual(["x.yaml", "y.yaml"]);
});

describe("a HelmChartConfig", () => {
  const listKinds = (text: string, otherCharts?: string[]) =>
    checkSnapshots(toSnapshots({ "app.yaml": text }), otherCharts).map(({ kind }) => kind);

  it.each([
    ["rke2-cilium", "kube-system", []],
    ["harvester-cloud-provider", "kube-system", []],
    ["traefik", "kube-system", []],
    ["in-cluster", "kube-system", []],
    ["rke2-cillium", "kube-system", ["ConfigWithoutChart"]],
    ["rke2-cilium", "default", ["ConfigWithoutChart"]],
  ])("for %s in %s, with no file of its chart, gives %j", (name, namespace, kinds) => {
    const config = buildHelmObject("HelmChartConfig", name, "{}", namespace);
    expect(listKinds(config, ["HelmChart.helm.cattle.io kube-system/in-cluster"])).toEqual(kinds);
  });

  it.each([
    ["app", "retry", "{}", ["UnsafeConfig"]],
    ["app", "retry", "{failurePolicy: retry}", []],
    ["app", "reinstall", "{}", []],
    ["rke2-cilium", "retry", "{}", []],
    ["rke2-cilium", "abort", "{}", ["UnsafeConfig"]],
  ])("for %s with %s, whose own spec is %s, gives %j", (name, policy, spec, kinds) => {
    const chart = buildHelmObject("HelmChart", name, `{failurePolicy: ${policy}}`);
    expect(listKinds(`${chart}---\n${buildHelmObject("HelmChartConfig", name, spec)}`)).toEqual(kinds);
  });
});

it.each<[Texts, string[]]>([
  [{ "x.yaml": x }, []],
  [{ "y.yaml": y }, []],
  [{ "x.old.yaml": y }, ["AddonCollision"]],
  [{ "x.yaml": "[" }, ["Unusable"]],
])("pushing %j where only one server has x.yaml adds %j", (texts, kinds) => {
  expect(findNewFindings(toSnapshots({ "x.yaml": x }, {}), toFiles(texts)).map(({ kind }) => kind)).toEqual(kinds);
});
