// Harvester on the host itself, with no rights but those of vm-provider's chart. Each quota has a namespace of its own.
import { startHarvester, until } from "@nodeyard/lab";
import {
  HarvesterImages,
  type HarvesterSpec,
  type Labels,
  NodeLabel,
  PciDeviceClaims,
  PciDevices,
  ResourceQuotas,
  StorageProfiles,
} from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { labForFile } from "../support/lab.ts";
import { harvesterSpec, offerOne, SMALL_VM, startVmProvider, vmDesk } from "../support/vm-provider.ts";

const lab = await labForFile();
const { cluster, harvester } = await startHarvester(lab);
const { client } = cluster;
const LIMITED = ["memory", "cpu", "storage"];
await Promise.all(LIMITED.map((name) => cluster.addNamespace(name)));
await startVmProvider(lab, cluster, { vmNamespaces: ["vms", ...LIMITED], gracePeriod: "8s" });
const desk = vmDesk(cluster, cluster);
const containing = (text: string) => expect.stringContaining(text);

function offer(type: Partial<HarvesterSpec["nodeTypes"][number]> = {}, namespace = "vms") {
  const nodeTypes = [{ name: "t", resources: SMALL_VM, ...type }];
  return offerOne(desk, { harvester: harvesterSpec(nodeTypes, { clusterRef: { namespace } }) });
}

async function limit(namespace: string, hard: Labels, labels?: Labels) {
  const { metadata } = await client.create(ResourceQuotas, {
    metadata: { namespace, name: "q", labels },
    spec: { hard },
  });
  await until("the quota to count", async () => (await client.get(ResourceQuotas, metadata))?.status?.used);
}

describe.concurrent("a quota", () => {
  it("admits as many claims as fit, and a VM that it keeps from migrating makes way", async ({ expect }) => {
    await limit("memory", { "requests.memory": "3Gi" });
    const type = await offer({}, "memory");
    await expect.poll(type.published).toMatchObject({ available: 2 });
    const machines = await Promise.all([type.claim(), type.claim(), type.claim()]);
    const reasons = () => Promise.all(machines.map(async ({ status }) => (await status())?.reason));
    await expect.poll(async () => (await reasons()).sort()).toEqual(["QuotaExceeded", "Running", "Running"]);
    expect(await machines[(await reasons()).indexOf("QuotaExceeded")]!.traces()).toEqual([]);
    await expect.poll(type.published).toMatchObject({
      available: 0,
      full: true,
      reason: "QuotaExceeded",
      message: containing("ResourceQuota memory/q"),
    });

    const machine = machines[(await reasons()).indexOf("Running")]!;
    expect(await machine.evict()).toContain("Eviction triggered evacuation");
    expect(await machine.evict()).toContain("Evacuation in progress");
    await expect
      .poll(machine.status)
      .toMatchObject({ reason: "HostDraining", message: containing("no target has started") });
    expect(await machine.launchers()).toHaveLength(1);
  });

  it("is named before any VM exists, and when Harvester halts a VM for it", async ({ expect }) => {
    await limit("cpu", { "limits.cpu": "1" });
    const type = { resources: { cpu: 4, memory: "4Gi" } };
    await expect
      .poll((await offer(type, "cpu")).published)
      .toMatchObject({ available: 0, reason: "QuotaExceeded", message: containing("the VM needs 4015m") });
    const forced = await (await offer({ ...type, ignore: ["QuotaExceeded"] }, "cpu")).claim();
    await expect
      .poll(forced.status)
      .toMatchObject({ phase: "Failed", reason: "QuotaExceeded", message: containing("requested: limits.cpu=4015m") });
  });

  it("that Harvester reports as HTTP 500 stops one type, and not the provider", async ({ expect }) => {
    const ofRancher = { "resourcequota.management.cattle.io/default-resource-quota": "true" };
    await limit("storage", { "requests.storage": "25Gi" }, ofRancher);
    const nodeTypes = [
      { name: "small", resources: SMALL_VM },
      { name: "big", resources: SMALL_VM, diskSize: "30Gi" },
    ];
    await desk.offer("disks", { harvester: harvesterSpec(nodeTypes, { clusterRef: { namespace: "storage" } }) });
    const refusal = { reason: "QuotaExceeded", message: containing("denied the request: storage insufficient") };
    await expect
      .poll(() => desk.statusOf("disks"))
      .toMatchObject({ phase: "Available", nodeTypes: [{ available: 2 }, { available: 0, ...refusal }] });
    await expect.poll((await desk.claim("disks", "big")).status).toMatchObject({ phase: "Failed", ...refusal });
  });
});

describe.concurrent("a Harvester worker", () => {
  it("on a CDI image's ReadWriteOnce disk holds up a drain until its node is drained", async ({ expect }) => {
    const name = await harvester.addImage("default/lvm");
    await client.patch(HarvesterImages, { namespace: "default", name: "lvm" }, { spec: { backend: "cdi" } });
    const claimPropertySets = [{ accessModes: ["ReadWriteOnce"], volumeMode: "Block" }];
    await client.create(StorageProfiles, { metadata: { name }, spec: {}, status: { claimPropertySets } });
    const machine = await (await offer({ image: "lvm" })).running();
    expect(await machine.evict()).toMatch(/^429 /);
    await expect.poll(machine.status).toMatchObject({ phase: "Available", reason: "HostDraining" });
  });

  it("that is evicted with no strategy loses its instance, and starts again", async ({ expect }) => {
    const virtualMachineTemplate = { spec: { template: { spec: { evictionStrategy: "None" } } } };
    const machine = await (await offer({ virtualMachineTemplate })).running();
    const { bootId } = (await machine.status())!;
    expect(await machine.evict()).toBe("evicted");
    await expect.poll(machine.status).toMatchObject({ reason: "Running", bootId: expect.not.stringMatching(bootId!) });
  });

  it("gets its host's zone where Harvester's cloud provider reads it", async ({ expect }) => {
    await harvester.addHost("zoned", { labels: { [NodeLabel.zone]: "north" } });
    const machine = await (await offer({ hostSelector: [{ key: NodeLabel.zone, operator: "Exists" }] })).running();
    await expect
      .poll(async () => (await machine.instance())?.metadata.annotations)
      .toMatchObject({ [NodeLabel.zone]: "north" });
  });

  it("gets a GPU only when the host has let go of its whole IOMMU group", async ({ expect }) => {
    const [deviceName, metadata] = ["nvidia.com/T4", { name: "gpu-000001001" }];
    await harvester.addHost("gpu", { gpu: deviceName });
    const status = {
      nodeName: "gpu",
      resourceName: "nvidia.com/AUDIO",
      iommuGroup: "1",
      kernelDriverInUse: "snd_hda_intel",
    };
    await harvester.createWithStatus(PciDevices, { metadata, status });
    const type = await offer({ devices: [{ deviceName }] });
    await expect
      .poll(type.published)
      .toMatchObject({ reason: "DeviceUnavailable", message: containing("Enable passthrough for gpu-000001001 too") });
    const forced = await (await offer({ devices: [{ deviceName }], ignore: ["DeviceUnavailable"] })).claim();
    await expect
      .poll(forced.status)
      .toMatchObject({ phase: "Failed", reason: "StartRefused", message: containing("group 1 is not viable") });
    await forced.release();
    await harvester.createWithStatus(PciDeviceClaims, { metadata, status: { passthroughEnabled: true } });
    await expect(type.running()).resolves.toBeDefined();
  });
});
