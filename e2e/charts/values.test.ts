// The charts' templates and the services each read the values. These tests give both the same files.
import { parseConfig } from "@nodeyard/config";
import { CHARTS } from "@nodeyard/config/charts";
import { configSchema as shimSchema } from "@nodeyard/config/karpenter-shim";
import { checkSharedNodes, resolveSharedNodes, sharedNodesSchema } from "@nodeyard/config/shared-nodes";
import { HELM, HELM_3, obtainTool, resolveInRepository, run } from "@nodeyard/lab";
import { formatSelector, formatToleration } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { parsePolicyObject } from "../../packages/placement-webhook/src/policy/sources.ts";

const [helm3, helm4] = await Promise.all([obtainTool(HELM_3), obtainTool(HELM)]);

function template(chart: string, values: string, flags: string[] = [], helm = helm4) {
  const needed = chart === "karpenter-shim" ? ["--set=tenant.isHost=true"] : [];
  const registry = `--set=${chart === "nodeyard" ? "global.nodeyard." : ""}image.registry=r`;
  const args = [
    resolveInRepository("charts", chart),
    "--namespace=team-a",
    "--values=-",
    registry,
    ...needed,
    ...flags,
  ];
  return run(helm, ["template", "x", ...args], { input: values });
}

async function render(...args: Parameters<typeof template>) {
  const objects = parseAllDocuments(await template(...args)).map((document) => document.toJS());
  const find = (kind: string, prefix = "") =>
    objects.find((o) => o?.kind === kind && o.metadata.name.startsWith(prefix));
  return { find, config: atob(find("Secret").data["values.yaml"]) };
}

const read = (text: string) =>
  resolveSharedNodes(
    parseConfig("values.yaml", text, {
      schema: sharedNodesSchema,
      check: (config, written) => checkSharedNodes(config, { namespace: "team-a" }, written),
    }),
    "team-a",
  );

const nodes = (keys: string) => `sync: {fromHost: {nodes: {${keys}}}}\n`;
const oldNodes = (keys: string) => `sync: {nodes: {${keys}}}\n`;
const flags = (...args: string[]) => `syncer: {extraArgs: ${JSON.stringify(args)}}\n`;
const REAL = oldNodes("enabled: true");
const SCHEDULER = "controlPlane: {advanced: {virtualScheduler: {enabled: true}}}\n";
const TOLERATION = "tolerations: [{key: role, value: infra}]\n";

describe("node-syncer's chart and its services", () => {
  it.each([
    ["", "fake", "", ""],
    ["mode: selector\nnodeSelector: {pool: a, gpu: true}", "selector", "gpu=true,pool=a", ""],
    ["mode: fake\nnodeSelector: {pool: a}", "fake", "pool=a", ""],
    [`mode: selector-and-used\nnodeSelector: pool=a\n${TOLERATION}`, "selector-and-used", "", "role=infra"],
    ["mode: all\nnodeSelector: {matchLabels: {}}", "all", "", ""],
    [nodes("enabled: false, selector: {labels: {pool: a}}"), "fake", "pool=a", ""],
    [nodes("enabled: true, selector: {all: true, labels: {pool: a}}"), "all", "pool=a", ""],
    [`${nodes("selector: {labels: {pool: a}}")}mode: selector-and-used`, "selector-and-used", "pool=a", ""],
    [`${nodes("enabled: true, selector: {labels: {}}")}nodeSelector: {pool: a}`, "selector", "pool=a", ""],
    [nodes("enabled: true") + SCHEDULER, "all", "", ""],
    [nodes("enabled: true, selector: {labels: {pool: a}}") + SCHEDULER, "selector", "pool=a", ""],
    ["sync: {toHost: {pods: {enforceTolerations: ['a=b:NoSchedule']}}}", "fake", "", "a=b:NoSchedule"],
    [`${REAL}nodeSelector: {}\ntolerations: []`, "used", "", ""],
    [`${REAL}nodeSelector: pool=a\ntolerations: [a=b]`, "selector", "pool=a", "a=b"],
    [`${REAL}nodeSelector: {matchExpressions: [{key: spot, operator: DoesNotExist}]}`, "selector", "!spot", ""],
    [`${oldNodes("enabled: false")}mode: selector\nnodeSelector: {pool: a}`, "selector", "pool=a", ""],
    [oldNodes("enabled: false, nodeSelector: pool=a"), "fake", "pool=a", ""],
    [oldNodes("enabled: true, syncAllNodes: true, nodeSelector: pool=a"), "all", "pool=a", ""],
    [flags("--node-selector=pool=a", "--enforce-node-selector"), "fake", "pool=a", ""],
    [flags("--node-selector=pool=a", "--enforce-node-selector=0"), "fake", "", ""],
    [
      REAL + flags("--node-selector", "pool=a", "--enforce-toleration=a=1,b:NoExecute"),
      "selector",
      "pool=a",
      "a=1 b:NoExecute",
    ],
    [
      REAL + flags("--node-selector=pool=a", "--enforce-node-selector=False", "--enforce-toleration", "*"),
      "selector-and-used",
      "",
      "*",
    ],
    [
      REAL + flags("--node-selector=pool=a", "--enforce-node-selector=false", "--enforce-node-selector"),
      "selector",
      "pool=a",
      "",
    ],
    [oldNodes("enabled: true, nodeSelector: pool=a") + flags("--node-selector=pool=b"), "selector", "pool=b", ""],
    [oldNodes("enabled: true, nodeSelector: pool=a") + flags("--node-selector="), "used", "", ""],
    [oldNodes("enabled: true, syncAllNodes: true") + flags("--sync-all-nodes=false"), "used", "", ""],
    [flags("--sync=ingresses,nodes", "--sync-all-nodes", "--multi-namespace-mode=false"), "all", "", ""],
    [flags("--fake-nodes=false", "--target-namespace=team-a"), "used", "", ""],
    [REAL + flags("--sync", "-nodes", "--enforce-toleration="), "fake", "", ""],
    [`${oldNodes("enabled: true, nodeSelector: ")}syncer:\n  extraArgs:\nnodeSelector:\ntolerations:`, "used", "", ""],
  ])("read %j as mode %s, pool %j and tolerations %j", async (values, ...expected) => {
    const { find, config } = await render("node-syncer", values, ["--set=kubeletProxy.enabled=false"]);
    const sorted = (selector: Parameters<typeof formatSelector>[0]) =>
      formatSelector(selector).split(",").sort().join();
    for (const { mode, isConfined, nodeSelector, tolerations } of [read(values), read(config)])
      expect([mode, isConfined ? sorted(nodeSelector) : "", tolerations.map(formatToleration).join(" ")]).toEqual(
        expected,
      );

    const [mode, pool, tolerations] = expected;
    const object = find("PlacementPolicy");
    const { policy, problem } = object
      ? parsePolicyObject(object, "nodeyard")
      : { policy: undefined, problem: undefined };
    expect([policy && [sorted(policy.pool), policy.tolerations.map(formatToleration).join(" ")], problem]).toEqual([
      pool || tolerations ? [pool, tolerations] : undefined,
      undefined,
    ]);
    expect(!!find("ClusterRole", "nodes.")).toBe(mode !== "fake");
  });

  it.each([
    ["nodeSelector: {role: infra}", "nodeSelector: is ambiguous"],
    [`${REAL}nodeSelector: {role: infra}`, "nodeSelector: is ambiguous"],
    [
      `${oldNodes("enabled: true, nodeSelector: pool=a")}mode: selector\nnodeSelector: {role: infra}`,
      "nodeSelector: is ambiguous",
    ],
    ["k3sToken: x\nmode: all\nnodeSelector: {role: infra}", "nodeSelector: is ambiguous"],
    [`${REAL}mode: selector\nnodeSelector: pool=a\n${TOLERATION}`, "tolerations: is ambiguous"],
    ["multiNamespaceMode: {enabled: true}", "multiNamespaceMode.enabled: turns on multi-namespace mode"],
    ["experimental: {multiNamespaceMode: {enabled: yes}}", "experimental.multiNamespaceMode.enabled: turns on"],
    ["sync: {toHost: {namespaces: {enabled: true}}}", "sync.toHost.namespaces.enabled: turns on"],
    [flags("--multi-namespace-mode"), "syncer.extraArgs: turns on multi-namespace mode"],
    [flags("--target-namespace", "work"), "Set tenant.namespace to work"],
    ["experimental: {syncSettings: {targetNamespace: work}}", "Set tenant.namespace to work"],
    [flags("--sync-node-changes"), "--sync-node-changes would write a tenant's changes"],
    [flags("--enforce-node-selector=no"), '--enforce-node-selector cannot be "no"'],
    [flags("--node-selector"), "--node-selector has no value"],
    [
      `${oldNodes("enabled: true, nodeSelector: pool=a")}mode: all`,
      "mode: is all, but the values under sync mean selector",
    ],
    ["mode: selector-and-used", "mode: is selector-and-used, which needs a nodeSelector"],
  ])("refuse %j", async (values, message) => {
    expect(() => read(values)).toThrow(message);
    await expect(template("node-syncer", values)).rejects.toThrow(message);
  });
});

describe("vCluster's values", () => {
  const LEGACY = `globalAnnotations: {}\nk3sToken: hunter2\nnodeSelector: {}\ntolerations: []\nmultiNamespaceMode: {enabled: false}\n${oldNodes('enabled: false, nodeSelector: ""')}`;
  const CURRENT = `${nodes("enabled: false, selector: {all: false, labels: {}}")}privateNodes: {enabled: false, autoUpgrade: {enabled: true, concurrency: 1, podSecurityContext: {}}, autoNodes: []}`;

  it.each(["node-syncer", "karpenter-shim", "placement-webhook"])(
    "are taken by %s, and their token is only in a Secret",
    async (chart) => {
      for (const values of [LEGACY, CURRENT]) {
        expect(CHARTS[chart]?.validate(parse((await render(chart, values)).config), "team-a")).toEqual([]);
      }
      expect(await template(chart, LEGACY)).not.toContain("hunter2");
    },
  );

  it.each([
    ["placement-webhook", "namespaces: [a]\nsyncer: {}\nnodeSelector: {role: infra}", "is ambiguous"],
    [
      "karpenter-shim",
      "nodeSelector: {role: infra}",
      "has no effect in this chart. To place its pods, write pod.nodeSelector",
    ],
  ])("do not place pods through %s with %j", async (chart, values, message) => {
    expect(CHARTS[chart]?.validate(parse(values), "team-a")).toEqual([
      { path: ["nodeSelector"], message: expect.stringContaining(message) },
    ]);
    await expect(template(chart, values)).rejects.toThrow(`nodeSelector: ${message}`);
  });
});

describe.each([
  ["karpenter-shim", (batch: string) => `batch: {${batch}}`],
  [
    "nodeyard",
    (batch: string) => `autoNodes: {tenant: true}\nkarpenter-shim: {tenant: {isHost: true}, batch: {${batch}}}`,
  ],
  ["tenant-cluster", (batch: string) => `batch: {${batch}}`],
])("the batch window in %s", (chart, write) => {
  it("reaches the shim", async () => {
    const { find } = await render(chart, write("idleDuration: 200ms, maxDuration: 2s"));
    const config = atob(find("Secret", "karpenter-shim").data["values.yaml"]);
    expect(parseConfig("values.yaml", config, { schema: shimSchema }).batch).toEqual({
      idleDuration: 200,
      maxDuration: 2000,
    });
  });

  it("is refused by name if it is wrong", async () => {
    const problems = CHARTS[chart]?.validate(parse(write("idleDuration: 3s, maxDuration: 2s")), "team-a");
    expect(problems?.map(({ path }) => path.slice(-2))).toEqual([["batch", "idleDuration"]]);
    await expect(template(chart, write("idleTime: 1s"))).rejects.toThrow(/batch.*idleTime/);
  });
});

describe("a value that Helm would change", () => {
  const SPELLINGS = ["1.10", "2.0", "1e3", "010", "0x1F", "1_000", "12345678901234567890"];
  const getLabels = (quote: string) => SPELLINGS.map((text, index) => `k${index}: ${quote}${text}${quote}`).join(", ");

  it.each([
    ["3", helm3],
    ["4", helm4],
  ])("is refused by Helm %s, and arrives as written once it is quoted or set by a flag", async (_, helm) => {
    await expect(template("node-syncer", `mode: selector\nnodeSelector: {${getLabels("")}}`, [], helm)).rejects.toThrow(
      `${SPELLINGS.map((_text, index) => `nodeSelector.k${index}`).join(", ")}: is a number, and Helm does not keep`,
    );
    const values = `mode: selector\nnodeSelector: {${getLabels('"')}, a: "yes", b: "True"}`;
    const { find, config } = await render("node-syncer", values, ["--set=nodeSelector.c=9007199254740993"], helm);
    const wanted = { ...parse(values).nodeSelector, c: "9007199254740993" };
    expect(find("PlacementPolicy").spec.nodeSelector).toEqual(wanted);
    expect(Object.fromEntries(read(config).nodeSelector.map(({ key, values: [value] = [] }) => [key, value]))).toEqual(
      wanted,
    );
  });

  const POOL =
    "{name: a, nodeLabels: {a: 1.10}, taints: [{key: a, value: 1.10, effect: NoSchedule}], nodeTypeSelector: [{property: a, values: [x, 1.10]}], limits: {cpu: 1.50}, disruption: {budgets: [{nodes: 2}]}}";
  const at = "privateNodes.autoNodes[0]";
  it.each([
    [
      "karpenter-shim",
      `privateNodes: {autoNodes: [{provider: p, properties: {a: 010}, dynamic: [${POOL}]}]}`,
      `${at}.properties.a, ${at}.dynamic[0].nodeTypeSelector[0].values[1], ${at}.dynamic[0].nodeLabels.a, ${at}.dynamic[0].taints[0].value`,
    ],
    [
      "placement-webhook",
      "namespaces: [010]\ntolerations: [{key: a, value: 1.10}]",
      "tolerations[0].value, namespaces[0]",
    ],
    ["vm-provider", "image: {tag: 0.10}", "image.tag"],
    [
      "nodeyard",
      `sharedNodes: {tenant: true}\nnode-syncer:\n  ${nodes("selector: {labels: {a: 1.10}}")}`,
      "sync.fromHost.nodes.selector.labels.a",
    ],
  ])("is refused by %s, and a count is not", async (chart, values, keys) => {
    const message = await template(chart, values).catch((error) => error.message);
    expect(/\): (.*): is a number/.exec(message)?.[1]?.split(", ").sort()).toEqual(keys.split(", ").sort());
  });

  it("is named in the notes if it is a boolean, which Helm cannot tell from true", async () => {
    const args = [
      "install",
      "x",
      resolveInRepository("charts/node-syncer"),
      "--dry-run=client",
      "--set=image.registry=r",
      "--values=-",
    ];
    const notes = await run(helm4, args, { input: "mode: selector\nnodeSelector: {ssd: yes}" });
    expect(notes).toContain('nodeSelector.ssd is read as the text "true". If you wrote another word');
  });
});

it.each(["karpenter-shim", "nodeyard", "tenant-cluster"])(
  "%s gives its shim a pool's spare capacity",
  async (chart) => {
    const spare = { pods: 2, resources: { cpu: 0.5, memory: "1Gi" } };
    const dynamic = [
      { name: "a", spare: { nodes: 1 } },
      { name: "b", spare },
    ];
    const own = { privateNodes: { autoNodes: [{ provider: "vms", dynamic }] } };
    const umbrella = { autoNodes: { tenant: true }, "karpenter-shim": { ...own, tenant: { isHost: true } } };
    const text = await template(chart, JSON.stringify(chart === "nodeyard" ? umbrella : own));
    const objects = parseAllDocuments(text).map((document) => document.toJS());
    const { data } = objects.find((each) => each?.kind === "Secret" && each.metadata.name.includes("karpenter-shim"));
    const { autoNodes } = parseConfig("values.yaml", atob(data["values.yaml"]), { schema: shimSchema }).privateNodes;
    expect(autoNodes?.map((pool) => pool.spare)).toEqual([
      { count: 1 },
      { count: 2, resources: { cpu: "500m", memory: "1Gi" } },
    ]);
    // A tenant cluster's sidecar grants this itself.
    const role = objects.find((each) => each?.kind === "Role" && each.metadata.namespace === "kube-system");
    const granted = role?.rules.flatMap(({ resources }: { resources: string[] }) => resources);
    expect(granted).toEqual(chart === "tenant-cluster" ? undefined : ["secrets", "deployments"]);
  },
);
