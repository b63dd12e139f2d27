import { installWebhook } from "@nodeyard/lab";
import { Events, findCondition, Namespaces, Nodes, PlacementPolicies, type Pod, Pods } from "@nodeyard/types";
import { describe, expect, it, onTestFinished } from "vitest";
import { createUniqueName, labForFile } from "../support/lab.ts";
import {
  addNodeObjects,
  addPolicy,
  admit,
  buildPod,
  createGovernedNamespace,
  kubectlCreate,
} from "../support/placement.ts";

const lab = await labForFile();
const [host, tenant] = await Promise.all([
  lab.addCluster("host", { kind: "api-only" }),
  lab.addCluster("tenant", { kind: "api-only" }),
]);
const { client } = host;
await host.addNamespace("team-a", { tier: "gold" });
await addNodeObjects(host, { "a-1": { pool: "a" }, "a-2": { pool: "a" }, "b-1": { pool: "b" } });
const release = await installWebhook(lab, host, {
  nodeSelector: "pool=a",
  namespaces: ["team-a"],
  namespaceAnnotation: true,
});
let webhook = await release.start();

const admitSelector = async (pod: Pod) => (await admit(host, pod)).spec?.nodeSelector;
const readStatus = (name: string) => async () => (await client.get(PlacementPolicies, { name }))?.status;

describe("policies", () => {
  it("all apply when they match, by namespace and by pod", async () => {
    await addPolicy(host, { namespaceSelector: "tier in (gold,silver)", nodeSelector: { disk: "ssd" } }, "gold");
    await addPolicy(
      host,
      { namespaces: ["team-a"], podSelector: { matchLabels: { app: "ml" } }, nodeSelector: { gpu: true } },
      "ml",
    );
    const pod = await admit(host, buildPod("team-a", {}, { labels: { app: "ml" } }));
    expect(pod.spec?.nodeSelector).toEqual({ pool: "a", disk: "ssd", gpu: "true" });
    expect(pod.metadata.annotations?.["nodeyard.dev/placement-policy"]).toBe("gold,ml,values");
    expect(await admitSelector(buildPod("team-a"))).toEqual({ pool: "a", disk: "ssd" });
  });

  it("govern the first pod of a new namespace that their selector matches", async () => {
    await addPolicy(host, { namespaceSelector: "tier=bronze", nodeSelector: "pool=b" });
    for (let n = 0; n < 20; n++) {
      const namespace = createUniqueName("fresh");
      await host.addNamespace(namespace, { tier: "bronze" });
      expect(await admitSelector(buildPod(namespace))).toEqual({ pool: "b" });
    }
  });

  it("follow an edit, and end with their deletion", async () => {
    const name = await createGovernedNamespace(host, { nodeSelector: "pool=a" });
    await client.patch(PlacementPolicies, { name }, { spec: { nodeSelector: "pool=b" } });
    await expect.poll(() => admitSelector(buildPod(name))).toEqual({ pool: "b" });
    await client.delete(PlacementPolicies, { name });
    await expect.poll(() => admitSelector(buildPod(name))).toBeUndefined();
  });

  it("in Warn mode change and deny nothing", async () => {
    const namespace = await createGovernedNamespace(host, {
      nodeSelector: "pool=a",
      tolerations: ["t"],
      allowedTolerations: [],
      mode: "Warn",
    });
    const violating = buildPod(namespace, {
      nodeName: "b-1",
      nodeSelector: { pool: "b" },
      tolerations: [{ operator: "Exists" }],
    });
    expect(await admit(host, violating)).toMatchObject({ spec: violating.spec });
    expect((await admit(host, violating)).metadata.annotations).toBeUndefined();
    expect((await kubectlCreate(host, violating)).match(/^Warning: PlacementPolicy .* would deny this/gm)).toHaveLength(
      3,
    );
    expect(await kubectlCreate(host, buildPod(namespace))).toContain(
      "once enforced, it will confine this pod to nodes with pool=a",
    );
  });
});

it("vclusterName takes a vCluster's workloads, whatever the tenant labels them, and not its control plane", async () => {
  await lab.addVCluster(host, tenant, { name: "vc", namespace: "vc-home" });
  await addPolicy(host, { namespaces: ["vc-home"], vclusterName: "vc", nodeSelector: "pool=a" });
  expect(await admitSelector(buildPod("vc-home", {}, { labels: { app: "vcluster", release: "vc" } }))).toBeUndefined();

  const labels = { "vcluster.loft.sh/managed-by": "not-me", app: "vcluster", release: "vc" };
  await tenant.client.create(Pods, buildPod("default", {}, { labels }));
  await tenant.client.create(Pods, buildPod("default", { nodeName: "b-1" }, { labels }));
  await expect
    .poll(async () => (await tenant.client.list(Events, { fieldSelector: "reason=SyncError" }))[0]?.message)
    .toContain("outside the pool");
  await expect
    .poll(() => client.list(Pods, { namespace: "vc-home" }))
    .toMatchObject([{ spec: { nodeSelector: { pool: "a" } } }]);
});

it("PodNodeSelector's annotation merges, conflicts, blocks when it is unreadable, and opts out when it is empty", async () => {
  await host.addNamespace("annotated");
  const annotate = (value: string) =>
    client.patch(
      Namespaces,
      { name: "annotated" },
      { metadata: { annotations: { "scheduler.alpha.kubernetes.io/node-selector": value } } },
    );
  const outcome = (nodeSelector?: Record<string, string>) => () =>
    admitSelector(buildPod("annotated", { nodeSelector })).catch((error) => error.message);

  await annotate("pool=b, env=test");
  await expect.poll(outcome({ disk: "ssd" })).toEqual({ pool: "b", env: "test", disk: "ssd" });
  expect(await outcome({ pool: "a" })()).toContain(
    "the node-selector annotation of namespace annotated: the pod's nodeSelector has pool=a",
  );
  await annotate("pool: b");
  await expect.poll(outcome()).toContain("it is invalid, and admits no pod until it is fixed");
  await annotate("");
  await expect.poll(outcome({ pool: "a" })).toEqual({ pool: "a" });
});

describe("a policy's status", () => {
  it("counts the pool's nodes and the pods outside it, and follows both", async () => {
    await host.addNamespace("counted");
    const [violating, finished] = await Promise.all(
      ["b-1", "b-1", "a-1"].map((nodeName) => client.create(Pods, buildPod("counted", { nodeName }))),
    );
    await client.patch(Pods, finished!.metadata, { status: { phase: "Succeeded" } }, { subresource: "status" });
    const name = await addPolicy(host, { namespaces: ["counted"], nodeSelector: "pool=a" });
    await expect
      .poll(readStatus(name))
      .toMatchObject({ phase: "Available", observedGeneration: 1, matchingNodes: 2, podsOutsidePool: 1 });
    expect(await host.kubectl(["get", "placementpolicies", name])).toMatch(
      /pool=a +2 +1 +Available .* Pods running outside it: 1/,
    );

    await client.delete(Pods, violating!.metadata);
    await expect.poll(readStatus(name)).toMatchObject({ podsOutsidePool: 0 });
    await client.patch(Nodes, { name: "a-1" }, { metadata: { labels: { pool: "c" } } });
    await expect.poll(readStatus(name)).toMatchObject({ matchingNodes: 1, podsOutsidePool: 1 });
    await expect
      .poll(async () => (await webhook.get("/metrics")).text())
      .toContain('nodeyard_placement_matching_nodes{policy="values"} 1');
  });

  it("warns when no node matches", async () => {
    const name = await createGovernedNamespace(host, { nodeSelector: "pool=typo" });
    const policy = (await client.get(PlacementPolicies, { name }))!;
    expect(policy.status).toMatchObject({
      matchingNodes: 0,
      message: expect.stringContaining("No node matches pool=typo"),
    });
    expect(findCondition(policy, "PoolHasNodes")?.status).toBe("False");
    await expect
      .poll(() => client.list(Events, { fieldSelector: `involvedObject.name=${name}` }))
      .toMatchObject([{ type: "Warning", reason: "NoMatchingNodes" }]);
  });
});

describe("a bad policy", () => {
  it.each([
    [{ namespaces: ["kube-system"], nodeSelector: "pool=a" }, "kube-system cannot be governed"],
    [{ namespaces: ["a"], nodeSelector: "pool: a" }, 'spec.nodeSelector: "pool: a" is not a selector term'],
    [{ namespaces: ["a"], nodeSelector: { os: 22.1 } }, "spec.nodeSelector.os: is a number"],
  ])("%j is refused", async (spec, message) => {
    await expect(client.create(PlacementPolicies, { metadata: { name: "bad" }, spec })).rejects.toThrow(message);
  });

  it("that came while the webhook was down is Failed, and denies the pods of its namespaces", async () => {
    await Promise.all(["broken", "beside"].map((name) => host.addNamespace(name)));
    await webhook.stop();
    const specs = {
      broken: { namespaces: ["broken"], nodeSelector: "pool: a" },
      own: { namespaces: ["nodeyard", "beside"], nodeSelector: "pool=a" },
    };
    for (const [name, spec] of Object.entries(specs)) {
      await client.create(PlacementPolicies, { metadata: { name }, spec });
      onTestFinished(() => client.delete(PlacementPolicies, { name }));
    }
    webhook = await release.start();

    await expect
      .poll(readStatus("own"))
      .toMatchObject({ phase: "Failed", message: expect.stringContaining("own namespace") });
    await expect.poll(readStatus("broken")).toMatchObject({ phase: "Failed", reason: "Invalid" });
    await expect.poll(() => admitSelector(buildPod("beside"))).toEqual({ pool: "a" });
    await expect(admit(host, buildPod("broken"))).rejects.toThrow('PlacementPolicy "broken": it is invalid');
  });
});
