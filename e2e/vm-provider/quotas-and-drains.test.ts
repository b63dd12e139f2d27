// Harvester on the host itself, with no RBAC rules but those of vm-provider's chart. Each quota has a namespace of its own.
import { readGpuExample, resolveInRepository, startHarvester, until } from "@nodeyard/lab";
import {
  buildMaintenancePolicy,
  HarvesterImages,
  type HarvesterSpec,
  type Labels,
  NodeLabel,
  Nodes,
  PciDeviceClaims,
  PciDevices,
  Pods,
  ResourceQuotas,
  StorageProfiles,
  VirtualMachineInstances,
} from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { parseAllDocuments } from "yaml";
import { ClusterPreferences } from "../../packages/lab/src/stand-ins/kubevirt/instance.ts";
import { labForFile } from "../support/lab.ts";
import { buildHarvesterSpec, createVmFixture, offerOne, SMALL_VM, startVmProvider } from "../support/vm-provider.ts";

const lab = await labForFile();
const { cluster, harvester } = await startHarvester(lab);
const { client } = cluster;
const LIMITED = ["memory", "cpu", "storage"];
await Promise.all(LIMITED.map((name) => cluster.addNamespace(name)));
const provider = await startVmProvider(lab, cluster, { vmNamespaces: ["vms", ...LIMITED] });
const fixture = createVmFixture(cluster, cluster);
const containing = (text: string) => expect.stringContaining(text);

function offer(type: Partial<HarvesterSpec["nodeTypes"][number]> = {}, namespace = "vms") {
  const nodeTypes = [{ name: "t", resources: SMALL_VM, ...type }];
  return offerOne(fixture, { harvester: buildHarvesterSpec(nodeTypes, { clusterRef: { namespace } }) });
}

async function createQuota(namespace: string, hard: Labels, labels?: Labels) {
  const { metadata } = await client.create(ResourceQuotas, {
    metadata: { namespace, name: "q", labels },
    spec: { hard },
  });
  await until("the quota to count", async () => (await client.get(ResourceQuotas, metadata))?.status?.used);
}

it("a quota admits as many claims as fit, and a VM that it keeps from migrating is reported as draining", async () => {
  await createQuota("memory", { "requests.memory": "3Gi" });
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
  await provider.afterGracePeriod(() =>
    expect.poll(machine.status).toMatchObject({ reason: "HostDraining", message: containing("no target has started") }),
  );
  expect(await machine.launchers()).toHaveLength(1);
});

describe.concurrent("a quota", () => {
  it("is named before any VM exists, and when Harvester halts a VM for it", async ({ expect }) => {
    await createQuota("cpu", { "limits.cpu": "1" });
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
    const rancherLabels = { "resourcequota.management.cattle.io/default-resource-quota": "true" };
    await createQuota("storage", { "requests.storage": "25Gi" }, rancherLabels);
    const nodeTypes = [
      { name: "small", resources: SMALL_VM },
      { name: "big", resources: SMALL_VM, diskSize: "30Gi" },
    ];
    await fixture.offer("disks", {
      harvester: buildHarvesterSpec(nodeTypes, { clusterRef: { namespace: "storage" } }),
    });
    const refusal = { reason: "QuotaExceeded", message: containing("denied the request: storage insufficient") };
    await expect
      .poll(() => fixture.getStatus("disks"))
      .toMatchObject({ phase: "Available", nodeTypes: [{ available: 2 }, { available: 0, ...refusal }] });
    await expect.poll((await fixture.claim("disks", "big")).status).toMatchObject({ phase: "Failed", ...refusal });
  });
});

describe.concurrent("a Harvester worker", () => {
  it("on a CDI image's ReadWriteOnce disk blocks a drain until its node is drained", async ({ expect }) => {
    const name = await harvester.addImage("default/lvm");
    await client.patch(HarvesterImages, { namespace: "default", name: "lvm" }, { spec: { backend: "cdi" } });
    const claimPropertySets = [{ accessModes: ["ReadWriteOnce"], volumeMode: "Block" }];
    await client.create(StorageProfiles, { metadata: { name }, spec: {}, status: { claimPropertySets } });
    const machine = await (await offer({ image: "lvm" })).running();
    expect(await machine.evict()).toMatch(/^429 /);
    await expect.poll(machine.status).toMatchObject({ phase: "Available", reason: "HostDraining" });
  });

  it("whose template has no strategy blocks a drain too", async ({ expect }) => {
    const virtualMachineTemplate = { spec: { template: { spec: { evictionStrategy: "None" } } } };
    const machine = await (await offer({ virtualMachineTemplate })).running();
    expect(await machine.evict()).toMatch(/^429 /);
    await expect.poll(machine.status).toMatchObject({ reason: "HostDraining" });
  });

  it("that loses its launcher pod starts again", async ({ expect }) => {
    const machine = await (await offer()).running();
    const { bootId } = (await machine.status())!;
    await client.delete(Pods, (await machine.launchers())[0]!.metadata);
    await expect.poll(machine.status).toMatchObject({ reason: "Running", bootId: expect.not.stringMatching(bootId!) });
  });

  it("is offered with the architecture that KubeVirt gives it", async ({ expect }) => {
    const virtualMachineTemplate = { spec: { preference: { name: "linux.s390x" } } };
    await client.create(ClusterPreferences, {
      metadata: { name: "linux.s390x" },
      spec: { preferredArchitecture: "s390x" },
    });
    await expect.poll((await offer({ virtualMachineTemplate })).published).toMatchObject({
      properties: { [NodeLabel.arch]: "s390x" },
      reason: "NoHostMatches",
      message: containing("it is not s390x"),
    });
  });

  it("gets its host's zone where Harvester's cloud provider reads it", async ({ expect }) => {
    await harvester.addHost("zoned", { labels: { [NodeLabel.zone]: "north" } });
    const machine = await (await offer({ hostSelector: [{ key: NodeLabel.zone, operator: "Exists" }] })).running();
    await expect
      .poll(async () => (await machine.instance())?.metadata.annotations)
      .toMatchObject({ [NodeLabel.zone]: "north" });
  });

  it("gets a GPU only when the host has released its whole IOMMU group", async ({ expect }) => {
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
      .toMatchObject({ phase: "Pending", reason: "StartRefused", message: containing("group 1 is not viable") });
    await forced.release();
    await harvester.createWithStatus(PciDeviceClaims, { metadata, status: { passthroughEnabled: true } });
    await expect(type.running()).resolves.toBeDefined();
  });
});

describe("a worker that has stopped being migratable", () => {
  /** On a host of its own, and as after a ReadWriteOnce volume was hot-plugged. */
  async function runUnmigratable(host: string, spec: object = {}) {
    await harvester.addHost(host);
    const hostSelector = [{ key: NodeLabel.hostname, operator: "In" as const, values: [host] }];
    const machine = await (await offer({ hostSelector })).running();
    const conditions = [
      { type: "Ready", status: "True" as const },
      { type: "LiveMigratable", status: "False" as const, reason: "DisksNotLiveMigratable" },
    ];
    await client.patch(VirtualMachineInstances, machine.ref, { spec, status: { conditions } });
    return machine;
  }

  it.concurrent.for([
    ["new", {}],
    ["old", { evictionStrategy: "LiveMigrateIfPossible" }],
  ] as const)("blocks a drain, and is reported as draining: %s", async ([host, spec], { expect }) => {
    const machine = await runUnmigratable(host, spec);
    const budgets = () => cluster.kubectl(["get", "poddisruptionbudgets", "--namespace=vms", "--output=name"]);
    if (host === "old") await until("its budget", async () => (await budgets()).includes(machine.name));
    expect(await machine.evict()).toMatch(/^429 /);
    expect(await machine.status()).toMatchObject({ reason: "Running" });
    await client.patch(Nodes, { name: host }, { spec: { unschedulable: true } });
    await expect.poll(machine.status).toMatchObject({ phase: "Available", reason: "HostDraining" });
  });

  it.concurrent("is not stopped by forced maintenance mode, and is reported as draining", async ({ expect }) => {
    const machine = await runUnmigratable("forced");
    const halt = (user: string) =>
      cluster.kubectl([
        "patch",
        "virtualmachine",
        machine.name,
        "--namespace=vms",
        "--type=merge",
        "--dry-run=server",
        `--as=${user}`,
        "--as-group=system:masters",
        '--patch={"spec":{"runStrategy":"Halted"}}',
      ]);
    // What Harvester's API and then its node drain controller do.
    const annotations = { "harvesterhci.io/drain-requested": "true", "harvesterhci.io/drain-forced": "true" };
    await client.patch(Nodes, { name: "forced" }, { metadata: { annotations } });
    await expect(halt("system:serviceaccount:harvester-system:harvester")).rejects.toThrow("This VM is a node");
    await expect.poll(machine.status).toMatchObject({ phase: "Available", reason: "HostDraining" });
    expect(await halt("admin")).toContain("patched");
  });

  it.concurrent("has the same policy for that from the example, the chart and the command", async ({ expect }) => {
    const findPolicySpec = (text: string) =>
      parseAllDocuments(text)
        .map((document) => document.toJS())
        .find((object) => object?.metadata.name.startsWith("drain-first") && object.spec.validations)?.spec;
    const chart = await cluster.helm([
      "template",
      resolveInRepository("charts", "vm-provider"),
      "--api-versions=harvesterhci.io/v1beta1",
      "--set=vmNamespaces={vms},image.registry=registry.example",
    ]);
    const { spec } = buildMaintenancePolicy("vms")[0]!.object;
    expect([findPolicySpec(readGpuExample("access.yaml")), findPolicySpec(chart)]).toEqual([spec, spec]);
  });
});
