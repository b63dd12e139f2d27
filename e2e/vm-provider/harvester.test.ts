// Harvester as another cluster, reached with the account of examples/harvester-gpu.
import { readFileSync } from "node:fs";
import { setFinalizer } from "@nodeyard/kube";
import { createKubeconfig, installUpstream, startHarvester, storeKubeconfig, until } from "@nodeyard/lab";
import {
  ClusterRoleBindings,
  DataVolumes,
  HarvesterAnnotation,
  HarvesterImages,
  type HarvesterSpec,
  Nodes,
  PersistentVolumeClaims,
  RoleBindings,
  Roles,
  ServiceAccounts,
  VgpuDevices,
  VirtualMachineInstances,
  VirtualMachines,
} from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { destroy } from "../../packages/vm-provider/src/machine/destroy.ts";
import { createUniqueName, labForFile } from "../support/lab.ts";
import { JOIN_SECRET } from "../support/provider.ts";
import { buildHarvesterSpec, createVmFixture, offerOne, SMALL_VM, startVmProvider } from "../support/vm-provider.ts";
import { describeUnresponsiveCluster } from "./unresponsive-cluster.ts";

const lab = await labForFile();
const [infrastructure, host] = await Promise.all([startHarvester(lab), lab.addCluster("host", { kind: "api-only" })]);
const provider = await startVmProvider(lab, host);
await storeKubeconfig(host, "harvester", infrastructure.kubeconfig);
const { cluster, harvester } = infrastructure;
const { client } = cluster;
const fixture = createVmFixture(host, cluster);
const POLL = { interval: 200 };
const containing = (text: string) => expect.stringContaining(text);

function offer(type: Partial<HarvesterSpec["nodeTypes"][number]> = {}, secret = "harvester") {
  const clusterRef = { namespace: "vms", kubeconfigSecretRef: { name: secret } };
  return offerOne(fixture, {
    harvester: buildHarvesterSpec([{ name: "t", resources: SMALL_VM, ...type }], { clusterRef }),
  });
}

/** An account with the example's Role, and its ClusterRole too unless it is `local`. Its kubeconfig is in a Secret of its name. */
async function createAccount(scope: "cluster" | "local") {
  const name = createUniqueName("account");
  const metadata = { namespace: "vms", name };
  const subjects = [{ kind: "ServiceAccount", ...metadata }];
  await client.create(RoleBindings, { metadata, subjects, roleRef: { kind: "Role", name: "nodeyard" } });
  if (scope === "cluster") {
    await client.create(ClusterRoleBindings, {
      metadata: { name },
      subjects,
      roleRef: { kind: "ClusterRole", name: "nodeyard-preflight" },
    });
  }
  const renew = async () => {
    await client.create(ServiceAccounts, { metadata });
    await storeKubeconfig(host, name, await createKubeconfig(cluster, name));
  };
  await renew();
  return { name, subjects, renew, expire: () => client.delete(ServiceAccounts, metadata) };
}

describeUnresponsiveCluster({ lab, infrastructure, host, offer });

describe.concurrent("a Harvester worker", () => {
  it("is written as Harvester wants it, and does not drift when Harvester rewrites it", async ({ expect }) => {
    const type = await offer({ image: "Ubuntu 24.04 LTS", resources: { cpu: 4, memory: "3Gi" } });
    const { templateHash } = await until("the type", type.published);
    const machine = await type.running();
    const { metadata, spec } = (await machine.vm())!;
    const image = await client.get(HarvesterImages, { namespace: "default", name: "ubuntu-24.04" });
    const [disk] = JSON.parse(metadata.annotations![HarvesterAnnotation.disks]!);
    expect(disk).toMatchObject({
      metadata: {
        name: metadata.annotations![HarvesterAnnotation.removedDisks],
        annotations: { [HarvesterAnnotation.image]: "default/ubuntu-24.04" },
      },
      spec: {
        accessModes: ["ReadWriteMany"],
        volumeMode: "Block",
        storageClassName: image?.status?.storageClassName,
        resources: { requests: { storage: "10Gi" } },
      },
    });
    expect(spec).toMatchObject({ runStrategy: "RerunOnFailure" });
    expect(spec.template.spec).toMatchObject({
      hostname: machine.name,
      evictionStrategy: "LiveMigrate",
      domain: {
        cpu: { sockets: 1, cores: 4 },
        resources: { limits: { cpu: "4", memory: "3Gi" }, requests: { cpu: "400m", memory: "2Gi" } },
      },
      networks: [{ multus: { networkName: "default/vlan10" } }],
    });
    expect(await type.published()).toMatchObject({ templateHash });
  });

  it("has its VM's UID as its native ID", async ({ expect }) => {
    const machine = await (await offer()).claimNative();
    const { metadata } = await until("the VM", machine.vm);
    await expect.poll(machine.status, POLL).toMatchObject({ providerID: `harvester://${metadata.uid}` });
  });

  it("deletes the DataVolume that Harvester creates for a CDI image", async ({ expect }) => {
    const machine = await (await offer()).running();
    const name = (await machine.vm())!.metadata.annotations![HarvesterAnnotation.removedDisks]!;
    const { metadata } = await client.create(DataVolumes, { metadata: { namespace: "vms", name }, spec: {} });
    await machine.release();
    await expect.poll(machine.read, POLL).toBeUndefined();
    expect(await client.get(DataVolumes, metadata)).toBeUndefined();
  });

  it("avoids the hosts of the others in its pool", async ({ expect }) => {
    const { running } = await offer();
    const machines = [await running(), await running(), await running()];
    const hosts = await Promise.all(machines.map(async ({ instance }) => (await instance())?.status?.nodeName));
    expect(new Set(hosts).size).toBe(3);
    const matchLabels = { "nodeyard.dev/tenant": "team", "nodeyard.dev/pool": (await machines[0]!.read())?.spec.pool };
    expect((await machines[1]!.launchers())[0]).toMatchObject({
      metadata: { labels: matchLabels },
      spec: {
        affinity: {
          podAntiAffinity: {
            preferredDuringSchedulingIgnoredDuringExecution: [{ podAffinityTerm: { labelSelector: { matchLabels } } }],
          },
        },
      },
    });
  });

  it("gets a vGPU once one is enabled", async ({ expect }) => {
    const deviceName = "nvidia.com/NVIDIA_A2-4Q";
    const metadata = { name: "host-2-000008004" };
    await harvester.createWithStatus(VgpuDevices, {
      metadata,
      spec: { nodeName: "host-2" },
      status: { availableTypes: { "NVIDIA A2-4Q": "nvidia-745" } },
    });
    const type = await offer({ devices: [{ deviceName }] });
    const fix =
      "Host host-2 matches, but it does not offer its nvidia.com/NVIDIA_A2-4Q. Enable the vGPU device host-2-000008004 with the type NVIDIA A2-4Q.";
    await expect.poll(type.published, POLL).toMatchObject({ reason: "DeviceUnavailable", message: fix });
    await client.patch(VgpuDevices, metadata, { spec: { enabled: true, vGPUTypeName: "NVIDIA A2-4Q" } });
    await client.patch(
      Nodes,
      { name: "host-2" },
      { status: { allocatable: { [deviceName]: "1" } } },
      { subresource: "status" },
    );
    await expect.poll(type.published, POLL).toMatchObject({ available: 1 });
    expect((await (await type.running()).vm())?.spec.template.spec).toMatchObject({
      evictionStrategy: "External",
      domain: { devices: { hostDevices: [{ deviceName }] } },
    });
  });

  it("deletes its own disk, and neither a hot-plugged one nor a clone", async ({ expect }) => {
    const machine = await (await offer()).running();
    const vm = (await machine.vm())!;
    const own = (await client.get(PersistentVolumeClaims, {
      ...machine.ref,
      name: vm.metadata.annotations![HarvesterAnnotation.removedDisks]!,
    }))!;
    const spec = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
    const others = [
      { namespace: "vms", name: "pvc-of-a-tenant" },
      { namespace: "vms", name: `${machine.name}-copy-root-x7k2p`, labels: own.metadata.labels },
    ];
    for (const metadata of others) await client.create(PersistentVolumeClaims, { metadata, spec });
    const volumes = [
      ...vm.spec.template.spec.volumes!,
      { name: "hot", persistentVolumeClaim: { claimName: "pvc-of-a-tenant", hotpluggable: true } },
    ];
    // Without its annotation, Harvester would leave the disk behind.
    await client.patch(VirtualMachines, machine.ref, {
      metadata: { annotations: { [HarvesterAnnotation.removedDisks]: null } },
      spec: { template: { spec: { volumes } } },
    });
    await machine.release();
    await expect.poll(machine.read, POLL).toBeUndefined();
    expect(await machine.traces()).toEqual([`PersistentVolumeClaim ${others[1]!.name}`]);
    expect(await client.get(PersistentVolumeClaims, others[0]!)).not.toHaveProperty("metadata.deletionTimestamp");
  });

  it("keeps its claim for as long as a finalizer holds its VM", async ({ expect }) => {
    const machine = await (await offer()).running();
    const hold = (isPresent: boolean) =>
      until("the finalizer", async () =>
        setFinalizer(client, VirtualMachines, (await machine.vm())!, { finalizer: "example.org/hold", isPresent }),
      );
    await hold(true);
    await machine.release();
    await expect.poll(async () => (await machine.vm())?.metadata.finalizers, POLL).toEqual(["example.org/hold"]);
    await expect.poll(machine.status, POLL).toMatchObject({ reason: "Destroying" });
    const claim = (await machine.read())!;
    const muchLater = destroy(client, { claim, location: claim.status!.location! }, Date.now() + 600_000);
    await expect(muchLater).rejects.toThrow("held by example.org/hold");
    await hold(false);
    await expect.poll(machine.read, POLL).toBeUndefined();
  });

  it("is built with credentials that see one namespace, and the rest is reported as not checked", async ({
    expect,
  }) => {
    const { name, subjects } = await createAccount("local");
    const type = await offer({ hostSelector: [{ key: "kubernetes.io/os", operator: "Exists" }] }, name);
    await expect
      .poll(type.published, POLL)
      .toMatchObject({ available: 0, reason: "Forbidden", message: containing("virtualmachineimages") });
    const metadata = { namespace: "default", name };
    const allow = (...verbs: string[]) =>
      client.apply(Roles, {
        metadata,
        rules: [{ apiGroups: ["harvesterhci.io"], resources: ["virtualmachineimages"], verbs }],
      });
    await allow("list", "watch");
    await client.create(RoleBindings, { metadata, subjects, roleRef: { kind: "Role", name } });
    await expect.poll(type.published, POLL).toMatchObject({
      available: 0,
      reason: "Forbidden",
      message: containing("may not get the image default/ubuntu-24.04"),
    });
    await allow("get", "list", "watch");
    await expect.poll(type.published, POLL).toMatchObject({
      message: containing("not checked"),
      notChecked: expect.arrayContaining(["nodes", "storageclasses.storage.k8s.io"]),
    });
    const { available, reason } = (await type.published())!;
    expect([available, reason]).toEqual([undefined, undefined]);
    await expect(type.running()).resolves.toBeDefined();
  });

  it("survives credentials that expire, and is destroyed once they are renewed", async ({ expect }) => {
    const { name, expire, renew } = await createAccount("cluster");
    const type = await offer({}, name);
    const machine = await type.running();
    await expire();
    const rejected = containing(`rejects the kubeconfig in the Secret nodeyard/${name} (401)`);
    await expect
      .poll(type.status, POLL)
      .toMatchObject({ phase: "Failed", reason: "CredentialsRejected", message: rejected, nodeTypes: [{ name: "t" }] });
    await expect
      .poll((await type.claim()).status, POLL)
      .toMatchObject({ phase: "Failed", reason: "CredentialsRejected" });
    await machine.release();
    await expect.poll(machine.status, POLL).toMatchObject({ reason: "DestroyFailed", message: rejected });
    await renew();
    await expect.poll(machine.read, POLL).toBeUndefined();
    expect(await machine.traces()).toEqual([]);
    await expect.poll(type.status, POLL).toMatchObject({ phase: "Available" });
  });

  it("is not reported gone when its kubeconfig changes to another cluster", async ({ expect }) => {
    const { name } = await createAccount("cluster");
    const type = await offer({}, name);
    const machine = await type.running();
    await installUpstream(host.client, { withStatus: [VirtualMachines], without: [VirtualMachineInstances] });
    await storeKubeconfig(host, name, readFileSync(host.kubeconfig, "utf8"));
    await expect.poll(type.status, POLL).toMatchObject({ reason: "HarvesterNotInstalled" });
    await machine.release();
    await expect
      .poll(machine.status, POLL)
      .toMatchObject({ reason: "DestroyFailed", message: containing("now points to a different cluster") });
    await storeKubeconfig(host, name, await createKubeconfig(cluster, name));
    await expect.poll(machine.read, POLL).toBeUndefined();
    expect(await machine.traces()).toEqual([]);
  });

  it("is not offered with a kubeconfig that is not YAML, and shows none of its text", async ({ expect }) => {
    const name = createUniqueName("secret");
    await storeKubeconfig(host, name, `users: [${JOIN_SECRET}`);
    const type = await offer({}, name);
    await expect
      .poll(type.status, POLL)
      .toMatchObject({ phase: "Failed", reason: "CredentialsInvalid", message: containing("is not valid YAML") });
    expect(JSON.stringify(await type.status())).not.toContain(JOIN_SECRET);
  });
});

it("claims that are deleted at any point of their creation leave nothing, also through a kill", async () => {
  const type = await offer();
  await until("the type", type.published);
  const stages = ["Secret", "VirtualMachine", "PersistentVolumeClaim", "VirtualMachineInstance"];
  const machines = await Promise.all(
    [undefined, ...stages].map(async (kind) => {
      const machine = await type.claim();
      if (kind) await until(kind, async () => (await machine.traces()).some((trace) => trace.startsWith(`${kind} `)));
      await machine.release();
      return machine;
    }),
  );
  await provider.restart();
  await expect.poll(() => Promise.all(machines.map(({ read }) => read()))).toEqual(machines.map(() => undefined));
  expect((await Promise.all(machines.map(({ traces }) => traces()))).flat()).toEqual([]);
  expect(provider.earlierLogs).not.toMatch(new RegExp(`${JOIN_SECRET}|eyJhbGci`));
});
