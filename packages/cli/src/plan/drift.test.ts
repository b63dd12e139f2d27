import { describe, expect, it } from "vitest";
import { type Annotations, buildCloud, buildValues, FakeHost, LARGE, listRows, NOW, SMALL } from "./test-fixtures.ts";

const taint = (key: string) => ({ key, effect: "NoSchedule" });
const withJoinTaints = (...keys: string[]) => ({ joinNode: { nodeRegistration: { taints: keys.map(taint) } } });
const install = (pool = {}, privateNodes = {}, provider = buildCloud()) =>
  new FakeHost(provider).install(buildValues({ p: pool }, privateNodes), { p: ["small"] });
const toRows = (outcome: string | undefined) => (outcome ? [`p: ${outcome}`] : []);
const DRIFTED = "replace NodePoolDrifted small";

describe("with new values, a machine", () => {
  it.each<[string, object, object, string?]>([
    ["nothing", { taints: [taint("a")] }, withJoinTaints("b")],
    ["a taint's value", { taints: [{ ...taint("a"), value: "1" }] }, withJoinTaints("b"), DRIFTED],
    ["the join's taints", { taints: [taint("a")] }, withJoinTaints("c")],
    ["which list has a taint", { taints: [taint("b"), taint("a")] }, {}],
    ["a taint into a start-up taint", { startupTaints: [taint("a")] }, withJoinTaints("b"), DRIFTED],
    ["no grace period into Never", { taints: [taint("a")], terminationGracePeriod: "Never" }, withJoinTaints("b")],
    ["its timeouts and weight", { taints: [taint("a")], joinTimeout: "1m", weight: 5 }, withJoinTaints("b")],
    ["kubelet.config", { taints: [taint("a")] }, { kubelet: { config: { maxPods: 20 } } }, "replace TypeChanged small"],
  ])("whose pool changes %s", (_, pool, privateNodes, outcome) => {
    const host = install({ taints: [taint("a")] }, withJoinTaints("b"));
    expect(listRows(host.plan({ values: buildValues({ p: pool }, privateNodes) }))).toEqual(toRows(outcome));
  });

  const labelled = { nodeLabels: { a: "1" } };
  it.each<[string, object, Annotations, string]>([
    ["stays drifted", labelled, {}, DRIFTED],
    ["drifts for a third label", { nodeLabels: { a: "2" } }, {}, DRIFTED],
    ["recovers with its first settings", {}, {}, "keep DriftEnds"],
    [
      "may not recover with other start-up taints",
      { startupTaints: [taint("a")] },
      {},
      "may-replace EarlierSettings small",
    ],
    [
      "may recover if its first settings are unknown",
      {},
      { nodePoolTemplate: undefined },
      "may-replace EarlierSettings small",
    ],
    ["stays drifted in a NodePool of the tenant's", {}, { ownNodePool: "mine" }, DRIFTED],
  ])("that has drifted by its labels %s", (_, pool, annotations, outcome) => {
    const host = install()
      .install(buildValues({ p: labelled }))
      .annotate(0, { drift: "NodePoolDrifted", ...annotations });
    expect(listRows(host.plan({ values: buildValues({ p: pool }) }))).toEqual(toRows(outcome));
  });

  it("in a NodePool of the tenant's does not follow the pool's labels", () => {
    const host = install().annotate(0, { ownNodePool: "mine" });
    expect(listRows(host.plan({ values: buildValues({ p: labelled }) }))).toEqual([]);
  });

  it.each<[string, Annotations, object, string?]>([
    ["is replaced", {}, {}, "replace KubernetesVersionChanged small"],
    ["stays with autoUpgrade off", {}, { autoUpgrade: { enabled: false } }],
    ["stays if its image brings its kubelet", { kubeletVersion: "v1.34.0" }, {}],
  ])("%s after a patch release", (_, annotations, privateNodes, outcome) => {
    const change = { values: buildValues({ p: {} }, privateNodes), version: "v1.34.9" };
    expect(listRows(install().annotate(0, annotations).plan(change))).toEqual(toRows(outcome));
  });

  it("of an older version is replaced once autoUpgrade is on", () => {
    const host = install({}, { autoUpgrade: { enabled: false } }).annotate(0, { version: "v1.33.0" });
    expect(listRows(host.plan({ values: buildValues({ p: {} }) }))).toEqual(
      toRows("replace KubernetesVersionChanged small"),
    );
  });
});

describe("with a changed NodeProvider, a machine", () => {
  const git = (tag: string) => ({ git: { repository: "https://git.example/nodes", tag } });
  const imaged = { ...SMALL, properties: { image: "https://images.example/2" } };

  it.each<[string, ReturnType<typeof buildCloud>, string?]>([
    ["nothing", buildCloud([SMALL, LARGE], git("v1"))],
    ["how often it fetches", buildCloud([SMALL], { git: { ...git("v1").git, fetchInterval: "1m" } })],
    ["the tag", buildCloud([SMALL], git("v2")), "may-replace GitSource small"],
    ["the tag and the size", buildCloud([{ ...LARGE, name: "small" }], git("v2")), "replace TypeChanged small"],
    ["the image", buildCloud([imaged], git("v1")), "replace TemplateChanged small"],
    ["its type's name", buildCloud([LARGE], git("v1")), "replace TypeNotInPool large"],
    ["its type into one with no size", buildCloud([{ name: "small" }], git("v2"))],
  ])("whose provider changes %s", (_, provider, outcome) => {
    expect(listRows(install({}, {}, buildCloud([SMALL, LARGE], git("v1"))).plan({ provider }))).toEqual(
      toRows(outcome),
    );
  });

  it("that has drifted may recover when a module in git gets another image", () => {
    const host = install({}, {}, buildCloud([SMALL], git("v1"))).annotate(0, {
      templateHash: "old",
      drift: "TemplateChanged",
    });
    expect(listRows(host.plan({ provider: buildCloud([imaged], git("v1")) }))).toEqual(
      toRows("may-replace EarlierSettings small"),
    );
  });

  it.each([
    ["1", undefined],
    ["2", "may-replace ProviderHash small"],
  ])("whose provider hashes in another way, with the module %s", (inline, outcome) => {
    const host = install().annotate(0, { templateHash: "other" });
    host.providers[0]!.status!.nodeTypes![0]!.templateHash = "other";
    expect(listRows(host.plan({ provider: buildCloud([SMALL], { inline }) }))).toEqual(toRows(outcome));
  });

  const reserved = { ...SMALL, overhead: { kubeReserved: { cpu: 1 } } };
  it.each<[Annotations, object, string?]>([
    [{}, SMALL],
    [{}, reserved, "replace TypeChanged small"],
    [{ shape: "old", drift: "TypeChanged" }, SMALL, "replace TypeChanged small"],
    [{ shape: "old", drift: "TypeChanged" }, reserved, "may-replace EarlierSettings small"],
  ])("with %j, whose pool has hidden settings and gets the type %j", (annotations, type, outcome) => {
    const host = install({ properties: { login: "a password" } }, { kubelet: { config: { maxPods: 20 } } });
    expect(listRows(host.annotate(0, annotations).plan({ provider: buildCloud([type]) }))).toEqual(toRows(outcome));
  });
});

describe("a machine's future is unknown", () => {
  const values = buildValues({ p: {} });

  it("if its shim is dead, unless it drifts in any case", () => {
    const host = Object.assign(install(), { nowMs: NOW + 120_000 });
    expect(listRows(host.plan({ values }))).toEqual(toRows("unknown NotCurrent small"));
    expect(host.plan({ values }).tenants[0]!.notes).toMatchObject([{ reason: "ShimNotResponding" }]);
    expect(listRows(host.plan({ provider: buildCloud([SMALL], { inline: "2" }) }))).toEqual(
      toRows("replace TemplateChanged small"),
    );
  });

  it("if its shim has recorded nothing", () => {
    const host = install().annotate(0, { nodePoolTemplate: undefined });
    const { data = {} } = host.reports[0]!;
    data.p = JSON.stringify({ ...JSON.parse(data.p!), settings: undefined });
    expect(listRows(host.plan({ values }))).toEqual(toRows("unknown NotRecorded small"));
    expect(listRows(host.plan({ provider: buildCloud() }))).toEqual(toRows("unknown NotRecorded"));
  });
});
