import type { Client } from "@nodeyard/kube";
import { KVM, type Node, NodeLabel, Nodes, SCHEDULABLE_LABEL, TUN, VHOST_NET } from "@nodeyard/types";
import { getMachineType } from "./instance.ts";

/** What virt-handler does for a host, once. A test can then take any mark away. */
export async function markHost(client: Client, { metadata }: Node): Promise<void> {
  const done = "lab.invalid/virt-handler";
  if (metadata.annotations?.[done]) return;
  const devices = { [KVM]: "1k", [TUN]: "1k", [VHOST_NET]: "1k" };
  await client.patch(
    Nodes,
    metadata,
    { status: { capacity: devices, allocatable: devices } },
    { subresource: "status" },
  );
  const machineType = `machine-type.node.kubevirt.io/${getMachineType(metadata.labels?.[NodeLabel.arch])}`;
  await client.patch(Nodes, metadata, {
    metadata: { labels: { [SCHEDULABLE_LABEL]: "true", [machineType]: "true" }, annotations: { [done]: "true" } },
  });
}
