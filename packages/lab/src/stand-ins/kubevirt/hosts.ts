import type { Client } from "@nodeyard/kube";
import { KVM, type Node, Nodes, SCHEDULABLE_LABEL } from "@nodeyard/types";

/** What virt-handler does for a host, once. A test can then take either mark away. */
export async function markHost(client: Client, { metadata }: Node): Promise<void> {
  const done = "lab.invalid/virt-handler";
  if (metadata.annotations?.[done]) return;
  const devices = { [KVM]: "1k" };
  await client.patch(
    Nodes,
    metadata,
    { status: { capacity: devices, allocatable: devices } },
    { subresource: "status" },
  );
  await client.patch(Nodes, metadata, {
    metadata: { labels: { [SCHEDULABLE_LABEL]: "true" }, annotations: { [done]: "true" } },
  });
}
