import { readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { findBundle, resolveInRepository, run } from "@nodeyard/lab";
import { describe, expect, it } from "vitest";
import { createFolder, nodeyard } from "../support/cli.ts";

const validate = (text: string | Buffer, ...flags: string[]) =>
  nodeyard(["validate", "f.yaml", ...flags], { cwd: createFolder({ "f.yaml": text }) });
const provider = (spec: string) =>
  `apiVersion: nodeyard.dev/v1alpha1\nkind: NodeProvider\nmetadata: {name: p}\nspec:\n${spec}`;
const TOFU = "  terraform:\n    nodeTemplate: {inline: x}\n    nodeTypes:\n";

describe("validate", () => {
  it("passes every example that is nodeyard's, as what it is", async () => {
    const files = readdirSync(resolveInRepository("examples"), { recursive: true, encoding: "utf8" }).filter(
      (path) => path.endsWith(".yaml") && !path.includes("gpu-operator"),
    );
    const { code, out } = await nodeyard(["validate", ...files], { cwd: resolveInRepository("examples") });
    expect([code, out.match(/: ok: /g)?.length]).toEqual([0, files.length]);
    for (const chart of ["placement-webhook", "node-syncer", "karpenter-shim"])
      expect(out).toContain(`${chart}.yaml: ok: values for ${chart}\n`);
    expect(out).toContain("auto-nodes/tenant.yaml: ok: values for nodeyard\n");
    expect(out).toContain("k3s.yaml: ok: values for cloud-controller\n");
    expect(out).toContain("cuda-pod.yaml: ok: Pod, which is not nodeyard's and was not checked");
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
      provider(`${TOFU}      - {name: t, maxCapacty: 1}`),
      "8: spec.terraform.nodeTypes[0].maxCapacty: is not a known key. Did you mean maxCapacity?",
    ],
    [provider(`${TOFU}      - {name: t}\n      - {name: t}`), "9: spec.terraform.nodeTypes[1].name: is taken"],
    [provider(`${TOFU}      - {name: t, resources: {memory: 16GB}}`), /8: .*memory: .*16Gi/],
    [provider(`${TOFU}      - {name: t, resources: {memory: 16m}}`), /8: .*memory: .*16Mi/],
    [provider("  displayName: x"), "4: spec: set exactly one of"],
    [provider("  bcm: {}"), "5: spec.bcm: bcm is not supported"],
    [
      provider(`${TOFU}      - {name: t}`).replace("nodeyard.dev/v1alpha1", "management.loft.sh/v1"),
      /1: apiVersion: .*Write nodeyard.dev\/v1alpha1/,
    ],
    [
      `${provider(`${TOFU}      - {name: t}`)}\n---\napiVersion: nodeyard.dev/v1alpha1\nkind: PlacementPolicy\nmetadata: {name: p}\nspec:\n  namespaces: [a]\n  nodeSelector: pool=a,pool=b`,
      "15: spec.nodeSelector: no node can have",
    ],
  ])("names the line of the mistake in %j", async (text, message) => {
    const { code, out } = await validate(text);
    expect(code).toBe(1);
    expect(out).toMatch(typeof message === "string" ? `f.yaml:${message}` : message);
  });

  it("says what a vcluster.yaml comes to, and which keys it leaves to vCluster", async () => {
    const text =
      "k3sToken: hunter2\nglobalAnnotations: {}\nsyncer: {extraArgs: [--node-selector=pool=a, --enforce-toleration=*]}";
    expect((await validate(text)).out.split("\n")).toEqual([
      "f.yaml: ok: values for node-syncer",
      "  The mode is fake. Pods are confined to pool=a, and tolerate *.",
      "  Left to vCluster: k3sToken, globalAnnotations.",
      "",
    ]);
  });

  it("leaves Helm's usual keys to vCluster only in a vcluster.yaml", async () => {
    expect((await validate("k3sToken: x\npodLabels: {a: b}")).out).toContain("Left to vCluster: k3sToken, podLabels.");
    expect((await validate("mode: all\npodLabels: {a: b}")).out).toBe("f.yaml: ok: values for node-syncer\n");
    expect((await validate("mode: all\nfullnameOverride: a")).out).toContain(
      "f.yaml:2: fullnameOverride: has no effect",
    );
  });

  it("lists the first of 8,000 problems, and counts the rest", async () => {
    const { out } = await validate(Array.from({ length: 8000 }, (_, index) => `k${index}: v`).join("\n"));
    expect(out).toMatch(/^(f.yaml:\d+: k\d+: .*\n){50}f.yaml: ... and 7950 more.\n$/);
  });

  it("names each unquoted value that Helm or kubectl would change, and no count", async () => {
    const documents = [
      "mode: selector\nnodeSelector: {a: 1.10, b: 1_000, c: yes, d: Off, e: true, f: '1.10', g: 1.2.3}\nreplicas: 3",
      "autoNodes: {tenant: true}\nkarpenter-shim:\n  privateNodes:\n    autoNodes: {provider: p, dynamic: [{name: a, nodeLabels: {a: 4}, limits: {cpu: 4}}]}",
      "apiVersion: nodeyard.dev/v1alpha1\nkind: PlacementPolicy\nmetadata: {name: p}\nspec: {namespaces: [a], nodeSelector: {a: 010}}",
      provider(`${TOFU}      - {name: t, resources: {cpu: 4}, properties: {a: 1.10, b: 4}}`),
    ];
    const [{ problems }] = JSON.parse((await validate(documents.join("\n---\n"), "-o=json")).out);
    expect(problems.map(({ key, message }: Record<string, string>) => `${key} ${message?.split(/[,.]/)[0]}`)).toEqual([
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

  it("reads a file as Windows saves it, answers in JSON, and takes a chart's name", async () => {
    const text = Buffer.from("\ufeffmode: all\r\nnodeSelector: {gpu: true}\r\n", "utf16le");
    expect(JSON.parse((await validate(text, "-o=json")).out)).toEqual([
      { file: "f.yaml", documents: ["values for node-syncer"], problems: [] },
    ]);
    expect(JSON.parse((await validate(text, "-ojson", "--chart", "vm-provider")).out)[0].problems).toMatchObject([
      { line: 1, key: "mode" },
      { line: 2 },
    ]);
  });
});

describe("the command line", () => {
  it.each([
    "",
    "status",
    "explain",
    "access",
    "access tenant",
    "validate",
    "manifests check",
    "manifests push",
    "demo",
  ])("`nodeyard %s --help` gives its usage", async (words) => {
    expect(await nodeyard([...words.split(" ").filter(Boolean), "--help"])).toMatchObject({
      code: 0,
      out: expect.stringContaining(`Usage: nodeyard ${words}`),
    });
  });

  it.each([
    ["stauts", "Did you mean status?"],
    ["status --wacth", "Did you mean --watch?"],
    ["status", "There is no kubeconfig at /nonexistent/.kube/config"],
    ["-n x status -o wide", "Write json"],
    ["explain", "POD is missing"],
    ["validate absent.yaml", "absent.yaml: cannot be read"],
    ["access infrastructure", "--namespace is missing"],
    ["access tenant --for nodes", "Write some of shared-nodes"],
  ])("`nodeyard %s` is bad use", async (line, message) => {
    expect(await nodeyard(line.split(" "))).toEqual({ code: 2, out: "", err: expect.stringContaining(message) });
  });

  it("has colour on a terminal only, and not against NO_COLOR", async () => {
    const file = resolveInRepository("examples/node-syncer.yaml");
    const onTerminal = (NO_COLOR: string) =>
      run("script", ["-qec", `'${process.execPath}' '${findBundle("cli")}' validate '${file}'`, "/dev/null"], {
        env: { NO_COLOR, FORCE_COLOR: "", TERM: "xterm" },
      });
    const outputs = [await onTerminal(""), await onTerminal("1"), (await nodeyard(["validate", file])).out];
    expect(outputs.map((text) => text.includes("\u001b[32mok"))).toEqual([true, false, false]);
  });

  it("calls itself a plugin under kubectl's name for one", async () => {
    const link = join(createFolder(), "kubectl-nodeyard");
    symlinkSync(findBundle("cli"), link);
    expect(await run(process.execPath, [link, "help", "explain"])).toContain("Usage: kubectl nodeyard explain POD");
  });
});
