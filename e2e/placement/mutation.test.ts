import { installWebhook } from "@nodeyard/lab";
import { findCondition, namespaced, type Pod, Pods } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { labForFile } from "../support/lab.ts";
import {
  addLaterWebhook,
  addNodeObjects,
  admit,
  buildPod,
  countCalls,
  createGovernedNamespace,
  kubectlCreate,
  WITHOUT_KUBELETS,
} from "../support/placement.ts";

const lab = await labForFile();
const host = await lab.addCluster("host", WITHOUT_KUBELETS);
await Promise.all(["team-a", "free"].map((name) => host.addNamespace(name)));
await addNodeObjects(host, { "a-1": { pool: "a" }, "a-2": { pool: "a" }, "b-1": { pool: "b" } });
const release = await installWebhook(lab, host, {
  nodeSelector: "pool=a",
  tolerations: ["team=a:NoSchedule"],
  namespaces: ["team-a"],
});
const webhook = await release.start();

const terms = (pod: Pod) =>
  pod.spec?.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
const TEAM = { key: "team", operator: "Equal", value: "a", effect: "NoSchedule" };

describe("a governed pod", () => {
  it("gets the selector, the tolerations and the annotations, and is otherwise as it would be without the webhook", async () => {
    const spec = { nodeSelector: { disk: "ssd" }, tolerations: [{ key: "own", operator: "Exists" }], hostname: "h" };
    const metadata = { name: "same", labels: { "a/b": "c" }, annotations: { "example.org/note": "é\n" } };
    const [confined, free] = await Promise.all([
      admit(host, buildPod("team-a", spec, metadata)),
      admit(host, buildPod("free", spec, metadata)),
    ]);

    expect(confined.spec).toEqual({
      ...free.spec,
      nodeSelector: { disk: "ssd", pool: "a" },
      tolerations: [...free.spec!.tolerations!, TEAM],
    });
    expect(confined.metadata.labels).toEqual(metadata.labels);
    expect(confined.metadata.annotations).toEqual({
      ...metadata.annotations,
      "nodeyard.dev/placement-policy": "values",
      "nodeyard.dev/placement": "pool=a; 4 tolerations",
    });
  });

  it("is scheduled in the pool", async () => {
    const pods = await Promise.all(Array.from({ length: 6 }, () => host.client.create(Pods, buildPod("team-a"))));
    const nodes = async () =>
      [...new Set((await host.client.list(Pods, { namespace: "team-a" })).map(({ spec }) => spec?.nodeName))].sort();
    await expect.poll(nodes).toEqual(["a-1", "a-2"]);
    for (const { metadata } of pods) await host.client.delete(Pods, metadata);
  });

  it("takes one call, also with affinity and restricted tolerations", async () => {
    const namespace = await createGovernedNamespace(host, {
      nodeSelector: "pool in (a,c),!spot,os=linux,blank=",
      allowedTolerations: ["own"],
    });
    const counts = () => Promise.all([countCalls(webhook, "mutate"), countCalls(webhook, "validate")]);
    const [mutations, validations] = await counts();
    await admit(host, buildPod("team-a"));
    await admit(host, buildPod(namespace, { tolerations: [{ key: "own" }] }));
    await admit(host, buildPod("free"));
    expect(await counts()).toEqual([mutations + 2, validations]);
  });

  it("is confined again when the API server calls again after another webhook", async () => {
    const namespace = await createGovernedNamespace(host, { nodeSelector: "pool=a,!spot", tolerations: [TEAM] });
    await addLaterWebhook(host, namespace, (pod) => (pod.spec!.nodeSelector = { disk: "ssd" }), { isReinvoked: false });
    const pod = await admit(host, buildPod(namespace));
    expect(pod.spec?.nodeSelector).toEqual({ disk: "ssd", pool: "a" });
    expect([
      terms(pod)?.[0]?.matchExpressions,
      pod.spec?.tolerations?.filter(({ key }) => key === "team"),
    ]).toMatchObject([{ length: 1 }, { length: 1 }]);
  });
});

describe("a conflicting selector", () => {
  it("is denied, with the policy, the cause and the fix", async () => {
    await expect(admit(host, buildPod("team-a", { nodeSelector: { pool: "b" } }))).rejects.toThrow(
      "the policy in placement-webhook's values: the pod's nodeSelector has pool=b, but its pool is pool=a. Remove pool=b from the pod.",
    );
  });

  it("is replaced under Override, with a warning", async () => {
    const pod = buildPod(
      await createGovernedNamespace(host, { nodeSelector: "pool=a,!spot", onConflict: "Override" }),
      {
        nodeSelector: { pool: "b", spot: "yes", disk: "ssd" },
      },
    );
    expect((await admit(host, pod)).spec?.nodeSelector).toEqual({ pool: "a", disk: "ssd" });
    expect(await kubectlCreate(host, pod)).toMatch(
      /Warning: PlacementPolicy .* has pool=b, .* That entry was replaced/,
    );
  });
});

describe("a DaemonSet", () => {
  const DaemonSets = namespaced("apps/v1", "DaemonSet");
  const daemonSet = (namespace: string, nodeSelector?: object) => {
    const template = { metadata: { labels: { app: "agent" } }, spec: { ...buildPod(namespace).spec, nodeSelector } };
    return { metadata: { namespace, name: "agent" }, spec: { selector: { matchLabels: { app: "agent" } }, template } };
  };
  const listPlacements = (namespace: string) => async () =>
    (await host.client.list(Pods, { namespace }))
      .map((pod) => pod.spec?.nodeName ?? findCondition(pod, "PodScheduled")?.reason)
      .sort();

  it("runs on the pool's nodes alone, with the tolerations that its controller adds", async () => {
    const namespace = await createGovernedNamespace(host, { nodeSelector: "pool=a", allowedTolerations: [] });
    const { metadata } = await host.client.create(DaemonSets, daemonSet(namespace));
    await expect.poll(listPlacements(namespace)).toEqual(["a-1", "a-2"]);
    await expect
      .poll(() => host.client.get(DaemonSets, metadata))
      .toMatchObject({ status: { desiredNumberScheduled: 2 } });
    // Writing the user's own manifest again must not start a rollout.
    expect((await host.client.update(DaemonSets, daemonSet(namespace))).metadata.generation).toBe(1);
  });

  it("that selects other nodes is denied itself, so that the user sees why", async () => {
    await expect(host.client.create(DaemonSets, daemonSet("team-a", { pool: "b" }))).rejects.toThrow("Remove pool=b");
  });

  it("from before the policy is not restarted, and its new pods for other nodes stay Pending", async () => {
    await host.addNamespace("older");
    const { metadata } = await host.client.create(DaemonSets, daemonSet("older"));
    await expect.poll(listPlacements("older")).toEqual(["a-1", "a-2", "b-1"]);
    await createGovernedNamespace(host, { namespaces: ["older"], nodeSelector: "pool=a" });
    expect(
      (await host.client.patch(DaemonSets, metadata, { metadata: { labels: { a: "b" } } })).metadata.generation,
    ).toBe(1);
    for (const pod of await host.client.list(Pods, { namespace: "older" }))
      await host.client.delete(Pods, pod.metadata);
    await expect.poll(listPlacements("older")).toEqual(["Unschedulable", "a-1", "a-2"]);
  });
});
