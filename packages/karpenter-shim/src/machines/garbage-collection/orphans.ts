// Machines that Karpenter has no NodeClaim for, as after a restore of the tenant's etcd or a stripped finalizer.
import { fetchClusterId, type ReconcileResult } from "@nodeyard/kube";
import { isDeleting, type MachineClaim, NodeClaims } from "@nodeyard/types";
import type { Context } from "../../informers.ts";
import { getAnnotation } from "../claim.ts";
import { computeDrainTimeout, deleteAfterDrain, deleteDrained } from "../drain.ts";
import { findNodes, startDrain } from "../node-drain.ts";
import { getMachinePhase } from "../phase.ts";

/** A kubelet whose Node and pods the tenant has lost stops those pods by itself, each within its grace period. */
const POD_SHUTDOWN_MS = 45_000;

export class Orphans {
  /** By claim name: when the machine may go, once it has no Node. */
  private readonly emptyAt = new Map<string, number>();

  constructor(private readonly context: Context) {}

  forget(name: string): void {
    this.emptyAt.delete(name);
  }

  /** A cache may be behind, and a kubeconfig may point at the wrong cluster. Neither may cost a machine. */
  async collect(claim: MachineClaim): Promise<ReconcileResult> {
    const { context } = this;
    const { tenant, settings, log } = context;
    const { name } = claim.metadata;
    const nodeClaim = getAnnotation(claim, "nodeClaim");
    if (!nodeClaim || (isDeleting(claim) && getAnnotation(claim, "skipDrain") === "true")) return undefined;
    if (getMachinePhase(claim, await tenant.get(NodeClaims, { name: nodeClaim })) !== "orphaned") return undefined;
    if ((await fetchClusterId(tenant)) !== getAnnotation(claim, "cluster")) {
      log.warn({ claim: name }, "keeping a machine that was claimed for another cluster");
      return undefined;
    }
    if (!isDeleting(claim)) log.info({ claim: name }, "deleting a machine that Karpenter has no claim for");

    const nodes = await findNodes(context, claim);
    const hasHadNode = getAnnotation(claim, "drainTimeout") !== undefined && claim.status?.phase !== "Failed";
    // A Node that goes after it was seen here has been drained.
    const emptyAt = nodes.length > 0 || !hasHadNode ? 0 : (this.emptyAt.get(name) ?? Date.now() + POD_SHUTDOWN_MS);
    this.emptyAt.set(name, emptyAt);
    const leftMs = emptyAt - Date.now();
    if (nodes.length === 0 && leftMs <= 0) {
      await deleteDrained(context, claim);
      return undefined;
    }
    await deleteAfterDrain(
      context,
      claim,
      computeDrainTimeout(settings.drain.timeout, settings.pools.get(claim.spec.pool)),
    );
    for (const node of nodes) await startDrain(context, node, claim);
    return leftMs > 0 ? { afterMs: leftMs } : undefined;
  }
}
