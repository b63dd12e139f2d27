// Has Karpenter drain a Node whose NodeClaim is gone or not marked Registered, by deleting it with Karpenter's finalizer.
//
// Upstream: `Controller.finalize` in controllers/nodeclaim/lifecycle/controller.go deletes only the Node of a Registered
//   NodeClaim. `Controller.finalize` in controllers/node/termination/controller.go drains any deleted Node that has the
//   finalizer and the label of a supported NodeClass.
// Test: e2e/auto-nodes/draining.test.ts, "a machine whose NodeClaim is gone runs until its node is drained".
import type { Client } from "@nodeyard/kube";
import { GROUP, isDeleting, MachineClasses, type Node, Nodes, TERMINATION_FINALIZER } from "@nodeyard/types";

const CLASS_LABEL = `${GROUP}/${MachineClasses.kind.toLowerCase()}`;

export async function startDrain(tenant: Client, node: Node, className: string): Promise<void> {
  if (isDeleting(node)) return;
  const { resourceVersion, finalizers = [] } = node.metadata;
  const metadata = {
    resourceVersion,
    labels: { [CLASS_LABEL]: className },
    finalizers: [...new Set([...finalizers, TERMINATION_FINALIZER])],
  };
  await tenant.patch(Nodes, node.metadata, { metadata });
  await tenant.delete(Nodes, node.metadata);
}
