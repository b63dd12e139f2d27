import { KubeVirtInstalls, KVM, Nodes, SCHEDULABLE_LABEL, TUN } from "@nodeyard/types";
import { expect, it } from "vitest";
import { createKubeVirt } from "../testing/fake-cluster.ts";
import { buildNode, type NodeChanges, withInstance } from "../testing/objects.ts";

const taint = (effect: string) => ({ taints: [{ key: "gpu", value: "only", effect }] });
const findFailure = (node: NodeChanges, type = {}) =>
  createKubeVirt().set(Nodes, buildNode("a", node)).findFailure(type);
const pinned = withInstance({ domain: { cpu: { dedicatedCpuPlacement: true } } });

it.each<[string, NodeChanges]>([
  ["it is a witness", { labels: { "node-role.harvesterhci.io/witness": "true" } }],
  [
    "it is in maintenance mode",
    { annotations: { "harvesterhci.io/maintain-status": "running" }, spec: { unschedulable: true } },
  ],
  ["it is in maintenance mode", { annotations: { "harvesterhci.io/drain-requested": "true" } }],
  ["it is cordoned", { spec: { unschedulable: true }, ready: "False" }],
  ["it is not Ready", { ready: "Unknown", spec: taint("NoExecute") }],
  ["it has the taint gpu=only:NoSchedule", { spec: taint("NoSchedule") }],
])("a host is unschedulable because %s (%#)", async (problem, node) => {
  expect(await findFailure(node)).toContain(`HostUnschedulable: Host a matches, but ${problem}`);
});

it.each<[string, NodeChanges]>([
  ["it has no KVM", { allocatable: { [KVM]: "0" } }],
  ["it offers no devices.kubevirt.io/tun", { allocatable: { [TUN]: "0" } }],
  ["it has kubevirt.io/schedulable=false", { labels: { [SCHEDULABLE_LABEL]: "false" } }],
  [
    "virt-handler does not run on it. See KubeVirt's workload placement",
    { labels: { [SCHEDULABLE_LABEL]: undefined } },
  ],
  [
    "virt-handler does not run on it. Let virt-handler tolerate",
    { labels: { [SCHEDULABLE_LABEL]: undefined }, spec: taint("PreferNoSchedule") },
  ],
])("a host cannot run VMs because %s", async (problem, node) => {
  expect(await findFailure(node)).toContain(`NoVirtualization: Host a matches, but ${problem}`);
});

it.each<[string, NodeChanges, object]>([
  ["is healthy", {}, {}],
  ["has a taint that the type tolerates", { spec: taint("NoSchedule") }, { tolerations: ["gpu=only:NoSchedule"] }],
  ["has a PreferNoSchedule taint", { spec: taint("PreferNoSchedule") }, {}],
  ["can pin CPUs", { labels: { cpumanager: "true" } }, pinned],
  ["can pin CPUs, by the newer label", { labels: { "kubevirt.io/cpumanager": "true" } }, pinned],
])("a host passes that %s", async (_, node, type) => {
  expect(await findFailure(node, type)).toBeUndefined();
});

it("pinned CPUs need the host's CPU manager", async () => {
  expect(await findFailure({}, pinned)).toContain("InsufficientResources: Host a matches, but it cannot pin CPUs");
});

it("emulation needs no KVM", async () => {
  const install = {
    metadata: { name: "kubevirt" },
    spec: { configuration: { developerConfiguration: { useEmulation: true } } },
  };
  const cluster = createKubeVirt().set(Nodes, buildNode("a", { allocatable: { [KVM]: "0" } }));
  expect(await cluster.set(KubeVirtInstalls, install).findFailure()).toBeUndefined();
});
