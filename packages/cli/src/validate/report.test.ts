import { readdirSync, readFileSync } from "node:fs";
import { stripVTControlCharacters } from "node:util";
import { resolveInRepository } from "@nodeyard/config/release";
import { expect, it } from "vitest";
import { formatReport, validateFile } from "./report.ts";

const validate = (text: string, file = "f.yaml") =>
  stripVTControlCharacters(formatReport(validateFile(file, text, {})));
const buildProvider = (spec: string) =>
  `apiVersion: nodeyard.dev/v1alpha1\nkind: NodeProvider\nmetadata: {name: p}\nspec:\n${spec}`;
const TOFU = "  terraform:\n    nodeTemplate: {inline: x}\n    nodeTypes:\n";

it("passes every example that is nodeyard's, and recognises what it is", () => {
  const files = readdirSync(resolveInRepository("examples"), { recursive: true, encoding: "utf8" }).filter(
    (path) => path.endsWith(".yaml") && !path.includes("gpu-operator"),
  );
  const reports = files.map((file) => validate(readFileSync(resolveInRepository("examples", file), "utf8"), file));
  expect(reports.filter((report) => !report.includes(": ok: "))).toEqual([]);
  const out = `${reports.join("\n")}\n`;
  for (const chart of ["placement-webhook", "node-syncer", "karpenter-shim"])
    expect(out).toContain(`${chart}.yaml: ok: values for ${chart}\n`);
  expect(out).toContain("auto-nodes/tenant.yaml: ok: values for nodeyard\n");
  expect(out).toContain("k3s.yaml: ok: values for cloud-controller\n");
  expect(out).toContain("cuda-pod.yaml: ok: Pod, which is not nodeyard's and was not checked");
});

it.each(["0.134", "0.10", "2.0", ".5", "0.0000001", "1e-3", "12"])("takes the cost %s", (cost) =>
  expect(validate(buildProvider(`${TOFU}      - {name: t, cost: ${cost}}`))).toContain(": ok: "),
);

it("takes a cost that is merged from another type, and still refuses one that is a label", () => {
  const merged = `${TOFU}      - &first {name: t, cost: 0.10}\n      - {<<: *first, name: u}`;
  expect(validate(buildProvider(merged))).toContain(": ok: ");
  expect(validate(buildProvider(`${TOFU}      - {name: t, properties: {cost: 0.10}}`))).toMatch(
    /properties.cost: .*quotes/,
  );
});

it.each([
  ["namespaces: [a]\nnodeSelecter: pool=a", "2: nodeSelecter: is not a known key. Did you mean nodeSelector?"],
  ["sync:\nnodes:\nenabled: true", "2: nodes: is not a known key. Did you mean sync.nodes?"],
  ["mode: selector", "1: mode: is selector, which needs a nodeSelector"],
  [
    "autoNodes: {tenant: true}\nkarpenter-shim:\n  join: {method: kubadm}",
    '3: karpenter-shim.join.method: cannot be "kubadm"',
  ],
  ["sync: {nodes: {enabled: true}}\nnodeSelector: {role: infra}", "2: nodeSelector: is ambiguous"],
  ["experimental:\n  multiNamespaceMode:\n    enabled: true", "3: experimental.multiNamespaceMode.enabled: turns on"],
  [
    "privateNodes:\n  kubelet:\n    config: {evictionHard: {memory: 1Gi}}",
    /3: .*evictionHard.memory: is not an eviction/,
  ],
  ["a: [", "1: not valid YAML"],
  [
    buildProvider(`${TOFU}      - {name: t, maxCapacty: 1}`),
    "8: spec.terraform.nodeTypes[0].maxCapacty: is not a known key. Did you mean maxCapacity?",
  ],
  [buildProvider(`${TOFU}      - {name: t}\n      - {name: t}`), "9: spec.terraform.nodeTypes[1].name: is taken"],
  [buildProvider(`${TOFU}      - {name: t, resources: {memory: 16GB}}`), /8: .*memory: .*16Gi/],
  [buildProvider(`${TOFU}      - {name: t, resources: {memory: 16m}}`), /8: .*memory: .*16Mi/],
  [buildProvider(`${TOFU}      - {name: t, cost: -0.5}`), /8: .*cost: .*0/],
  [buildProvider(`${TOFU}      - {name: t, cost: .inf}`), /8: .*cost: .*number/],
  [buildProvider(`${TOFU}      - {name: t, cost: "0.134"}`), /8: .*cost: .*number/],
  [buildProvider("  displayName: x"), "4: spec: set exactly one of"],
  [buildProvider("  providerID: native\n  ssh: {nodeTypes: []}"), "4: spec: the hosts of ssh and bcm have no ID"],
  [buildProvider("  custom: {kind: MyCloud, nodeTypes: []}"), "5: spec.custom.kind: "],
  [buildProvider("  metal3: {}"), "5: spec.metal3: metal3 is not supported"],
  [
    buildProvider(`${TOFU}      - {name: t}`).replace("nodeyard.dev/v1alpha1", "management.loft.sh/v1"),
    /1: apiVersion: .*Write nodeyard.dev\/v1alpha1/,
  ],
  [
    `${buildProvider(`${TOFU}      - {name: t}`)}\n---\napiVersion: nodeyard.dev/v1alpha1\nkind: PlacementPolicy\nmetadata: {name: p}\nspec:\n  namespaces: [a]\n  nodeSelector: pool=a,pool=b`,
    "15: spec.nodeSelector: no node can have",
  ],
])("names the line of the mistake in %j", (text, message) => {
  expect(validate(text)).toMatch(typeof message === "string" ? `f.yaml:${message}` : message);
});

it("prints a vcluster.yaml's effective settings, and which keys it leaves to vCluster", () => {
  const text =
    "k3sToken: hunter2\nglobalAnnotations: {}\nsyncer: {extraArgs: [--node-selector=pool=a, --enforce-toleration=*]}";
  expect(validate(text).split("\n")).toEqual([
    "f.yaml: ok: values for node-syncer",
    "  The mode is fake. Pods are confined to pool=a, and tolerate *.",
    "  Left to vCluster: k3sToken, globalAnnotations.",
  ]);
});

it("leaves Helm's usual keys to vCluster only in a vcluster.yaml", () => {
  expect(validate("k3sToken: x\npodLabels: {a: b}")).toContain("Left to vCluster: k3sToken, podLabels.");
  expect(validate("mode: all\npodLabels: {a: b}")).toBe("f.yaml: ok: values for node-syncer");
  expect(validate("mode: all\nfullnameOverride: a")).toContain("f.yaml:2: fullnameOverride: has no effect");
});

it("lists the first of 80 problems, and counts the rest", () => {
  const out = validate(Array.from({ length: 80 }, (_, index) => `k${index}: v`).join("\n"));
  expect(out).toMatch(/^(f.yaml:\d+: k\d+: .*\n){50}f.yaml: ... and 30 more.$/);
});

it("names each unquoted value that Helm or kubectl would change, and no count", () => {
  const documents = [
    "mode: selector\nnodeSelector: {a: 1.10, b: 1_000, c: yes, d: Off, e: true, f: '1.10', g: 1.2.3}\nreplicas: 3",
    "autoNodes: {tenant: true}\nkarpenter-shim:\n  privateNodes:\n    autoNodes: {provider: p, dynamic: [{name: a, nodeLabels: {a: 4}, limits: {cpu: 4}}]}",
    "apiVersion: nodeyard.dev/v1alpha1\nkind: PlacementPolicy\nmetadata: {name: p}\nspec: {namespaces: [a], nodeSelector: {a: 010}}",
    buildProvider(`${TOFU}      - {name: t, resources: {cpu: 4}, properties: {a: 1.10, b: 4}}`),
  ];
  const { problems } = validateFile("f.yaml", documents.join("\n---\n"), {});
  expect(problems.map(({ key, message }) => `${key} ${message.split(/[,.]/)[0]}`)).toEqual([
    "nodeSelector.a is a number",
    "nodeSelector.b is a number",
    "nodeSelector.c is yes",
    "nodeSelector.d is Off",
    "karpenter-shim.privateNodes.autoNodes.dynamic[0].nodeLabels.a is a number",
    "spec.nodeSelector.a is a number",
    "spec.terraform.nodeTypes[0].properties.b is a number",
    "spec.terraform.nodeTypes[0].properties.a is a number",
  ]);
});

it.each([
  ["", "f.yaml: ok: empty"],
  ["# Nothing.\n---\n", "f.yaml: ok: empty"],
  ["mode: all\n---\napiVersion: v1\nkind: Pod", "f.yaml: ok: values for node-syncer; Pod, which is not nodeyard's"],
  [
    "apiVersion: nodeyard.dev/v1alpha1\nkind: NodeProvder",
    "f.yaml:2: kind: is not one of nodeyard's. Write NodeProvider.",
  ],
  [buildProvider(`${TOFU}      - {name: t}`).replace("name: p", "name: P"), "f.yaml:3: metadata.name: is not a name"],
  ["sync: {fromHost: {nodes: {enabled: true}}}", "Pods are not confined."],
  ["sync: {fromHost: {}}\nprivateNodes: {enabled: false}", "ok: values for node-syncer and karpenter-shim"],
])("reports %j as %j", (text, expected) => {
  expect(validate(text)).toContain(expected);
});

it("validates each item of a List, at its own line", () => {
  const policy = "apiVersion: nodeyard.dev/v1alpha1, kind: PlacementPolicy, metadata: {name: p}";
  const items = ["a", "4"].map((value) => `- {${policy}, spec: {namespaces: [a], nodeSelector: {pool: ${value}}}}`);
  expect(validateFile("f.yaml", `kind: List\nitems:\n${items.join("\n")}`, {})).toMatchObject({
    documents: ["PlacementPolicy; PlacementPolicy"],
    problems: [{ line: 4, key: "items[1].spec.nodeSelector.pool" }],
  });
});

it.each([
  ["a: b\nc: [", 2, /^not valid YAML/],
  ["[".repeat(500), undefined, /^[a-z]/],
])("gives a parser's error (%#) its line, whatever the file is called", (text, line, message) => {
  const file = "1: a:2: b.yaml";
  expect(validateFile(file, text, {})).toEqual({
    file,
    documents: [],
    problems: [{ line, message: expect.stringMatching(message) }],
  });
});

it("validates for the chart that is named, and not the one that it would detect", () => {
  expect(validateFile("f.yaml", "mode: all", { chart: "vm-provider" })).toMatchObject({
    documents: ["values for vm-provider"],
    problems: [{ line: 1, key: "mode" }],
  });
});

it("checks a vcluster.yaml for tenant-cluster if it is told to, or if the file has backups", () => {
  const text = "controlPlane: {}\nprivateNodes: {enabled: true}\nplugins: {}\nsync: {toHost: {}}\n";
  const report = (more: string, chart?: string) => formatReport(validateFile("f", text + more, { chart }));
  const ok = "f: ok: values for tenant-cluster\n  These are vCluster's, and have no effect here: sync.";
  expect([report("", "tenant-cluster"), report("backups: {keep: 3}")]).toEqual([ok, ok]);
  const metallb = "deploy:\n  metallb: {enabled: true}";
  expect(report(metallb, "tenant-cluster")).toContain("f:6: deploy.metallb: is not supported");
  expect(report(metallb)).toContain("ok: values for node-syncer and karpenter-shim");
});
