// What Harvester and its hosts do to a VM's instance.
import type { Client } from "@nodeyard/kube";
import {
  findCondition,
  getPassthroughDevices,
  HarvesterAnnotation,
  NodeLabel,
  Nodes,
  PciDeviceClaims,
  PciDevices,
  type VirtualMachineInstance,
  VirtualMachineInstances,
  VirtualMachines,
} from "@nodeyard/types";

export async function reconcileInstance(client: Client, instance: VirtualMachineInstance): Promise<void> {
  const { metadata, status } = instance;
  const { message } = findCondition(instance, "Synchronized") ?? {};
  if (message?.includes("exceeded quota")) {
    const annotations = { [HarvesterAnnotation.exceededQuota]: message };
    await client.patch(VirtualMachines, metadata, { metadata: { annotations }, spec: { runStrategy: "Halted" } });
  }
  // The guest's cloud provider reads its Node's zone from here.
  if (!status?.nodeName || metadata.labels?.["harvesterhci.io/creator"] !== "docker-machine-driver-harvester") return;
  const zone = (await client.get(Nodes, { name: status.nodeName }))?.metadata.labels?.[NodeLabel.zone];
  if (zone === metadata.annotations?.[NodeLabel.zone]) return;
  await client.patch(VirtualMachineInstances, metadata, {
    metadata: { annotations: { [NodeLabel.zone]: zone ?? null } },
  });
}

/** VFIO opens a group only if the host has let go of all its devices. */
export async function findVfioFailure(
  client: Client,
  { spec }: VirtualMachineInstance,
  host: string,
): Promise<string | undefined> {
  const wanted = new Set(getPassthroughDevices(spec.domain).map(({ deviceName }) => deviceName));
  if (wanted.size === 0) return undefined;
  const devices = (await client.list(PciDevices)).filter(({ status }) => status?.nodeName === host);
  const group = devices.find(({ status }) => wanted.has(status?.resourceName ?? ""))?.status?.iommuGroup;
  for (const { metadata, status } of devices) {
    if (
      group &&
      status?.iommuGroup === group &&
      status.kernelDriverInUse &&
      !(await client.get(PciDeviceClaims, metadata))
    )
      return `vfio 0000:01:00.0: group ${group} is not viable`;
  }
  return undefined;
}
