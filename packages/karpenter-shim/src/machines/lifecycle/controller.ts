import { DEFAULT_BUDGETS, type Pool } from "@nodeyard/config/karpenter-shim";
import { Controller, type ReconcileResult } from "@nodeyard/kube";
import {
  buildOwnerReference,
  CAPACITY_TYPE_LABEL,
  EVACUATING,
  getChargedResources,
  isConditionTrue,
  isDeleting,
  isRefused,
  type KubeObject,
  type MachineClaim,
  MachineClaims,
  type NodeClaim,
  NodeClaims,
  Nodes,
  RESERVATION_LABEL,
  type Resource,
  Secrets,
  toKey,
  VClusterLabel,
} from "@nodeyard/types";
import { type Context, parseClaimName } from "../../informers.ts";
import { revokeToken } from "../../join/token.ts";
import { ignoreLedgerError } from "../../ledger/ledger.ts";
import { buildReservation } from "../../ledger/reservation.ts";
import { buildCapacityLabels, findReplacementType } from "../../workarounds/capacity-reservations.ts";
import { getAnnotation, getOffering } from "../claim.ts";
import { annotateClaim, computeDrainTimeout } from "../drain.ts";
import { typeOf } from "../drift.ts";
import { clearAway, deleteStaleNodeClaims } from "../garbage-collection/deleted-claims.ts";
import { Orphans } from "../garbage-collection/orphans.ts";
import { getMachinePhase } from "../phase.ts";
import { evacuate, giveUp } from "./failure.ts";
import { Deadlines } from "./liveness.ts";
import { addressNotice, deviceNotice } from "./mismatches.ts";

/** Does for each machine what Karpenter does not: it ends tokens, keeps deadlines and collects what is left over. */
export class MachineController {
  /** Claims whose token is known to be gone, and those that have worked, so that each is acted on only once. */
  private readonly joined = new Set<string>();
  private readonly working = new Set<string>();
  /** Claims that this process has seen exist. */
  private readonly seen = new Set<string>();
  private readonly orphans: Orphans;
  private readonly deadlines: Deadlines;

  constructor(private readonly context: Context) {
    this.orphans = new Orphans(context);
    this.deadlines = new Deadlines(context);
  }

  async run(signal: AbortSignal): Promise<void> {
    const { claims, ledgers, nodeClaims, nodes, providers, measured, locks, settings, log, metrics } = this.context;
    const reconcile = (name: string): Promise<ReconcileResult | void> => locks.hold(name, () => this.reconcile(name));
    const claimsOf = (nodeClaim: NodeClaim): (string | undefined)[] => [
      parseClaimName(nodeClaim.status?.providerID, settings),
      ...claims.byIndex("nodeClaimUid", nodeClaim.metadata.uid ?? "").map(({ metadata }) => metadata.name),
    ];
    const isUnclaimed = (name: string): boolean => !claims.get(`${settings.claimNamespace}/${name}`);
    await new Controller({ name: "machines", log, metrics, reconcile, workers: 16, resyncMs: 60_000 })
      .watch(claims, (claim) => [claim.metadata.name])
      // Without the ledger, every machine needs its entry back.
      .watch(ledgers, ({ data = {} }) => (ledgers.size > 0 ? Object.keys(data).filter(isUnclaimed) : Object.keys(data)))
      .watch(nodeClaims, claimsOf)
      .watch(nodes, (node) => [parseClaimName(node.spec?.providerID, settings)])
      // A type's going changes which reservation its nodes hold.
      .watch(providers, ({ metadata }) =>
        [...settings.pools.values()]
          .filter((pool) => pool.deleteFirst && pool.provider === metadata.name)
          .flatMap((pool) => claims.byIndex("pool", pool.name).map((claim) => claim.metadata.name)),
      )
      .watch(measured, () => [])
      .run(signal);
  }

  private async reconcile(name: string): Promise<ReconcileResult | void> {
    const { host, claims, ledgers, settings } = this.context;
    const ref = { namespace: settings.claimNamespace, name };
    const isReserved = Object.hasOwn(ledgers.get(toKey(settings.ledger))?.data ?? {}, name);
    const claim = claims.get(toKey(ref));
    if (claim) {
      if (!isReserved) await this.restoreReservation(claim).catch(ignoreLedgerError);
      this.seen.add(name);
      return this.tend(claim);
    }
    this.joined.delete(name);
    this.working.delete(name);
    this.orphans.forget(name);
    this.deadlines.forget(name);
    if (this.isAwaitingRestore(name)) return undefined;
    if (!isReserved) await deleteStaleNodeClaims(this.context, ref);
    // The reservation shows that the claim was made here, and a claim goes only after its machine.
    if (isReserved && !(await host.get(MachineClaims, ref))) await clearAway(this.context, ref);
    this.seen.delete(name);
    return undefined;
  }

  /** A backup tool may restore the ledger before the claims. A working node shows that its machine has not gone. */
  private isAwaitingRestore(name: string): boolean {
    const { nodes, nodeClaims } = this.context;
    return (
      !this.seen.has(name) &&
      nodes.byIndex("claim", name).some((node) => isConditionTrue(node, "Ready")) &&
      nodeClaims.byIndex("claim", name).some((nodeClaim) => !isDeleting(nodeClaim))
    );
  }

  private async tend(claim: MachineClaim): Promise<ReconcileResult | void> {
    const { context } = this;
    const nodeClaim = context.nodeClaims.get(getAnnotation(claim, "nodeClaim") ?? "");
    const verdict = getMachinePhase(claim, nodeClaim);
    if (verdict === "orphaned" || !nodeClaim) return this.orphans.collect(claim);
    if (verdict === "lost") return giveUp(context, claim, nodeClaim);
    if (verdict === "launching") return undefined;
    const pool = context.settings.pools.get(claim.spec.pool);
    // First, because nothing else keeps a deleted claim's machine until its node is drained.
    if (verdict !== "joining") await this.annotate(claim, pool);
    if (pool) await this.measure(claim, pool);
    if (verdict !== "joining") await this.welcome(claim, nodeClaim);

    if (isDeleting(nodeClaim)) return undefined;
    if (isConditionTrue(claim, EVACUATING)) return evacuate(context, claim, nodeClaim);
    // The pools' controller retires the nodes of a removed pool.
    if (!pool) return undefined;
    if (verdict !== "working") return this.deadlines.keep(claim, nodeClaim, pool);
    await this.deadlines.end(claim);
    await this.relabel(claim, nodeClaim, pool);
    return this.tellOddities(claim, nodeClaim, pool);
  }

  /** Saves on a registered machine's claim what must outlast this process and this config. */
  private annotate(claim: MachineClaim, pool: Pool | undefined): Promise<void> {
    const timeout = computeDrainTimeout(this.context.settings.drain.timeout, pool);
    return annotateClaim(this.context, claim, {
      drainTimeout: pool ? timeout : (getAnnotation(claim, "drainTimeout") ?? timeout),
      budgets: pool && JSON.stringify(pool.disruption.budgets ?? DEFAULT_BUDGETS),
      registeredSince: new Date(this.deadlines.clock.getStart(claim, "registeredSince")).toISOString(),
    });
  }

  private async tellOddities(claim: MachineClaim, nodeClaim: NodeClaim, pool: Pool): Promise<ReconcileResult> {
    const { nodes, tenantEvents } = this.context;
    const [node] = nodes.byIndex("claim", claim.metadata.name);
    if (!node) return undefined;
    const ofDevices = deviceNotice(claim, node);
    const registeredAt = this.deadlines.clock.getStart(claim, "registeredSince");
    const leftMs = ofDevices ? registeredAt + pool.initTimeout - Date.now() : 0;
    for (const notice of [addressNotice(claim, node), leftMs <= 0 && ofDevices]) {
      if (notice) await tenantEvents.record(NodeClaims, nodeClaim, notice);
    }
    return leftMs > 0 ? { afterMs: leftMs } : undefined;
  }

  private async welcome(claim: MachineClaim, nodeClaim: NodeClaim): Promise<void> {
    const { host, tenant, resting } = this.context;
    const { name } = claim.metadata;
    if (!this.joined.has(name)) {
      await revokeToken(tenant, claim.metadata);
      // For when the shim is no longer there to delete it.
      const secret = await host.get(Secrets, claim.metadata);
      const ownerReferences = [buildOwnerReference(MachineClaims, claim)];
      if (secret && !secret.metadata.ownerReferences)
        await host.patch(Secrets, claim.metadata, { metadata: { ownerReferences } });
      this.joined.add(name);
    }
    if (isConditionTrue(nodeClaim, "Initialized") && !this.working.has(name)) {
      resting.recordSuccess(getOffering(claim), this.deadlines.clock.getEarliestStart(claim));
      this.working.add(name);
    }
  }

  private async measure(claim: MachineClaim, pool: Pool): Promise<void> {
    const { nodes, measurements } = this.context;
    const type = typeOf(this.context, claim);
    const reported = nodes.byIndex("claim", claim.metadata.name)[0]?.status?.allocatable;
    const isCurrent =
      type?.shape === getAnnotation(claim, "shape") && type?.templateHash === getAnnotation(claim, "templateHash");
    if (type && isCurrent && reported) await measurements.record(pool, type, reported);
  }

  /** deleteFirst must also hold for the nodes that were made before it was set, and every node names its provider. */
  private async relabel(claim: MachineClaim, nodeClaim: NodeClaim, pool: Pool): Promise<void> {
    const { tenant, nodes, catalogue } = this.context;
    const stock = catalogue.resolve(pool);
    if ("reason" in stock) return;
    const type = typeOf(this.context, claim);
    const wanted = buildCapacityLabels(pool, type ?? findReplacementType(stock, getChargedResources(claim)));
    const provider = type?.labels.get(VClusterLabel.nodeProvider)?.[0];
    const labels = { ...wanted, [RESERVATION_LABEL]: wanted[RESERVATION_LABEL] ?? null };
    const mend = async (resource: Resource<KubeObject>, { metadata }: KubeObject): Promise<void> => {
      const isRight = ([CAPACITY_TYPE_LABEL, RESERVATION_LABEL] as const).every(
        (key) => metadata.labels?.[key] === wanted[key],
      );
      const missing = provider && !Object.hasOwn(metadata.labels ?? {}, VClusterLabel.nodeProvider);
      const added = missing ? { [VClusterLabel.nodeProvider]: provider } : {};
      if (!isRight || missing)
        await tenant.patch(resource, metadata, { metadata: { labels: { ...labels, ...added } } });
    };
    await mend(NodeClaims, nodeClaim);
    for (const node of nodes.byIndex("claim", claim.metadata.name)) await mend(Nodes, node);
  }

  /** If the ledger was deleted, the machines that exist must still count against the limits. */
  private async restoreReservation(cached: MachineClaim): Promise<void> {
    const { host, ledger, settings } = this.context;
    const isOurs = getAnnotation(cached, "capacity") && !isRefused(cached);
    const claim = isOurs ? await host.get(MachineClaims, cached.metadata) : undefined;
    if (!claim || isRefused(claim)) return;
    await ledger.reserve(
      claim.metadata.name,
      buildReservation(settings, claim.spec.pool, getChargedResources(claim)),
      {},
    );
  }
}
