// Gives a NodeClaim an ID that was not known when Create answered, by patching its status between Launched and Registered.
//
// Upstream: `Launch.Reconcile` in controllers/nodeclaim/lifecycle/launch.go sets the ID only until Launched, and no pool is
//   served while a NodeClaim has none. `newStateFromNodeClaim` in controllers/state/cluster.go follows an ID that changes,
//   which upstream does not promise.
// Test: e2e/auto-nodes/native-ids.test.ts, "Karpenter follows a NodeClaim whose ID changes before it is registered".
import type { Client } from "@nodeyard/kube";
import { type NodeClaim, NodeClaims } from "@nodeyard/types";

/** Only for the version that was seen unregistered. If Karpenter writes the first ID again from its cache, so is this. */
export async function switchProviderId(tenant: Client, nodeClaim: NodeClaim, providerID: string): Promise<void> {
  const patch = { metadata: { resourceVersion: nodeClaim.metadata.resourceVersion }, status: { providerID } };
  await tenant.patch(NodeClaims, nodeClaim.metadata, patch, { subresource: "status" });
}
