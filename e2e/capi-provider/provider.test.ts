// capi-provider with its chart's RBAC rules, against Cluster API's real core controller.
import { readFileSync } from "node:fs";
import { type Cluster, LabMachines, storeKubeconfig, until } from "@nodeyard/lab";
import { CONFORMANCE, type Subject } from "@nodeyard/provider/conformance";
import {
  CapiClusters,
  CapiMachines,
  findCondition,
  NodeProviders,
  Nodes,
  Pods,
  readSecretText,
  Secrets,
} from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { CapiBackEnd } from "../../packages/capi-provider/src/back-end.ts";
import { predictOffers } from "../../packages/cli/src/plan/offers.ts";
import { createUniqueName, labForFile } from "../support/lab.ts";
import { type ClaimOptions, createProviderFixture, failAfterCalls, installProvider } from "../support/provider.ts";
import { buildSpec, buildTemplate, setUpManagement, SMALL_TYPE } from "./management.ts";

const lab = await labForFile();
const [host, plain] = await Promise.all(["host", "plain"].map((name) => lab.addCluster(name, { kind: "api-only" })));
const { client } = host!;
const machineNamespaces = ["capi", "empty", "tenants", "paused", "made"];
const [{ core, infrastructure, addCluster, listTraces }] = await Promise.all([
  setUpManagement(lab, host!),
  ...[...machineNamespaces, "ungranted"].map((name) => host!.addNamespace(name)),
]);
const options = await installProvider(host!, "capi-provider", { machineNamespaces }, ["claims", "other"]);
let service = await lab.startService("capi-provider", options);
const fixture = createProviderFixture(host!);
const dependencies = { namespace: "nodeyard", log: lab.log, signal: lab.closed };
const PASSWORD = "pa55word-of-the-image";
const TOKEN = "k3s-t0ken-of-the-join";

const pointAt = (name: string, { kubeconfig }: Cluster) =>
  storeKubeconfig(host!, name, readFileSync(kubeconfig, "utf8"));

async function offer(fields?: object, namespace?: string) {
  const name = createUniqueName("capi");
  await fixture.offer(name, buildSpec(fields, namespace));
  return name;
}

async function startMachine(provider: string, claimOptions?: ClaimOptions, type = "small") {
  const claim = await fixture.claim(provider, type, claimOptions);
  await until(`${claim.name} to run`, async () => (await claim.status())?.reason === "Running");
  const ref = { namespace: (await claim.status())!.location!.namespace, name: claim.name };
  return { ...claim, ref, key: `${ref.namespace}/${ref.name}` };
}

async function release(claim: Awaited<ReturnType<typeof fixture.claim>>) {
  await claim.release();
  await until(`${claim.name} to go`, async () => !(await claim.read()));
  return listTraces(claim);
}

// Two cases build a dozen machines in turn, and Cluster API takes seconds for each.
describe.concurrent("the back end", { timeout: 240_000 }, () => {
  const subject: Subject = {
    provider: { metadata: { name: "conformance" }, spec: buildSpec() },
    typeName: "small",
    open: async (calls = Infinity) => new CapiBackEnd({ ...dependencies, host: failAfterCalls(client, calls) }, 60_000),
    traces: ({ claim }) => listTraces(claim.metadata),
    remove: ({ claim }) => client.delete(CapiMachines, { namespace: "capi", name: claim.metadata.name }),
  };

  it.for(CONFORMANCE.map((each) => [each.name, each] as const))("%s", async ([, each], { expect }) => {
    await expect(each.run(subject)).resolves.toBeUndefined();
  });
});

describe.concurrent("a NodeProvider says what is missing:", () => {
  const remote = (name: string) => ({ clusterRef: { namespace: "capi", kubeconfigSecretRef: { name } } });

  it.for<[string, object, string, string]>([
    ["RBAC", { clusterRef: { namespace: "ungranted" } }, "Forbidden", "Add the namespace to machineNamespaces"],
    ["a Cluster", { clusterRef: { namespace: "empty" } }, "ClusterNotFound", "empty has no Cluster"],
    ["a kubeconfig", { clusterRef: { namespace: "capi", cluster: "far" } }, "InvalidTemplate", "names far"],
    ["its Secret", remote("absent"), "CredentialsMissing", "nodeyard/absent does not exist"],
    ["Cluster API", remote("plain"), "ClusterAPINotInstalled", "Install Cluster API"],
  ])("%s", async ([what, fields, reason, message], { expect }) => {
    if (what === "Cluster API") await pointAt("plain", plain!);
    const name = await offer(fields);
    const failure = { phase: "Failed", reason, message: expect.stringContaining(message) };
    await expect.poll(() => fixture.getStatus(name)).toMatchObject(failure);
    await expect.poll((await fixture.claim(name, "small")).status).toMatchObject(failure);
  });

  it.for<[string, object, string, string]>([
    ["a known field", buildTemplate({ cpus: 2 }), "InvalidTemplate", 'unknown field "spec.cpus"'],
    ["a valid value", buildTemplate({ memory: PASSWORD }), "InvalidTemplate", 'memory: Invalid value: "[redacted]"'],
    ["its provider", { ...buildTemplate(), kind: "MoonMachineTemplate" }, "InfrastructureNotInstalled", "MoonMachine"],
    [
      "RBAC for a kind",
      { ...buildTemplate(), apiVersion: "apps/v1", kind: "DeploymentTemplate" },
      "Forbidden",
      "infrastructureResources",
    ],
  ])("%s, for that type alone", async ([, infrastructureMachineTemplate, reason, message], { expect }) => {
    const name = await offer({
      nodeTypes: [SMALL_TYPE, { ...SMALL_TYPE, name: "bad", infrastructureMachineTemplate }],
    });
    const refusal = { available: 0, reason, message: expect.stringContaining(message) };
    await expect.poll(() => fixture.getNodeType(name, "bad")).toMatchObject(refusal);
    expect(await fixture.getNodeType(name, "bad")).not.toHaveProperty("templateHash");
    expect(await fixture.getNodeType(name, "small")).not.toHaveProperty("available");
  });

  it("a bootstrap template is refused by name", async ({ expect }) => {
    await expect(offer({ bootstrapConfigTemplate: {} })).rejects.toThrow(
      /bootstrapConfigTemplate is not supp.*cloudInit/,
    );
  });
});

describe.concurrent("a machine", () => {
  it("is a clone of its type's template, in its zone, with the join data", async ({ expect }) => {
    const template = { metadata: { labels: { rack: "a" } }, spec: { image: "${zone}" } };
    const merged = { mergeInfrastructureMachineTemplate: { spec: { template } }, properties: { zone: "east,west" } };
    const name = await offer({ nodeTypes: [{ ...SMALL_TYPE, ...merged, capacityType: "spot" }] });
    const machine = await startMachine(name, { properties: { zone: "west", image: "other", cpu: "64" } });
    const [predicted] = predictOffers((await client.get(NodeProviders, { name }))!);
    expect(await fixture.getNodeType(name, "small")).toMatchObject({
      capacityType: "spot",
      templateHash: predicted!.offer.templateHash,
    });

    const { metadata, spec } = (await client.get(LabMachines, machine.ref))!;
    expect(spec).toEqual({ cpu: 2, memory: "2Gi", image: "${zone}", providerID: (await machine.status())!.providerID });
    expect(metadata.labels).toMatchObject({ rack: "a", "cluster.x-k8s.io/cluster-name": "nodes" });
    const owner = (await client.get(CapiMachines, machine.ref))!;
    expect(owner.spec.failureDomain).toBe("west");
    const secret = (await client.get(Secrets, { namespace: "capi", name: owner.spec.bootstrap.dataSecretName! }))!;
    expect([readSecretText(secret, "format"), readSecretText(secret, "value")]).toEqual([
      "cloud-config",
      expect.stringMatching(/^#cloud-config/),
    ]);
    expect(await release(machine)).toEqual([]);
  });

  it("goes into its tenant's own Cluster, and into no other tenant's", async ({ expect }) => {
    await addCluster("tenants", "theirs", { "nodeyard.dev/claim-namespace": "other" });
    const name = await offer({}, "tenants");
    const machine = await startMachine(name, { namespace: "other" });
    expect((await client.get(CapiMachines, machine.ref))?.spec.clusterName).toBe("theirs");
    const stranger = await fixture.claim(name, "small");
    await expect.poll(stranger.status).toMatchObject({ phase: "Failed", reason: "ClusterNotFound" });
    expect(JSON.stringify(await stranger.read())).not.toContain("theirs");
  });

  it("in a Cluster with a control plane, where Cluster API would drain, goes with no drain", async ({ expect }) => {
    await addCluster("made", "made", { "nodeyard.dev/claim-namespace": "claims" }, plain);
    const infrastructureRef = { apiGroup: "infrastructure.cluster.x-k8s.io", kind: "LabMachine", name: "server" };
    await client.create(CapiMachines, {
      metadata: { namespace: "made", name: "server", labels: { "cluster.x-k8s.io/control-plane": "" } },
      spec: { clusterName: "made", bootstrap: { dataSecretName: "server" }, infrastructureRef },
    });
    const machine = await startMachine(await offer({}, "made"));
    const { name } = machine;
    await plain!.client.create(Nodes, {
      metadata: { name },
      spec: { providerID: (await machine.status())!.providerID },
    });
    const spec = { nodeName: name, containers: [{ name: "app", image: "app" }] };
    const pod = await plain!.client.create(Pods, { metadata: { namespace: "default", name }, spec });
    await expect.poll(async () => (await client.get(CapiMachines, machine.ref))?.status?.phase).toBe("Running");

    expect(await release(machine)).toEqual([]);
    // It deletes a Node exactly where it would drain it.
    expect(await plain!.client.get(Nodes, { name })).toBeUndefined();
    expect((await plain!.client.get(Pods, pod.metadata))?.metadata).not.toHaveProperty("deletionTimestamp");
  });

  it("that fails says why, without the template's values or the join's secrets", async ({ expect }) => {
    const name = await offer({ infrastructureMachineTemplate: buildTemplate({ image: `broken:${PASSWORD}` }) });
    const claim = await fixture.claim(name, "small", { join: { userdata: `#cloud-config\ntoken: ${TOKEN}` } });
    const message = expect.stringContaining("InstanceStateError: no host takes [redacted] with #cloud-config");
    await expect.poll(claim.status).toMatchObject({ phase: "Failed", reason: "ProvisionFailed", message });
    expect(JSON.stringify(await claim.read()) + service.log()).not.toMatch(new RegExp(`${PASSWORD}|${TOKEN}`));
    expect(await release(claim)).toEqual([]);
  });

  it.for([
    ["InstanceDeleted", { phase: "Failed", reason: "MachineLost" }],
    ["InstanceStopped", { phase: "Pending", reason: "Stopped", power: "Off" }],
  ] as const)("is reported at once when its provider says %s", async ([reason, status], { expect }) => {
    const machine = await startMachine(await offer());
    await infrastructure.loseServer(machine.key, reason);
    // Sooner than the poll of every minute.
    await expect.poll(machine.status, { timeout: 45_000 }).toMatchObject(status);
    expect(await release(machine)).toEqual([]);
  });

  it("that is deleted in a paused Cluster is evacuated, and stays until its server has gone", async ({ expect }) => {
    await addCluster("paused", "nodes");
    const machine = await startMachine(await offer({}, "paused"));
    const pause = (paused: boolean) =>
      client.patch(CapiClusters, { ...machine.ref, name: "nodes" }, { spec: { paused } });
    await pause(true);
    await expect
      .poll(async () => findCondition((await client.get(CapiMachines, machine.ref))!, "Paused")?.status)
      .toBe("True");
    await client.delete(CapiMachines, machine.ref);
    await expect.poll(async () => findCondition((await machine.read())!, "Evacuating")?.status).toBe("True");
    await machine.release();
    await expect.poll(machine.status).toMatchObject({ reason: "Destroying" });
    expect(await listTraces(machine)).toContain("server");
    await pause(false);
    expect(await release(machine)).toEqual([]);
  });

  it("in another cluster is not taken for gone while its kubeconfig leads elsewhere", async ({ expect }) => {
    await pointAt("moving", host!);
    const clusterRef = { cluster: "far", namespace: "capi", kubeconfigSecretRef: { name: "moving" } };
    const machine = await startMachine(await offer({ clusterRef }));
    const built = { claim: (await machine.read())!, location: (await machine.status())!.location! };
    await pointAt("moving", plain!);
    const backEnd = new CapiBackEnd({ ...dependencies, host: client }, 60_000);
    await expect(backEnd.observe(built)).rejects.toThrow("another cluster");
    await expect(backEnd.destroy(built)).rejects.toThrow("another cluster");
    await pointAt("moving", host!);
    expect(await release(machine)).toEqual([]);
  });

  it("is not taken for gone without its CRD or without access, and is found without its claim", async ({ expect }) => {
    const name = await offer();
    const machine = await startMachine(name);
    const built = { claim: (await machine.read())!, location: (await machine.status())!.location! };
    const backEnd = new CapiBackEnd({ ...dependencies, host: client }, 60_000);
    const unserved = { ...built, location: { ...built.location, name: "absent", kind: "MoonMachine" } };
    await expect(backEnd.observe(unserved)).rejects.toThrow("is not served");
    await expect(backEnd.destroy(unserved)).rejects.toThrow("is not served");
    const { client: limited } = await lab.adopt(options.kubeconfig!);
    const forbidden = { ...built, location: { ...built.location, namespace: "ungranted" } };
    await expect(new CapiBackEnd({ ...dependencies, host: limited }, 60_000).destroy(forbidden)).rejects.toThrow("403");
    await expect(limited.get(Secrets, { namespace: "capi", name: "credentials" })).rejects.toThrow("403");

    const known = { hasMachine: () => false, hasClaim: () => false };
    const found = await backEnd.list((await client.get(NodeProviders, { name }))!, known);
    expect(found).toMatchObject([{ claim: { metadata: { uid: machine.uid }, spec: { typeRef: "small" } } }]);
    expect(found[0]?.location).toEqual(built.location);
  });
});

it("a provider that was killed carries on, and times out only the machine that was never provisioned", async () => {
  const slowType = { ...SMALL_TYPE, name: "slow", infrastructureMachineTemplate: buildTemplate({ image: "slow" }) };
  const name = await offer({ nodeTypes: [SMALL_TYPE, slowType] });
  const [staying, going, slow] = await Promise.all([
    startMachine(name),
    startMachine(name),
    fixture.claim(name, "slow"),
  ]);
  await expect.poll(slow.status).toMatchObject({ message: expect.stringContaining("InstanceNotReady") });
  await service.stop("SIGKILL");
  await going.release();

  service = await lab.startService("capi-provider", { ...options, config: { provisionTimeout: "1s" } });
  const message = expect.stringMatching(/provisionTimeout of 1s.*InstanceNotReady/);
  await expect.poll(slow.status).toMatchObject({ phase: "Failed", reason: "ProvisionTimeout", message });
  expect(await Promise.all([release(going), release(slow)])).toEqual([[], []]);
  expect(await staying.status()).toMatchObject({ phase: "Available" });
  expect(await listTraces(staying)).toEqual(["Machine", "LabMachine", "Secret", "server"]);
});

it("without Cluster API's controller, no machine is built and none is lost", async () => {
  await service.stop();
  await lab.startService("capi-provider", options);
  const machine = await startMachine(await offer());
  await core.stop();
  const name = await offer({ infrastructureMachineTemplate: buildTemplate({ image: "unchecked" }) });
  await expect.poll(() => fixture.getStatus(name)).toMatchObject({ phase: "Failed", reason: "ControllerUnavailable" });
  const built = { claim: (await machine.read())!, location: (await machine.status())!.location! };
  const backEnd = new CapiBackEnd({ ...dependencies, host: client }, 1);
  expect(await backEnd.observe(built)).toMatchObject({ state: "running" });
});
