import { type Client, fetchClusterId, type Log, type ReconcileResult } from "@nodeyard/kube";
import { isDeleting, type MachineClaim, NodeClaims, parseDuration } from "@nodeyard/types";
import type { NodeLister } from "../../informers.ts";
import type { Settings } from "../../settings.ts";
import { startDrain } from "../../workarounds/drain-without-nodeclaim.ts";
import { computeDrainTimeout, deleteAfterDrain, deleteDrained, formatSeconds } from "../claim-deletion.ts";
import { getAnnotation } from "../claim.ts";
import { fetchNodes } from "../node-drain.ts";
import { getMachinePhase } from "../phase.ts";

interface Dependencies {
  host: Client;
  tenant: Client;
  settings: Settings;
  nodes: NodeLister;
  log: Log;
}

/** Deletes the machines that Karpenter has no NodeClaim for, as after a restore of the tenant's etcd or a removed finalizer. */
export class OrphanCollector {
  /** By claim name: when the machine may go, once it has no Node. */
  private readonly emptyAt = new Map<string, number>();

  constructor(private readonly deps: Dependencies) {}

  /** A cache may be behind, and a kubeconfig may point at the wrong cluster. Neither may cost a machine. */
  async collect(claim: MachineClaim): Promise<ReconcileResult> {
    const { host, tenant, settings, log } = this.deps;
    const { name } = claim.metadata;
    const nodeClaimName = getAnnotation(claim, "nodeClaim");
    if (!nodeClaimName || (isDeleting(claim) && getAnnotation(claim, "skipDrain") === "true")) return undefined;
    if (getMachinePhase(claim, await tenant.get(NodeClaims, { name: nodeClaimName })) !== "orphaned") return undefined;
    if ((await fetchClusterId(tenant)) !== getAnnotation(claim, "cluster")) {
      log.warn({ claim: name }, "keeping a machine that was claimed for another cluster");
      return undefined;
    }
    if (!isDeleting(claim)) log.info({ claim: name }, "deleting a machine that Karpenter has no claim for");

    const nodes = await fetchNodes(tenant, this.deps.nodes, claim);
    const hasHadNode = getAnnotation(claim, "drainTimeout") !== undefined && claim.status?.phase !== "Failed";
    const drainMs = parseDuration(computeDrainTimeout(settings.drain.timeout, settings.pools.get(claim.spec.pool)));
    // A kubelet whose Node and pods the tenant has lost stops those pods by itself, once it has reconnected.
    const { lostNodeTimeout = drainMs } = settings.drain;
    // A Node that goes after it was seen here has been drained.
    const emptyAt = nodes.length > 0 || !hasHadNode ? 0 : (this.emptyAt.get(name) ?? Date.now() + lostNodeTimeout);
    this.emptyAt.set(name, emptyAt);
    const remainingMs = emptyAt - Date.now();
    if (nodes.length === 0 && remainingMs <= 0) {
      await deleteDrained(host, claim);
      return undefined;
    }
    // The provider's deadline must not come first.
    await deleteAfterDrain(host, claim, formatSeconds(nodes.length > 0 ? drainMs : Math.max(drainMs, lostNodeTimeout)));
    for (const node of nodes) await startDrain(tenant, node, claim.spec.pool);
    return remainingMs > 0 ? { afterMs: remainingMs } : undefined;
  }

  forget(claimName: string): void {
    this.emptyAt.delete(claimName);
  }
}
