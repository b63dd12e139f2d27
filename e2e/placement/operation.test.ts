import { ENFORCER_OPT_OUT, installWebhook, runEnforcer } from "@nodeyard/lab";
import {
  MutatingWebhookConfigurations,
  PlacementPolicies,
  Pods,
  ValidatingWebhookConfigurations,
} from "@nodeyard/types";
import { describe, expect, it, onTestFinished } from "vitest";
import { labForFile } from "../support/lab.ts";
import {
  addNodeObjects,
  addPolicy,
  admit,
  buildPod,
  buildReview,
  createGovernedNamespace,
  fetchIssuedCa,
  post,
  WITHOUT_KUBELETS,
} from "../support/placement.ts";

const lab = await labForFile();
const host = await lab.addCluster("host", WITHOUT_KUBELETS);
const { client } = host;
const labelled = { tier: "gold" };
await Promise.all([
  ...["team-a", "team-b", "free", "vc-home", "kube-system"].map((name) => host.addNamespace(name)),
  ...["gold", "nodeyard"].map((name) => host.addNamespace(name, labelled)),
]);
await host.kubectl(["label", "namespace", "kube-system", "tier=gold"]);
await addNodeObjects(host, { "a-1": { pool: "a" } });
const values = { nodeSelector: "pool=a", namespaces: ["team-a"] };
const release = await installWebhook(lab, host, values);
let webhook = await release.start();

const outcome = (namespace: string, labels?: Record<string, string>) =>
  admit(host, buildPod(namespace, {}, { labels })).then(
    ({ spec }) => spec?.nodeSelector?.pool ?? "untouched",
    (error) => (error.message.includes("failed calling webhook") ? "blocked" : error.message),
  );
const configurations = () =>
  Promise.all(
    [MutatingWebhookConfigurations, ValidatingWebhookConfigurations].map((resource) => client.list(resource)),
  );

describe("a review", () => {
  const send = async (path: string, body: string) => post(webhook, await fetchIssuedCa(host), path, body);

  it("that is oversized gets 413, and a large pod passes", async () => {
    const sized = (bytes: number) => buildReview(buildPod("team-a", { hostname: "x".repeat(bytes) }));
    expect((await send("/mutate", sized(8_000_000))).status).toBe(413);
    expect(JSON.parse((await send("/mutate", sized(3_000_000))).text).response).toMatchObject({
      uid: "1",
      allowed: true,
    });
  });

  it("is answered when the API server makes it six times the size of the pod", async () => {
    const containers = [{ name: "app", image: "app", args: ["<".repeat(2_500_000)] }];
    expect((await admit(host, buildPod("team-a", { containers }))).spec?.nodeSelector).toEqual({ pool: "a" });
  });

  it("is made for a pod with more rules than the API server can compare", async () => {
    const nodeSelector = Object.fromEntries(Array.from({ length: 30_000 }, (_, index) => [`key-${index}`, ""]));
    const namespace = await createGovernedNamespace(host, { nodeSelector: "pool=a,zone=b,rack=c,disk=d" });
    expect((await admit(host, buildPod(namespace, { nodeSelector }))).spec?.nodeSelector?.pool).toBe("a");
  });

  it("of an update is denied a toleration for a device of which the pod has none", async () => {
    const namespace = await createGovernedNamespace(host, { allowedTolerations: [] });
    const containers = [{ name: "app", image: "app", resources: { limits: { "example.org/fpga": "0" } } }];
    const { metadata, spec } = await client.create(Pods, buildPod(namespace, { containers }));
    const tolerations = [...spec!.tolerations!, { key: "example.org/fpga", operator: "Exists", effect: "NoSchedule" }];
    await expect(client.patch(Pods, metadata, { spec: { tolerations } })).rejects.toThrow("example.org/fpga is zero");
  });

  it("that is malformed gets 400, and is not quoted in the reply or the log", async () => {
    const { status, text } = await send("/mutate", '{"request": s3cret}');
    expect(status).toBe(400);
    expect(text + webhook.log()).not.toContain("s3cret");
  });

  it.each(["kube-system", "nodeyard"])("for %s is answered without a patch, whoever sends it", async (namespace) => {
    await addPolicy(host, { namespaceSelector: {}, nodeSelector: "pool=a" });
    expect(JSON.parse((await send("/mutate", buildReview(buildPod(namespace)))).text).response).toEqual({
      uid: "1",
      allowed: true,
    });
    expect(await outcome("free")).toBe("a");
  });
});

describe("the release", { sequential: true }, () => {
  it("blocks only new governed pods while the webhook is down", async () => {
    await addPolicy(host, { namespaceSelector: labelled, nodeSelector: "pool=a" });
    await addPolicy(host, { namespaces: ["vc-home"], vclusterName: "vc", nodeSelector: "pool=a" });
    const gated = await client.create(
      Pods,
      buildPod("team-a", { schedulingGates: [{ name: "wait" }] }, { finalizers: ["example.org/hold"] }),
    );
    await webhook.stop();

    const namespaces = ["team-a", "gold", "free", "nodeyard", "kube-system", "vc-home"];
    const outcomes = await Promise.all([
      ...namespaces.map((name) => outcome(name)),
      outcome("vc-home", { "vcluster.loft.sh/managed-by": "vc" }),
    ]);
    expect(outcomes).toEqual(["blocked", "blocked", "untouched", "untouched", "untouched", "untouched", "blocked"]);
    await client.patch(Pods, gated.metadata, { metadata: { finalizers: null }, spec: { schedulingGates: null } });
    await expect.poll(async () => (await client.get(Pods, gated.metadata))?.spec?.nodeName).toBe("a-1");
    webhook = await release.start();
  });

  it("stops being called for a namespace when its policy goes", async () => {
    const names = async () =>
      (await configurations()).flat().flatMap(({ webhooks = [] }) => webhooks.map(({ name }) => name));
    await expect.poll(async () => (await names()).filter((name) => name.startsWith("scope-"))).toEqual([]);
    expect(await names()).toHaveLength(5);
  });

  it("gets back an entry that someone removed", async () => {
    await addPolicy(host, { namespaces: ["team-b"], nodeSelector: "pool=b" });
    const before = (await client.get(MutatingWebhookConfigurations, { name: release.configuration }))!;
    await client.update(MutatingWebhookConfigurations, {
      ...before,
      webhooks: before.webhooks!.filter(({ name }) => !name.startsWith("scope-")),
    });
    await expect
      .poll(() => client.get(MutatingWebhookConfigurations, before.metadata))
      .toMatchObject({ webhooks: before.webhooks });
    await expect.poll(() => outcome("team-b")).toBe("b");
  });

  it("upgrades with Helm, and keeps the CA bundle and the policies' entries", async () => {
    await addPolicy(host, { namespaces: ["team-b"], nodeSelector: "pool=b" });
    await release.upgrade({ ...values, namespaces: ["team-a", "free"] });
    expect([await outcome("team-a"), await outcome("team-b")]).toEqual(["a", "b"]);
    await webhook.stop();
    webhook = await release.start();
    await expect.poll(() => outcome("free")).toBe("a");
  });

  it("is left alone by AKS's enforcer, and without its opt-out stops fighting and says what is not governed", async () => {
    const stop = new AbortController();
    const enforcer = runEnforcer(client, lab.log, stop.signal);
    onTestFinished(() => (stop.abort(), enforcer));
    const annotate = (value: string | null) =>
      Promise.all(
        [MutatingWebhookConfigurations, ValidatingWebhookConfigurations].map((resource) =>
          client.patch(
            resource,
            { name: release.configuration },
            { metadata: { annotations: { [ENFORCER_OPT_OUT]: value } } },
          ),
        ),
      );
    await host.addNamespace("flagged", { "control-plane": "true" });
    await addPolicy(host, { namespaces: ["flagged"], nodeSelector: "pool=b" });
    expect(await outcome("flagged")).toBe("b");
    expect(JSON.stringify(await configurations())).not.toContain("azure.com");

    const reasons = async () => (await client.list(PlacementPolicies)).map(({ status }) => status?.reason);
    // The webhook reports only once it has stopped restoring the selectors.
    await annotate(null);
    await expect.poll(reasons).toEqual(["SelectorRewritten"]);
    await expect.poll(() => webhook.log()).toContain('"namespaces":["flagged"]');
    await expect.poll(() => outcome("flagged")).toBe("untouched");
    expect(await outcome("team-a")).toBe("a");
    // An entry still goes with its policy, although the enforcer has written to it.
    const passing = await addPolicy(host, { namespaceSelector: { passing: "yes" }, nodeSelector: "pool=b" });
    const entries = async () => JSON.stringify(await configurations());
    await expect.poll(entries).toMatch(/"passing"[^{]*\{[^{]*\{"key":"control-plane"/);
    await client.delete(PlacementPolicies, { name: passing });
    await expect.poll(entries).not.toContain('"passing"');

    await annotate("true");
    await expect.poll(() => outcome("flagged")).toBe("b");
    await expect.poll(reasons).toEqual(["NoMatchingNodes"]);
  });

  it("refuses values that name its own namespace, before anything changes", async () => {
    await expect(release.upgrade({ ...values, namespaces: ["nodeyard"] })).rejects.toThrow(
      "the webhook's own namespace",
    );
    expect(await outcome("team-a")).toBe("a");
  });

  it("uninstalls without blocking a pod, and a webhook that is still running creates no configuration", async () => {
    await webhook.stop();
    webhook = await release.start({ kubeconfig: host.kubeconfig });
    await release.uninstall();
    await client.create(PlacementPolicies, {
      metadata: { name: "after" },
      spec: { namespaces: ["team-b"], nodeSelector: "pool=a" },
    });
    const status = async () => (await client.get(PlacementPolicies, { name: "after" }))?.status?.message;
    await expect.poll(status).toContain("webhook configurations are absent");

    expect(await configurations()).toEqual([[], []]);
    await expect.poll(() => outcome("team-a")).toBe("untouched");
    expect((await post(webhook, await fetchIssuedCa(host), "/mutate", buildReview(buildPod("team-b")))).text).toContain(
      "JSONPatch",
    );
  });
});
