// A change to the start-up taints or the join's taints concerns only new nodes, so the running ones get the new template's hash.
//
// Upstream: `areStaticFieldsDrifted` in controllers/nodeclaim/disruption/drift.go replaces a node after any change to its
//   NodePool's template. `updateNodeClaimHash` in controllers/nodepool/hash/controller.go copies the new hash to the
//   NodeClaims whose hash has no version, when their NodePool's has none.
// Test: e2e/auto-nodes/node-pools.test.ts, "running nodes stay".
import { isChangeForNewNodesOnly } from "@nodeyard/auto-nodes/pools";
import { type Client, hasCode } from "@nodeyard/kube";
import { NODE_POOL_LABEL, NodeClaims, NodePools } from "@nodeyard/types";
import { buildNodePool } from "../pools/node-pool.ts";
import type { Settings } from "../settings.ts";

const HASH = "karpenter.sh/nodepool-hash";
const WITHOUT_VERSION = { metadata: { annotations: { "karpenter.sh/nodepool-hash-version": null } } };

/** Karpenter must not run meanwhile: it would hash the old template, or miss a NodeClaim that its cache shows late. */
export async function applyTaintsWithoutDrift(tenant: Client, { pools, joinNode }: Settings): Promise<void> {
  for (const stored of await tenant.list(NodePools)) {
    const { name, annotations } = stored.metadata;
    const pool = pools.get(name);
    // The pool controller restores a static pool's budget again once it knows that there is capacity.
    const wanted = pool && buildNodePool(pool, joinNode.nodeRegistration.taints, "unavailable");
    if (!wanted || !isChangeForNewNodesOnly(stored, wanted)) continue;

    await tenant.patch(NodePools, { name }, WITHOUT_VERSION);
    for (const { metadata } of await tenant.list(NodeClaims, { labelSelector: `${NODE_POOL_LABEL}=${name}` })) {
      if (metadata.annotations?.[HASH] === annotations?.[HASH])
        await tenant.patch(NodeClaims, metadata, WITHOUT_VERSION);
    }
    // The pool controller reports a refusal.
    await tenant.apply(NodePools, wanted).catch((error: unknown) => hasCode(error, 422) || Promise.reject(error));
  }
}
