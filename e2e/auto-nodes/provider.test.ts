import {
  ClusterRoleBindings,
  ClusterRoles,
  Events,
  findCondition,
  type MachineClaim,
  MachineClaims,
  NodeProviders,
  Secrets,
  VirtualMachines,
} from "@nodeyard/types";
import { describe, expect, it, onTestFinished } from "vitest";
import { buildKubeVirtProvider } from "../support/kubevirt.ts";
import { createUniqueName, labForFile } from "../support/lab.ts";

const lab = await labForFile();
const host = await lab.addCluster("host");
const { client } = host;
await Promise.all([
  ...["vms", "claims", "second"].map((name) => host.addNamespace(name)),
  host.installChartDefinitions("vm-provider"),
]);
await lab.addNode(host, "hypervisor");
const small = { name: "small", resources: { cpu: 1, memory: "1Gi" } };

// As a user of its own, so that its RBAC rules can be taken away.
const rule = (apiGroups: string[]) => ({ apiGroups, resources: ["*"], verbs: ["*"] });
const grant = (...groups: string[]) =>
  client.apply(ClusterRoles, {
    metadata: { name: "provider" },
    rules: [rule(["", "coordination.k8s.io", "nodeyard.dev", ...groups])],
  });
await grant("kubevirt.io");
await client.create(ClusterRoleBindings, {
  metadata: { name: "provider" },
  roleRef: { kind: "ClusterRole", name: "provider" },
  subjects: [{ kind: "ServiceAccount", namespace: "default", name: "default" }],
});
const kubeconfig = host.writeKubeconfig({ token: await host.createToken({ namespace: "default", name: "default" }) });
const start = (namespace = "default") =>
  lab.startService("vm-provider", { kubeconfig, namespace, flags: ["--no-leader-elect"] });
let provider = await start();

async function claim(providerRef: string, typeRef = "small", namespace = "claims") {
  const metadata = { namespace, name: createUniqueName("machine") };
  await client.create(Secrets, { metadata, stringData: { userdata: "#cloud-config\n# s3cret" } });
  await client.create(MachineClaims, {
    metadata,
    spec: { providerRef, typeRef, tenant: namespace, pool: "p", joinSecretRef: { name: metadata.name } },
  });
  const inVms = { namespace: "vms", name: metadata.name };
  return {
    metadata,
    inVms,
    read: () => client.get(MachineClaims, metadata),
    vm: () => client.get(VirtualMachines, inVms),
  };
}
const readState = (read: () => Promise<MachineClaim | undefined>) => async () => {
  const { phase, reason } = (await read())?.status ?? {};
  return `${phase} ${reason}`;
};
const readStatus = (name: string) => async () => (await client.get(NodeProviders, { name }))?.status;

describe("vm-provider", { sequential: true }, () => {
  it("says when KubeVirt is missing, and publishes its node types once it is there", async () => {
    await client.create(NodeProviders, buildKubeVirtProvider("plain", [small], { properties: { zone: "z" } }));
    await expect.poll(readStatus("plain")).toMatchObject({ phase: "Failed", reason: "KubeVirtNotInstalled" });
    await lab.addKubeVirt(host);
    await expect
      .poll(readStatus("plain"))
      .toMatchObject({ phase: "Available", nodeTypes: [{ name: "small", cost: 12, properties: { zone: "z" } }] });
  });

  it("keeps a claim while it may not read the VM, and destroys the VM after its NodeProvider has gone", async () => {
    await client.create(NodeProviders, buildKubeVirtProvider("brief", [small]));
    const machine = await claim("brief");
    await expect.poll(readState(machine.read)).toBe("Available Running");
    expect((await machine.read())?.status?.addresses).toEqual([
      { type: "InternalIP", address: expect.stringMatching(/^10\./) },
    ]);

    await grant();
    const canGetVms = () =>
      host.kubectl(["auth", "can-i", "get", "virtualmachines.kubevirt.io", "--kubeconfig", kubeconfig]).then(
        () => true,
        () => false,
      );
    await expect.poll(canGetVms).toBe(false);
    await client.delete(NodeProviders, { name: "brief" });
    await client.delete(MachineClaims, machine.metadata);
    await expect.poll(readState(machine.read)).toBe("Pending DestroyFailed");
    await grant("kubevirt.io");
    await expect.poll(machine.read).toBeUndefined();
    expect([await machine.vm(), await client.list(Secrets, { namespace: "vms" })]).toEqual([undefined, []]);
  });

  it("holds maxCapacity across two tenants, through a burst and a kill", async () => {
    await client.create(NodeProviders, buildKubeVirtProvider("scarce", [{ ...small, maxCapacity: 3 }]));
    const machines = await Promise.all(Array.from({ length: 6 }, () => claim("scarce")));
    await provider.stop("SIGKILL");
    machines.push(...(await Promise.all(Array.from({ length: 6 }, () => claim("scarce", "small", "second")))));
    provider = await start();

    const states = async () => (await Promise.all(machines.map(({ read }) => readState(read)()))).sort();
    await expect
      .poll(states)
      .toEqual([...Array(3).fill("Available Running"), ...Array(9).fill("Failed MaxCapacityReached")]);
    expect(await client.list(VirtualMachines)).toHaveLength(3);
    await expect.poll(readStatus("scarce")).toMatchObject({ nodeTypes: [{ available: 0 }] });
    for (const { metadata } of machines) await client.delete(MachineClaims, metadata);
    await expect.poll(readStatus("scarce")).toMatchObject({ nodeTypes: [{ available: 3 }] });
  });

  it("refuses an unknown type and a namespace that is not allowed, and builds nothing", async () => {
    await client.create(NodeProviders, buildKubeVirtProvider("private", [small], { allowedNamespaces: ["other"] }));
    for (const [machine, reason] of [
      [await claim("plain", "huge"), "UnknownType"],
      [await claim("private"), "NamespaceNotAllowed"],
    ] as const) {
      await expect.poll(readState(machine.read)).toBe(`Failed ${reason}`);
      expect([findCondition((await machine.read())!, "Admitted")?.status, await machine.vm()]).toEqual([
        "False",
        undefined,
      ]);
    }
  });

  it("does not rebuild a VM that someone deleted, or delete one that took its name", async () => {
    const machine = await claim("plain");
    await expect.poll(readState(machine.read)).toBe("Available Running");
    const { spec } = (await machine.vm())!;
    await client.delete(VirtualMachines, machine.inVms);
    await expect.poll(readState(machine.read)).toBe("Failed MachineLost");

    const stranger = { metadata: machine.inVms, spec: { ...spec, runStrategy: "Halted" } };
    const { metadata } = await client.create(VirtualMachines, stranger);
    await client.delete(MachineClaims, machine.metadata);
    await expect.poll(machine.read).toBeUndefined();
    expect((await machine.vm())?.metadata.uid).toBe(metadata.uid);
  });

  it("adopts the VM of a claim that was made again with its name and spec alone", async () => {
    const machine = await claim("plain");
    await expect.poll(readState(machine.read)).toBe("Available Running");
    const [{ spec }, vm] = [(await machine.read())!, (await machine.vm())!];
    await provider.stop();
    await client.patch(MachineClaims, machine.metadata, { metadata: { finalizers: null } });
    await client.delete(MachineClaims, machine.metadata);
    await client.create(MachineClaims, { metadata: machine.metadata, spec });
    provider = await start();
    await expect.poll(readState(machine.read)).toBe("Available Running");
    expect((await machine.vm())?.metadata.uid).toBe(vm.metadata.uid);
    await client.delete(MachineClaims, machine.metadata);
    await expect.poll(machine.vm).toBeUndefined();
  });

  it("builds no VM over one that has its name", async () => {
    await provider.stop();
    const machine = await claim("plain");
    const spec = { runStrategy: "Halted", template: { spec: { domain: { devices: {} } } } };
    const { metadata } = await client.create(VirtualMachines, { metadata: machine.inVms, spec });
    provider = await start();
    await expect.poll(readState(machine.read)).toBe("Failed NameTaken");
    expect((await machine.vm())?.metadata).toMatchObject({ uid: metadata.uid, generation: 1 });
  });

  it("is left alone by a second install, which says so", async () => {
    const second = await start("second");
    onTestFinished(async () => void (await second.stop()));
    await expect.poll(() => client.list(Events, { fieldSelector: "reason=ServedByAnother" })).not.toHaveLength(0);
    expect(await readStatus("plain")()).toMatchObject({ servedBy: "default" });
  });

  it("has put the join data into no log, status, event or VM", async () => {
    const objects = await Promise.all([client.list(MachineClaims), client.list(Events), client.list(VirtualMachines)]);
    expect(JSON.stringify(objects) + provider.log()).not.toMatch(/s3cret/);
  });
});
