// KubeVirt on the host itself, with no RBAC rules but those of vm-provider's chart.
import { until } from "@nodeyard/lab";
import {
  ClusterInstancetypes,
  DataSources,
  DataVolumes,
  findCondition,
  KubeVirtInstalls,
  type KubeVirtSpec,
  NetworkAttachments,
  Nodes,
  PersistentVolumeClaims,
  StorageClasses,
  StorageProfiles,
  VirtualMachineInstances,
  VirtualMachines,
} from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { labForFile } from "../support/lab.ts";
import { JOIN_SECRET } from "../support/provider.ts";
import { createVmFixture, offerOne, SMALL_VM, startVmProvider } from "../support/vm-provider.ts";
import { DISK, type Type, UNUSABLE } from "./unusable-types.ts";
import { describeVanishedVms } from "./vanished.ts";

const lab = await labForFile();
const host = await lab.addCluster("host");
const { client } = host;
const zoned = (zone: string) => ({ labels: { "topology.kubernetes.io/zone": zone } });
await host.addNamespace("vms");
const [provider] = await Promise.all([
  startVmProvider(lab, host, { vmNamespaces: ["vms"] }),
  lab.addKubeVirt(host),
  lab.addNode(host, "a", zoned("a")),
  lab.addNode(host, "b", { ...zoned("b"), resources: { cpu: 16, memory: "64Gi", "nvidia.com/T4": 2 } }),
  client.create(StorageClasses, { metadata: { name: "local" }, provisioner: "lab.invalid/local" }),
]);
await client.create(NetworkAttachments, { metadata: { namespace: "vms", name: "lan" } });
const fixture = createVmFixture(host, host);
const POLL = { interval: 200 };
const INTERCEPTOR = 'admission webhook "virt-launcher-eviction-interceptor.kubevirt.io" denied the request:';
const containing = (text: string) => expect.stringContaining(text);

function offer(type: Type, rest: Partial<KubeVirtSpec> = { image: "lab.invalid/node:1" }) {
  const nodeTypes = [{ name: "t", resources: SMALL_VM, ...type }];
  return offerOne(fixture, { kubeVirt: { clusterRef: { namespace: "vms" }, nodeTypes, ...rest } });
}

describeVanishedVms(client, () => offer({}));

describe.concurrent("a KubeVirt VM", () => {
  it("has its name as its native ID, if its claim asks for one", async ({ expect }) => {
    const type = await offer({});
    const [plain, native] = [await type.running(), await type.claimNative()];
    await expect.poll(native.status, POLL).toMatchObject({ providerID: `kubevirt://${native.name}` });
    expect(await plain.status()).not.toHaveProperty("providerID");
  });

  it("comes from a vCluster Platform provider, with the base template merged or replaced", async ({ expect }) => {
    const buildTemplate = (image: string) => ({
      metadata: { labels: { from: image } },
      spec: {
        template: {
          spec: {
            domain: { resources: { requests: { cpu: 2, memory: "1Gi" } } },
            volumes: [{ name: "os", containerDisk: { image } }],
          },
        },
      },
    });
    const base = {
      clusterRef: { cluster: "loft-cluster", namespace: "vms" },
      deploy: { kubevirt: { enabled: false } },
      virtualMachineTemplate: buildTemplate("base"),
    };
    const merging = await offer(
      { resources: { memory: "2Gi" }, mergeVirtualMachineTemplate: { metadata: { labels: { tier: "gold" } } } },
      base,
    );
    const replacing = await offer({ resources: undefined, virtualMachineTemplate: buildTemplate("own") }, base);
    const vms = await Promise.all([merging, replacing].map(async ({ running }) => (await running()).vm()));
    expect(vms.map((vm) => vm?.metadata.labels)).toMatchObject([{ from: "base", tier: "gold" }, { from: "own" }]);
    expect([await merging.published(), await replacing.published()]).toMatchObject([
      { resources: { cpu: "2", memory: "2Gi" } },
      { resources: { cpu: "2", memory: "1Gi" } },
    ]);
  });

  it("has a disk of its own on a Multus network, its join data only in a Secret, and leaves nothing", async ({
    expect,
  }) => {
    const machine = await (
      await offer({ ...DISK, network: "lan", devices: [{ deviceName: "nvidia.com/T4", count: 2 }] })
    ).running();
    const vm = (await machine.vm())!;
    expect(vm.spec.template.spec).toMatchObject({
      hostname: machine.name,
      networks: [{ multus: { networkName: "vms/lan" } }],
      evictionStrategy: "External",
    });
    expect(JSON.stringify(vm)).not.toContain(JOIN_SECRET);
    expect((await machine.traces()).map((trace) => trace.split(" ")[0])).toEqual([
      "Secret",
      "VirtualMachine",
      "VirtualMachineInstance",
      "DataVolume",
      "PersistentVolumeClaim",
    ]);
    expect(await machine.status()).toMatchObject({
      power: "On",
      message: containing("on b."),
      addresses: [{ address: expect.stringMatching(/^10\./) }],
    });
    await machine.release();
    await expect.poll(machine.read, POLL).toBeUndefined();
    expect(await machine.traces()).toEqual([]);
  });

  it("takes its size from an instancetype", async ({ expect }) => {
    const type = await offer({ resources: undefined, instancetype: { name: "u1.medium" } });
    await expect
      .poll(type.published, POLL)
      .toMatchObject({ available: 0, message: containing("u1.medium does not exist") });
    await client.create(ClusterInstancetypes, {
      metadata: { name: "u1.medium" },
      spec: { cpu: { guest: 2 }, memory: { guest: "3Gi" } },
    });
    const machine = await type.running();
    expect(await type.published()).toMatchObject({ resources: { cpu: "2", memory: "3Gi" } });
    expect((await machine.vm())?.spec.instancetype).toEqual({ name: "u1.medium" });
  });

  it("goes to a host of its claim's zone, with the image that its claim names", async ({ expect }) => {
    const type = await offer({ properties: { zone: "a,b,c" } });
    const machine = await type.running({
      zone: "a",
      "kubevirt.vcluster.com/image-url": "docker://lab.invalid/other:2",
    });
    expect(await machine.instance()).toMatchObject({
      status: { nodeName: "a" },
      spec: { volumes: [{ containerDisk: { image: "lab.invalid/other:2" } }, {}] },
    });
    await expect
      .poll((await type.claim({ zone: "c" })).status, POLL)
      .toMatchObject({ reason: "NoHostMatches", inCatalogue: false });
  });

  it.for(UNUSABLE)("is not offered with %s", async ([, type, reason, message], { expect }) => {
    await expect
      .poll((await offer(type)).published, POLL)
      .toMatchObject({ available: 0, reason, message: containing(message) });
  });

  it("is not offered until its DataSource is ready and its class has a profile", async ({ expect }) => {
    const metadata = { namespace: "vms", name: "ubuntu" };
    await client.create(StorageClasses, { metadata: { name: "odd" }, provisioner: "lab.invalid/odd" });
    await client.create(StorageProfiles, { metadata: { name: "odd" }, spec: {} });
    await client.create(DataSources, { metadata, spec: { source: { pvc: metadata } } });
    const spec = { accessModes: ["ReadWriteOnce"], volumeMode: "Block", resources: { requests: { storage: "12Gi" } } };
    const original = await client.create(PersistentVolumeClaims, { metadata, spec });
    const type = await offer({ ...DISK, storageClassName: "odd", dataSource: "ubuntu" });
    await expect.poll(type.published, POLL).toMatchObject({ reason: "ImageNotReady" });
    await client.patch(DataSources, metadata, { status: { conditions: [{ type: "Ready", status: "True" }] } });
    await expect
      .poll(type.published, POLL)
      .toMatchObject({ reason: "DiskTooSmall", message: containing("12Gi or more") });
    await client.delete(PersistentVolumeClaims, original.metadata);
    await expect
      .poll(type.published, POLL)
      .toMatchObject({ message: containing("which is to be cloned, does not exist") });
    await client.create(PersistentVolumeClaims, {
      metadata,
      spec: { ...spec, resources: { requests: { storage: "1Gi" } } },
    });
    await expect
      .poll(type.published, POLL)
      .toMatchObject({ reason: "StorageUnavailable", message: containing("StorageProfile") });
    await client.patch(
      StorageProfiles,
      { name: "odd" },
      { status: { claimPropertySets: [{ accessModes: ["ReadWriteOnce"], volumeMode: "Block" }] } },
    );
    await expect(type.running()).resolves.toBeDefined();
  });

  it("is not offered in a namespace that the chart was not given", async ({ expect }) => {
    await fixture.offer("elsewhere", { kubeVirt: { clusterRef: { namespace: "default" }, nodeTypes: [] } });
    await expect
      .poll(() => fixture.getStatus("elsewhere"), POLL)
      .toMatchObject({ phase: "Failed", reason: "Forbidden" });
  });

  it("shows why its import fails", async ({ expect }) => {
    const machine = await (
      await offer({ diskSize: "1Gi", storageClassName: "late", ignore: ["StorageClassMissing"] })
    ).claim();
    const [volume] = await until("the DataVolume", async () => {
      const volumes = await client.list(DataVolumes, { labelSelector: `nodeyard.dev/claim=${machine.name}` });
      return volumes.length > 0 && volumes;
    });
    const conditions = [{ type: "Running", status: "False" as const, reason: "Error", message: "404 Not Found" }];
    await client.patch(DataVolumes, volume!.metadata, { status: { conditions } }, { subresource: "status" });
    await expect
      .poll(machine.status, POLL)
      .toMatchObject({ reason: "ImportFailed", message: containing("404 Not Found") });
  });

  it.for(["pod", "lan"])("keeps the network %s when it is switched off and on again", async (network, { expect }) => {
    const machine = await (await offer({ ...DISK, network })).running();
    const before = (await machine.status())!;
    await client.patch(VirtualMachines, machine.ref, { spec: { runStrategy: "Halted" } });
    await expect.poll(machine.status, POLL).toMatchObject({ phase: "Pending", reason: "Stopped", power: "Off" });
    await expect.poll(machine.instance, POLL).toBeUndefined();
    await client.patch(VirtualMachines, machine.ref, { spec: { runStrategy: "Always" } });
    await expect.poll(machine.status, POLL).toMatchObject({ phase: "Available", power: "On" });
    const after = (await machine.status())!;
    expect([after.addresses?.length, after.addresses, after.bootId]).toEqual([
      1,
      expect.not.arrayContaining(before.addresses!),
      expect.not.stringMatching(before.bootId!),
    ]);
  });

  it("that restarts on a blank container disk has failed, because it cannot join again", async ({ expect }) => {
    const machine = await (await offer({})).running();
    await client.delete(VirtualMachineInstances, machine.ref);
    await expect.poll(machine.status, POLL).toMatchObject({ phase: "Failed", reason: "DiskLost" });
  });
});

describe("with the hosts to themselves", { sequential: true }, () => {
  it("a VM that fits no host, or may not clone another namespace's disk, is waited for, and then fails", async () => {
    const type = await offer({ hostSelector: [{ key: "nowhere", operator: "Exists" }], ignore: ["NoHostMatches"] });
    await expect.poll(type.published).toMatchObject({ warnings: [containing("No host matches nowhere")] });
    const cloning = await offer({ ...DISK, dataSource: "default/os", ignore: ["ImageNotReady"] });
    const machines = await Promise.all([type.claim(), cloning.claim()]);
    const statuses = () => Promise.all(machines.map(({ status }) => status()));
    const message = containing("Allow system:serviceaccount:vms:default to create datavolumes/source in default.");
    const inPhase = (phase: string) => [
      { phase, reason: "Unschedulable" },
      { phase, reason: "StartRefused", message },
    ];
    await expect.poll(statuses).toMatchObject(inPhase("Pending"));
    await provider.afterGracePeriod(() => expect.poll(statuses).toMatchObject(inPhase("Failed")));
  });

  it("a VM that can migrate is followed to its new host, and one with nowhere to go is reported as draining", async () => {
    const free = await (await offer({ network: "lan" })).running();
    const hostSelector = [{ key: "kubernetes.io/hostname", operator: "In" as const, values: ["a"] }];
    const pinned = await (await offer({ network: "lan", hostSelector })).running();
    const other = (await free.instance())?.status?.nodeName === "a" ? "b" : "a";
    expect(await Promise.all([free.evict(), pinned.evict()])).toEqual(
      [free, pinned].map(({ name }) => `429 ${INTERCEPTOR} Eviction triggered evacuation of VMI "vms/${name}"`),
    );
    await expect.poll(free.status).toMatchObject({ reason: "Running", message: containing(`on ${other}.`) });
    await provider.afterGracePeriod(async () => {
      await expect.poll(pinned.status).toMatchObject({ phase: "Available", reason: "HostDraining" });
      expect([
        findCondition((await free.read())!, "Evacuating"),
        findCondition((await pinned.read())!, "Evacuating")?.status,
      ]).toEqual([undefined, "True"]);
    });
  });

  it("KubeVirt's own settings count: its permitted devices, its overcommit and emulation", async () => {
    const [gpu, plain] = await Promise.all([
      offer({ devices: [{ deviceName: "nvidia.com/T4" }] }),
      offer({ resources: { memory: "70Gi" } }),
    ]);
    await expect
      .poll(() => Promise.all([gpu.published(), plain.published()]))
      .toMatchObject([{ available: 2 }, { available: 0 }]);
    await client.patch(
      Nodes,
      { name: "b" },
      { status: { allocatable: { "devices.kubevirt.io/kvm": "0" } } },
      { subresource: "status" },
    );
    await expect.poll(gpu.published).toMatchObject({ reason: "NoVirtualization", message: containing("Host b") });
    const configuration = {
      permittedHostDevices: {},
      developerConfiguration: { memoryOvercommit: 200, useEmulation: true },
    };
    await client.create(KubeVirtInstalls, {
      metadata: { namespace: "default", name: "kubevirt" },
      spec: { configuration },
    });
    await expect
      .poll(gpu.published)
      .toMatchObject({ reason: "DeviceUnavailable", message: containing("permittedHostDevices") });
    await expect.poll(plain.published).toMatchObject({ available: 2 });
  });

  it("the join data is in no log", () => {
    const logs = provider.earlierLogs + provider.service.log();
    expect(logs).toContain("claim changed");
    expect(logs).not.toContain(JOIN_SECRET);
  });
});
