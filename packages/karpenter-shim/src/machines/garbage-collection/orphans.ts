import { getAnnotation, isRemovedPool } from "@nodeyard/auto-nodes/pools";
import { type Client, fetchClusterId, type Log, type ReconcileResult } from "@nodeyard/kube";
import {
  isDeleting,
  isMarkedToKeep,
  type MachineClaim,
  MachineClaims,
  NodeClaims,
  parseDuration,
} from "@nodeyard/types";
import type { NodeLister } from "../../informers.ts";
import { revokeToken } from "../../join/token.ts";
import type { Settings } from "../../settings.ts";
import { startDrain } from "../../workarounds/drain-without-nodeclaim.ts";
import {
  computeDrainTimeout,
  deleteAfterDrain,
  deleteDrained,
  formatSeconds,
  removeAnnotations,
} from "../claim-deletion.ts";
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
  async collect(cached: MachineClaim): Promise<ReconcileResult> {
    const { host, tenant, settings, log } = this.deps;
    const mayBeKept = settings.pools.get(cached.spec.pool)?.keepFailedFor !== undefined;
    const claim = mayBeKept ? await host.get(MachineClaims, cached.metadata) : cached;
    if (!claim) return undefined;
    const { name } = claim.metadata;
    const nodeClaimName = getAnnotation(claim, "nodeClaim");
    if (!nodeClaimName || (isDeleting(claim) && getAnnotation(claim, "skipDrain") === "true")) return undefined;
    if (getMachinePhase(claim, await tenant.get(NodeClaims, { name: nodeClaimName })) !== "orphaned") return undefined;
    if ((await fetchClusterId(tenant)) !== getAnnotation(claim, "cluster")) {
      log.warn({ claim: name }, "keeping a machine that was claimed for another cluster");
      return undefined;
    }
    return isMarkedToKeep(claim) ? this.isolate(claim) : this.deleteMachine(claim);
  }

  private async deleteMachine(claim: MachineClaim): Promise<ReconcileResult> {
    const { host, tenant, settings, log } = this.deps;
    const { name } = claim.metadata;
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

  /** Keeps a kept machine out of the cluster. A kubelet that has its certificate registers again when it restarts. */
  private async isolate(claim: MachineClaim): Promise<undefined> {
    const { host, tenant, settings, log } = this.deps;
    const pool = settings.pools.get(claim.spec.pool);
    if (pool ? pool.keepFailedFor === undefined : isRemovedPool(settings, claim.spec.pool)) {
      log.info({ claim: claim.metadata.name }, "ending the keep of a machine whose pool keeps none");
      await removeAnnotations(host, claim, ["keepUntil"]);
      return;
    }
    await revokeToken(tenant, claim.metadata);
    const nodes = await fetchNodes(tenant, this.deps.nodes, claim);
    if (nodes.length === 0) await deleteDrained(host, claim);
    else await deleteAfterDrain(host, claim, computeDrainTimeout(settings.drain.timeout, pool));
    for (const node of nodes.filter((each) => !isDeleting(each))) {
      log.warn({ claim: claim.metadata.name }, "removing the node of a kept machine");
      await startDrain(tenant, node, claim.spec.pool);
    }
  }
}
