import { parseConfig } from "@nodeyard/config";
import { configSchema } from "@nodeyard/config/karpenter-shim";
import { describe, expect, it } from "vitest";
import { resolveSettings } from "./settings.ts";

const read = (text: string) => resolveSettings(parseConfig("values.yaml", text, { schema: configSchema }), "team-b");

describe("the shim's config", () => {
  it("gives the same pool in both of vCluster's shapes", () => {
    const older = read(`
privateNodes:
  autoNodes:
    dynamic:
      - {name: batch, provider: vms, limits: {nodes: "2"}, requirements: [{property: rack, operator: In, values: [7]}]}`);
    const current = read(`
privateNodes:
  autoNodes:
    - provider: vms
      dynamic:
        - {name: batch, limits: {nodes: 2}, nodeTypeSelector: [{property: rack, value: 7}]}`);
    expect(older).toEqual(current);
    expect(current.pools.get("batch")).toMatchObject({
      provider: "vms",
      requirements: [{ key: "rack", operator: "In", values: ["7"] }],
      expireAfter: "Never",
    });
  });

  it("reads NotExists, which vCluster's docs write, as DoesNotExist", () => {
    const { pools } = read(`
privateNodes:
  autoNodes: [{provider: vms, dynamic: [{name: a, nodeTypeSelector: [{property: gpu, operator: NotExists}]}]}]`);
    expect(pools.get("a")?.requirements).toEqual([{ key: "gpu", operator: "DoesNotExist" }]);
  });

  it("takes a provider and properties beside the pools, as a list of one", () => {
    const entry = "provider: vms, properties: {project: a}, dynamic: [{name: a}], static: [{name: b, quantity: 1}]";
    const single = read(`privateNodes: {autoNodes: {${entry}}}`);
    expect(single).toEqual(read(`privateNodes: {autoNodes: [{${entry}}]}`));
    expect(single.pools.get("a")).toMatchObject({ provider: "vms", properties: { project: "a" } });
    const { pools } = read("privateNodes: {autoNodes: {provider: vms, dynamic: [{name: a, provider: cloud}]}}");
    expect(pools.get("a")?.provider).toBe("cloud");
  });

  it.each([
    ["{enabled: true}", "{}", undefined],
    ["{enabled: false, concurrency: 1, image: a}", "{}", [{ nodes: "10%" }, { nodes: "1", reasons: ["Drifted"] }]],
    ["{enabled: true, concurrency: 1}", "{}", [{ nodes: "10%" }, { nodes: "1", reasons: ["Drifted"] }]],
    ["{concurrency: 3}", "{budgets: [{nodes: 50%}]}", [{ nodes: "50%" }, { nodes: "3", reasons: ["Drifted"] }]],
  ])("with autoUpgrade %s and disruption %s has the budgets %j", (upgrade, disruption, budgets) => {
    const autoNodes = `[{provider: p, dynamic: [{name: a, disruption: ${disruption}}]}]`;
    const { pools } = read(`privateNodes: {autoUpgrade: ${upgrade}, autoNodes: ${autoNodes}}`);
    expect(pools.get("a")?.disruption.budgets).toEqual(budgets);
  });

  it("takes the tenant and the claims' namespace from its own", () => {
    expect(read("")).toMatchObject({ tenant: "team-b", claimNamespace: "team-b", join: { method: "kubeadm" } });
  });

  it("makes a static pool's quantity its limit, and gives a pool its provider's properties", () => {
    const { pools } = read(`
privateNodes:
  autoNodes:
    - provider: vms
      properties: {project: a, region: north}
      static:
        - {name: exact, quantity: 2, properties: {project: b}}
        - {name: spare, quantity: 2, limits: {nodes: 3}}`);
    expect([...pools.values()]).toMatchObject([
      { quantity: 2, limits: { nodes: "2" }, properties: { project: "b", region: "north" } },
      { quantity: 2, limits: { nodes: "3" }, properties: { project: "a", region: "north" } },
    ]);
  });

  it.each([
    ["", false],
    ["privateNodes: {autoNodes: {enabled: true}}", false],
    ["privateNodes: {enabled: false, autoNodes: []}", false],
    ["privateNodes: {autoNodes: {enabled: false, dynamic: [{name: a, provider: p}]}}", false],
    ["privateNodes: {autoNodes: []}", true],
  ])("with %j has no pools, and drains others: %s", (text, drainsOtherPools) => {
    expect(read(text)).toMatchObject({ pools: new Map(), drainsOtherPools });
  });

  it("takes what it does not offer as long as that is switched off", () => {
    const text =
      "privateNodes: {vpn: {enabled: false, nodeToNode: {enabled: false}}, autoUpgrade: {enabled: false, concurrency: 1}}";
    expect(read(text).tenant).toBe("team-b");
  });

  it.each([
    ["privateNodes: {autoUpgrade: {image: a}}", "autoUpgrade.image: is not supported. Nodes are upgraded by replacing"],
    ["privateNodes: {autoUpgrade: {nodeSelector: {a: b}}}", "autoUpgrade.nodeSelector: is not supported."],
    [
      "privateNodes: {autoNodes: [{provider: p, dynamic: [{name: a, profile: gpu}]}]}",
      "profile: is not supported. Use",
    ],
    ["privateNodes: {autoNodes: [{provider: p, static: [{name: a}]}]}", "static[0].quantity: is missing"],
    [
      "privateNodes: {autoNodes: [{provider: p, static: [{name: a, quantity: 2, limits: {nodes: 1}}]}]}",
      "fewer nodes than quantity",
    ],
    ["privateNodes: {autoNodes: [{provider: p, dynamic: [{name: a, joinTimeout: 25h}]}]}", "Write 1s to 24h"],
    [
      "privateNodes: {joinNode: {nodeRegistration: {kubeletExtraArgs: [{name: max-pods, value: 9}]}}}",
      "Use kubelet.config.maxPods",
    ],
    [
      "{join: {method: k3s}, privateNodes: {joinNode: {skipPhases: [preflight]}}}",
      "skipPhases: applies only to kubeadm",
    ],
    ["join: {cloudInit: {runcmd: reboot}}", "cloudInit: has a runcmd that is not a list"],
    ["join: {install: {mirror: files.example}}", "is not a URL"],
    ["privateNodes: {vpn: {enabled: true}}", "privateNodes.vpn: is not supported. Put the machines"],
    [
      "privateNodes: {autoNodes: [{provider: p, dynamic: [{name: a}, {name: a}]}]}",
      "autoNodes[0].dynamic[1].name: is taken",
    ],
    ["privateNodes: {autoNodes: {dynamic: [{name: a}]}}", "dynamic[0].provider: is missing"],
    ["privateNodes: {autoNodes: [{provider: p, dynamic: [{name: a, limits: {memory: 8GB}}]}]}", "Did you mean 8Gi?"],
    ["privateNodes: {autoNodes: [{provider: p, dynamic: [{name: a, expireAfter: 30d}]}]}", "is not a duration"],
    ["join: {endpoint: 'https://a:1'}", "Write host:port"],
  ])("refuses %s", (text, message) => expect(() => read(text)).toThrow(message));
});
