// What a provider does when the host has lost its ledger or its claims, or has them back from a backup.
import { readFileSync } from "node:fs";
import { createAuditLog, until } from "@nodeyard/lab";
import {
  ConfigMaps,
  findCondition,
  MachineClaims,
  namespaced,
  NodeProviders,
  Secrets,
  StorageClasses,
  VirtualMachines,
} from "@nodeyard/types";
import { describe, expect, it, onTestFinished } from "vitest";
import { VmBackEnd } from "../../packages/vm-provider/src/back-end.ts";
import { backUpAndDelete, forceDelete } from "../support/backup.ts";
import { createUniqueName, labForFile } from "../support/lab.ts";
import { createProviderFixture, installProvider } from "../support/provider.ts";
import { createVmFixture } from "../support/vm-provider.ts";

const lab = await labForFile();
const creations = { verbs: ["create"], resources: [{ group: "kubevirt.io", resources: ["virtualmachines"] }] };
const audit = createAuditLog(lab, [{ level: "Metadata", omitStages: ["RequestReceived"], ...creations }]);
const host = await lab.addCluster("host", { apiServerFlags: audit.apiServerFlags });
const { client } = host;
await host.addNamespace("vms");
const [options] = await Promise.all([
  installProvider(host, "vm-provider", { vmNamespaces: ["vms"] }, ["claims", "other"]),
  lab.addKubeVirt(host),
  lab.addNode(host, "hypervisor"),
  client.create(StorageClasses, { metadata: { name: "local" }, provisioner: "lab.invalid/local" }),
]);
const start = () => lab.startService("vm-provider", options);
let service = await start();
const LEDGER = { namespace: "nodeyard", name: "vm-provider-ledger" };
const RUNNING = { phase: "Available", reason: "Running" };

async function whileStopped<T>(work: () => Promise<T>): Promise<T> {
  await service.stop("SIGKILL");
  const result = await work();
  service = await start();
  return result;
}

/** By the API server's audit log. The preflight's dry runs make nothing. */
const countBuilds = (names: string[]) =>
  [...audit.listEvents("nodeyard-vm-provider"), ...audit.listEvents("vm-provider")].filter((event) => {
    const { objectRef } = event as { objectRef?: { name: string } };
    return (
      event.responseStatus?.code === 201 && !event.requestURI.includes("dryRun") && names.includes(objectRef!.name)
    );
  }).length;

async function offer(maxCapacity: number, on = host, clusterRef = {}) {
  const fixture = createVmFixture(on, host);
  const name = createUniqueName("vms");
  const nodeTypes = [{ name: "t", resources: { cpu: "100m", memory: "128Mi" }, maxCapacity }];
  const disk = { image: "https://images.example/node.img", diskSize: "1Gi", storageClassName: "local" };
  await fixture.offer(name, { kubeVirt: { clusterRef: { namespace: "vms", ...clusterRef }, nodeTypes, ...disk } });
  const available = async () => (await fixture.getNodeType(name, "t"))?.available;
  await until("the node types", available);
  const claim = async () => {
    const machine = await fixture.claim(name, "t");
    return { ...machine, key: { namespace: "claims", name: machine.name } };
  };
  return {
    name,
    claim,
    available,
    unclaimed: async () => findCondition({ status: await fixture.getStatus(name) }, "MachinesClaimed"),
    running: async () => {
      const machine = await claim();
      await expect.poll(machine.status).toMatchObject(RUNNING);
      return machine;
    },
    isFull: async () => {
      const { status, release } = await claim();
      const { reason } = await until("an answer", async () => (await status())?.reason !== undefined && status());
      await release();
      return reason === "MaxCapacityReached";
    },
    order: (id: string) =>
      on.client.patch(NodeProviders, { name }, { metadata: { annotations: { "nodeyard.dev/destroy": id } } }),
  };
}
type Machine = Awaited<ReturnType<Awaited<ReturnType<typeof offer>>["claim"]>>;

const entries = async () => Object.keys((await client.get(ConfigMaps, LEDGER))?.data ?? {});
const dropEntry = ({ uid }: Machine) => client.patch(ConfigMaps, LEDGER, { data: { [uid]: null } });

async function expectFullyDestroyed(machine: Machine) {
  expect(countBuilds([machine.name])).toBe(1);
  await machine.release();
  await expect.poll(machine.read).toBeUndefined();
  expect(await machine.traces()).toEqual([]);
  await expect.poll(entries).not.toContain(machine.uid);
}

describe("a ledger", { sequential: true }, () => {
  it("that is deleted, or replaced by an older one, lets no claim pass maxCapacity", async () => {
    const cloud = await offer(2);
    const gone = await cloud.running();
    const older = (await client.get(ConfigMaps, LEDGER))!.data;
    await expectFullyDestroyed(gone);
    const machines = await Promise.all([cloud.running(), cloud.running()]);
    const ids = machines.map(({ uid }) => uid).sort();

    await client.delete(ConfigMaps, LEDGER);
    expect(await cloud.isFull()).toBe(true);
    await expect.poll(entries).toEqual(ids);

    await client.update(ConfigMaps, { metadata: LEDGER, data: older });
    expect(await cloud.isFull()).toBe(true);
    await expect.poll(entries).toEqual(ids);
    await Promise.all(machines.map(expectFullyDestroyed));
  });

  it("that is refused is named on the claim and the NodeProvider, until it can be written", async () => {
    const cloud = await offer(1);
    const ResourceQuotas = namespaced("v1", "ResourceQuota");
    const quota = { metadata: { namespace: "nodeyard", name: "none" }, spec: { hard: { configmaps: "0" } } };
    await client.create(ResourceQuotas, quota);
    onTestFinished(() => client.delete(ResourceQuotas, quota.metadata));
    await expect.poll(() => client.get(ResourceQuotas, quota.metadata)).toHaveProperty("status.used");
    await client.delete(ConfigMaps, LEDGER);
    const machine = await cloud.claim();
    const refusal = { reason: "LedgerQuotaExceeded", message: expect.stringContaining(LEDGER.name) };
    await expect.poll(machine.status).toMatchObject({ phase: "Failed", ...refusal });
    const writable = async () =>
      findCondition({ status: await createProviderFixture(host).getStatus(cloud.name) }, "LedgerWritable");
    await expect.poll(writable).toMatchObject({ status: "False", ...refusal });
    await client.delete(ResourceQuotas, quota.metadata);
    await expect.poll(writable).toMatchObject({ status: "True" });
    await machine.release();
  });
});

describe("a host that is restored with new UIDs", { sequential: true }, () => {
  it("adopts its VMs, whether the ledger comes before their claims or never", async () => {
    const cloud = await offer(2);
    const [first, second] = await Promise.all([cloud.running(), cloud.running()]);
    const traces = await first.traces();
    const [restoreFirst, restoreSecond] = await whileStopped(async () => {
      await dropEntry(second);
      await (
        await backUpAndDelete(client, ConfigMaps, LEDGER)
      )();
      await (
        await backUpAndDelete(client, NodeProviders, cloud)
      )();
      return Promise.all([first, second].map(({ key }) => backUpAndDelete(client, MachineClaims, key)));
    });
    await expect.poll(async () => (await cloud.unclaimed())?.message).toContain(first.name);
    expect(await first.traces()).toEqual(traces);

    await Promise.all([restoreFirst!(), restoreSecond!()]);
    for (const { status } of [first, second]) await expect.poll(status).toMatchObject(RUNNING);
    await expect.poll(entries).toEqual([first.uid, second.uid].sort());
    await expect.poll(cloud.unclaimed).toMatchObject({ status: "True" });
    expect(await cloud.isFull()).toBe(true);
    await Promise.all([first, second].map(expectFullyDestroyed));
  });

  it("finds a VM by its claim's annotation alone, and by its own labels alone", async () => {
    const [removed, kept] = await Promise.all([offer(1), offer(1)]);
    const [annotated, bare] = await Promise.all([removed.running(), kept.running()]);
    await whileStopped(async () => {
      await Promise.all([forceDelete(client, ConfigMaps, LEDGER), forceDelete(client, NodeProviders, removed)]);
      await (
        await backUpAndDelete(client, MachineClaims, annotated.key)
      )();
      await (
        await backUpAndDelete(client, MachineClaims, bare.key)
      )({ annotations: {} });
    });
    for (const { status } of [annotated, bare]) await expect.poll(status).toMatchObject(RUNNING);
    await Promise.all([annotated, bare].map(expectFullyDestroyed));
  });

  it("builds nothing for a claim whose VM is missing, and counts it until it is deleted", async () => {
    const cloud = await offer(1);
    const machine = await cloud.running();
    await whileStopped(async () => {
      await Promise.all([forceDelete(client, ConfigMaps, LEDGER), client.delete(VirtualMachines, machine.ref)]);
      await until("the VM to go", async () => !(await machine.vm()));
      await (
        await backUpAndDelete(client, MachineClaims, machine.key)
      )();
    });
    await expect.poll(machine.status).toMatchObject({ phase: "Pending", reason: "Restored" });
    expect(await cloud.isFull()).toBe(true);
    await expectFullyDestroyed(machine);
  });

  it("gives a VM to no other claim that has its name, or a copy of its annotation", async () => {
    const cloud = await offer(3);
    const machine = await cloud.running();
    const { spec, metadata } = (await machine.read())!;
    const restore = await whileStopped(async () => {
      await forceDelete(client, ConfigMaps, LEDGER);
      return backUpAndDelete(client, MachineClaims, machine.key);
    });
    const elsewhere = { namespace: "other", name: machine.name };
    const annotations = {
      "nodeyard.dev/machine": metadata.annotations!["nodeyard.dev/machine"]!.replace("claims/", "other/"),
    };
    await client.create(MachineClaims, { metadata: machine.key, spec: { ...spec, tenant: "another" } });
    await restore({ ...elsewhere, annotations });
    await expect.poll(machine.status).toMatchObject({ phase: "Failed", reason: "NameTaken" });
    const readCopy = () => client.get(MachineClaims, elsewhere);
    await expect.poll(readCopy).toMatchObject({ status: { reason: "Restored" } });
    const traces = await machine.traces();
    await Promise.all([machine.release(), client.delete(MachineClaims, elsewhere)]);
    await expect.poll(() => Promise.all([machine.read(), readCopy()])).toEqual([undefined, undefined]);
    expect(await machine.traces()).toEqual(traces);

    await restore();
    await expect.poll(machine.status).toMatchObject(RUNNING);
    await expectFullyDestroyed(machine);
  });
});

describe("a host whose etcd has gone back", { sequential: true }, () => {
  it("counts and names a VM that was built since, and destroys it only when told to", async () => {
    const own = await lab.addCluster("restored", { kind: "api-only", hasOwnEtcd: true });
    const provider = await lab.startService("vm-provider", await installProvider(own, "vm-provider", {}));
    onTestFinished(async () => void (await provider.stop()));
    await own.client.create(Secrets, {
      metadata: { namespace: "nodeyard", name: "infrastructure" },
      stringData: { kubeconfig: readFileSync(host.kubeconfig, "utf8") },
    });
    const cloud = await offer(2, own, { kubeconfigSecretRef: { name: "infrastructure", key: "kubeconfig" } });
    const earlier = await cloud.running();
    await own.saveSnapshot();
    const later = await cloud.running();
    await expectFullyDestroyed(earlier);
    await own.restoreSnapshot();

    await expect.poll(earlier.status).toMatchObject({ phase: "Failed", reason: "MachineLost" });
    expect(await cloud.isFull()).toBe(true);
    const message = expect.stringMatching(`nodeyard.dev/destroy=.*claims/${later.name} \\(${later.uid}\\)`);
    await expect.poll(cloud.unclaimed).toMatchObject({ status: "False", message });
    expect((await later.vm())!.metadata.deletionTimestamp).toBeUndefined();

    await cloud.order(later.uid);
    await expect.poll(later.traces).toEqual([]);
    await expectFullyDestroyed(earlier);
    await expect.poll(cloud.available).toBe(2);
    await expect.poll(cloud.unclaimed).toMatchObject({ status: "True" });
  });

  it("gives a claim from before its admission the VM that was built for it since", async () => {
    const cloud = await offer(1);
    const machine = await cloud.running();
    await whileStopped(async () => {
      const metadata = { finalizers: null, annotations: null };
      const claim = await client.patch(MachineClaims, machine.key, { metadata });
      await client.update(MachineClaims, { ...claim, status: {} }, { subresource: "status" });
      await Promise.all([dropEntry(machine), client.delete(Secrets, machine.key)]);
    });
    await expect.poll(machine.status).toMatchObject(RUNNING);
    await expectFullyDestroyed(machine);
  });
});

describe("a builder", { sequential: true }, () => {
  it("whose VM lands after the claim was destroyed leaves nothing behind", async () => {
    const cloud = await offer(1);
    const machine = await cloud.running();
    const [claim, provider] = [(await machine.read())!, (await client.get(NodeProviders, cloud))!];
    await expectFullyDestroyed(machine);
    const late = new VmBackEnd({ host: client, namespace: "nodeyard", log: lab.log, signal: lab.closed }, 60_000);
    await late.build(provider, { claim, location: claim.status!.location! }, { userdata: "#cloud-config", script: "" });
    await expect.poll(machine.traces).toEqual([]);
  });

  it("that is killed in a race of two tenants, and followed by two at once, builds each VM once", async () => {
    const cloud = await offer(3);
    const createClaims = (namespace: string) =>
      Array.from({ length: 10 }, () => createProviderFixture(host).claim(cloud.name, "t", { namespace }));
    const racing = [...createClaims("claims"), ...createClaims("other")];
    await until("an admission", async () => (await entries()).length > 0);
    await service.stop("SIGKILL");
    const [machines, second] = await Promise.all([Promise.all(racing), start(), start()]);
    onTestFinished(async () => void (await second.stop()));
    const reasons = async () => (await Promise.all(machines.map(({ status }) => status()))).map((each) => each?.reason);
    await expect
      .poll(async () => (await reasons()).sort())
      .toEqual([...Array(17).fill("MaxCapacityReached"), ...Array(3).fill("Running")]);
    expect(countBuilds(machines.map(({ name }) => name))).toBe(3);
  });
});
