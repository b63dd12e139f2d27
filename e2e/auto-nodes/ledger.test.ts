// A launch that the host refuses or cuts off, and a ledger that is refused or restored.
import { configSchema } from "@nodeyard/config/karpenter-shim";
import { AutoNodesEnvironment, SMALL } from "@nodeyard/lab";
import { clusterScoped, ConfigMaps, MachineClaims, NodeClaims, NodeProviders, Secrets } from "@nodeyard/types";
import { expect, it } from "vitest";
import { openLedger } from "../../packages/karpenter-shim/src/ledger/ledger.ts";
import { resolveSettings } from "../../packages/karpenter-shim/src/settings.ts";
import { refuseWrites } from "../support/admission-policy.ts";
import { getNames, poolsConfig, readAllEvents, small } from "../support/auto-nodes.ts";
import { labForFile } from "../support/lab.ts";

const lab = await labForFile();
const env = await AutoNodesEnvironment.start(lab);
const { host, tenant, cloud } = env;
const ref = { namespace: "team", name: "karpenter-shim-team-ledger" };
const types = ["first", "second", "third"].map((name, cost) => ({ name, cost: cost + 1, resources: SMALL }));
await Promise.all([env.applyProvider("plain", [small]), env.applyProvider("retried", types)]);
const ssh = { privateKeySecretRef: { name: "login" }, nodeTypes: [{ ...small, hosts: [] }] };
const rack = await host.client.create(NodeProviders, { metadata: { name: "rack" }, spec: { ssh } });
await host.client.update(NodeProviders, { ...rack, status: { nodeTypes: [small] } }, { subresource: "status" });
const plain = { provider: "plain" };
const pools = { refused: plain, limited: { ...plain, limits: { nodes: 1 } }, retried: {}, rack: {} };
await env.startShim(poolsConfig(pools, { join: { cloudInit: { packages: ["nfs-common"] } } }));

const entries = async () => Object.keys((await host.client.get(ConfigMaps, ref))?.data ?? {}).sort();

it("refuses a pool that is joined over SSH while join.cloudInit is set", async () => {
  await expect
    .poll(() => env.getClassStatus("rack"))
    .toMatchObject({
      phase: "Failed",
      reason: "CloudInitUnsupported",
      message: expect.stringContaining("join.cloudInit"),
    });
});

it("names a refused ledger in the pool's status and an event, and recovers by itself", async () => {
  const allow = await refuseWrites(host.client, ConfigMaps, `object.metadata.name == '${ref.name}'`, { metadata: ref });
  await env.deploy("refused");
  await expect.poll(() => env.getClassStatus("refused")).toMatchObject({ phase: "Failed", reason: "LedgerRefused" });
  await expect
    .poll(async () => (await env.listEventMessages("refused", "LedgerRefused")).join())
    .toContain("admission policies");
  await expect.poll(() => env.shim!.log()).toContain("not on this host");
  expect(await readAllEvents(env)).not.toMatch(/team-ledger|host-policy|not on this host/);
  await allow();
  await expect.poll(() => env.listPodNodes("refused")).toHaveLength(1);
});

it("tries the next type when Create is retried after a refusal", async () => {
  cloud.behaviours.set("retried", ({ spec }) => ({ refuses: spec.typeRef === "first" }));
  const spec = { providerRef: "retried", typeRef: "second", tenant: "x", pool: "x", joinSecretRef: { name: "x" } };
  const example = { metadata: { namespace: "team", name: "example" }, spec };
  // A webhook that fails gives no definite refusal, so Karpenter calls Create again. This one speaks no TLS.
  const url = (await lab.serveHttp(() => Promise.resolve({ status: 500, body: "" }))).replace("http:", "https:");
  const Webhooks = clusterScoped("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration");
  const webhook = {
    name: "broken.example.org",
    clientConfig: { url },
    rules: [{ apiGroups: ["*"], apiVersions: ["*"], operations: ["CREATE"], resources: ["machineclaims"] }],
    matchConditions: [{ name: "second", expression: "object.spec.typeRef == 'second'" }],
    sideEffects: "None",
    admissionReviewVersions: ["v1"],
  };
  const { metadata } = await host.client.create(Webhooks, { metadata: { name: "broken" }, webhooks: [webhook] });
  await expect.poll(() => host.client.create(MachineClaims, example, { dryRun: true }).catch(String)).toMatch(/500/);
  await env.deploy("retried");
  await expect.poll(() => env.shim!.log()).toContain("broken.example.org");
  await host.client.delete(Webhooks, metadata);
  await expect.poll(() => env.listPodNodes("retried")).toHaveLength(1);
  expect(env.listRequestedClaims("retried").map((claim) => claim.spec.typeRef)).toEqual(["first", "second"]);
  await expect.poll(() => env.listClaims("retried")).toHaveLength(1);
});

it("puts entries back into a restored ledger at once, and gives a token and a Secret their owners", async () => {
  const { data } = (await host.client.get(ConfigMaps, ref))!;
  cloud.behaviours.set("plain", () => ({ staysOff: true }));
  await env.deploy("limited");
  await expect.poll(() => env.listRequestedClaims("limited")).toHaveLength(1);
  const { name, uid } = env.listRequestedClaims("limited")[0]!.metadata;
  await expect
    .poll(() => host.client.get(Secrets, { namespace: "team", name }))
    .toMatchObject({ metadata: { ownerReferences: [{ uid }] } });
  expect(await tenant.client.list(Secrets, { labelSelector: `nodeyard.dev/claim=${name}` })).toMatchObject([
    { metadata: { ownerReferences: [{ kind: NodeClaims.kind }] } },
  ]);

  await host.client.update(ConfigMaps, { metadata: ref, data });
  await expect.poll(entries, { timeout: 15_000 }).toEqual(getNames(await host.client.list(MachineClaims)));
});

it("holds a pool's limit in the very first reservation after the ledger was deleted", async () => {
  await env.shim!.stop();
  await host.client.delete(ConfigMaps, ref);
  const ledger = openLedger(host.client, resolveSettings(configSchema.parse({}), "team"));
  expect(await ledger.reserve("one-more", { account: "limited", resources: { nodes: 1 } }, { nodes: 1 })).toBe("nodes");
});
