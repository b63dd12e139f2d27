import { isDeepStrictEqual } from "node:util";
import type { Pool } from "@nodeyard/config/karpenter-shim";
import { Controller, hasCode, type Informer, type ReconcileResult, saveStatus } from "@nodeyard/kube";
import {
  buildStatus,
  computeDigest,
  type KubeObject,
  type MachineClaim,
  type MachineClass,
  MachineClasses,
  type NodePool,
  NodePools,
  NodeyardLabel,
  type StatusUpdate,
} from "@nodeyard/types";
import { type Context, isRemovedPool, roomsOf } from "../informers.ts";
import type { CapacityLookup } from "../instance-types/capacity.ts";
import type { PoolInstanceTypes } from "../instance-types/resolver.ts";
import type { JoinTarget } from "../join/join-check.ts";
import { getLedgerNotReadyReason } from "../ledger/ledger.ts";
import type { NotReadyReason } from "../not-ready-reason.ts";
import { countMissingStaticNodes, listNodesToReplace } from "./counts.ts";
import { buildNodePool } from "./node-pool.ts";
import { buildRemovedNodePool, deleteIfOtherMode, PoolRemoval, REMOVAL_POLL_MS } from "./removal.ts";
import type { PoolReports } from "./reports.ts";
import {
  buildReplaceableCondition,
  type CapacityState,
  findStaticShortage,
  formatReadyMessage,
  getCapacityState,
} from "./status.ts";

/** The changes of a burst share one look at the pool. */
const DEBOUNCE_MS = 100;

/** Keeps a NodePool and a MachineClass in the tenant for each pool. Karpenter launches only on a class that is Ready. */
export class PoolController {
  /** What was last applied, by kind and name, and the object that it made. */
  private readonly applied = new Map<string, unknown>();
  private readonly vacancies = new Map<string, CapacityState>();
  private readonly removals = new Map<string, PoolRemoval>();

  constructor(
    private readonly context: Context,
    private readonly reports: PoolReports,
  ) {}

  async run(signal: AbortSignal): Promise<void> {
    const { settings, classes, nodePools, nodeClaims, claims, providers, ledgers, joinCheck, resting, log, metrics } =
      this.context;
    const controller = new Controller({
      name: "pools",
      log,
      metrics,
      resyncMs: 30_000,
      reconcile: (name) => this.reconcile(name),
    });
    const soon = (...names: string[]): [] => {
      for (const name of names) controller.enqueue(name, DEBOUNCE_MS);
      return [];
    };
    const all = (): [] => soon(...settings.pools.keys());
    joinCheck.onChange = resting.onChange = this.context.karpenter.onChange = all;
    this.context.ledger.onProblemChange(all);
    all();
    const { heartbeats } = this.context.catalogue;
    const stopNoting = providers.onChange(({ key, after }) => heartbeats.observe(key, after));
    await controller
      .watch(classes)
      .watch(nodePools, ({ metadata, spec }) => soon(metadata.name, spec.template.spec.nodeClassRef.name))
      .watch(nodeClaims, ({ spec }) => soon(spec.nodeClassRef.name))
      .watch(claims, ({ spec }) => soon(spec.pool))
      .watch(providers, ({ metadata }) =>
        soon(...[...settings.pools.values()].flatMap(({ name, provider }) => (provider === metadata.name ? name : []))),
      )
      .watch(ledgers, all)
      .run(signal)
      .finally(stopNoting);
  }

  private async reconcile(name: string): Promise<ReconcileResult | void> {
    const { settings, classes, catalogue, joinCheck, resting } = this.context;
    const pool = settings.pools.get(name);
    if (!pool) return this.retire(name);
    const metadata = { name, labels: { [NodeyardLabel.pool]: name } };
    const machineClass = await this.apply(classes, { metadata, spec: { providerRef: pool.provider } });
    const [stock, target] = [catalogue.resolve(pool), getLedgerNotReadyReason(this.context.ledger) ?? joinCheck.result];
    if (!target) return undefined;

    const rooms = roomsOf(this.context, pool);
    const capacityState = "reason" in stock || "reason" in target ? "closed" : getCapacityState(stock.types, rooms);
    const invalid = await this.applyNodePool(pool, capacityState);
    const { summary, revision } = this.assess(invalid ?? this.context.karpenter.failure ?? stock, target, rooms);
    this.reports.note(pool, summary, "types" in stock ? stock.types : [], rooms);
    await this.report(machineClass, summary, revision);
    // Left alone, Karpenter looks at its pending pods only every ten seconds.
    if (capacityState === "open" && this.vacancies.get(name) === "closed") this.context.karpenter.wake();
    this.vacancies.set(name, capacityState);
    const evidenceMs = pool.deleteFirst ? catalogue.heartbeats.remainingMs(pool.provider) : 0;
    const afterMs = Math.min(resting.remainingMs ?? Infinity, evidenceMs || Infinity) + 1;
    return afterMs === Infinity ? undefined : { afterMs };
  }

  private assess(
    stock: PoolInstanceTypes | NotReadyReason,
    target: JoinTarget | NotReadyReason,
    rooms: CapacityLookup,
  ): { summary: StatusUpdate; revision?: string } {
    if ("reason" in stock) return { summary: { phase: "Failed", ...stock } };
    if ("reason" in target) return { summary: { phase: "Failed", ...target } };
    const { name } = stock.pool;
    const short = findStaticShortage(stock, rooms, countMissingStaticNodes(this.context, name));
    const replaceable = buildReplaceableCondition(stock, rooms, listNodesToReplace(this.context, name));
    const summary: StatusUpdate = short
      ? { phase: "Pending", ...short }
      : { phase: "Available", reason: "Ready", message: replaceable.message ?? formatReadyMessage(stock, rooms) };
    return {
      summary: { ...summary, conditions: [replaceable] },
      revision: computeDigest([stock.digest, target.version]),
    };
  }

  /** The class and the NodePool of a removed pool stay until its machines are gone. */
  private async retire(name: string): Promise<ReconcileResult | void> {
    const { tenant, settings, classes, nodePools, claims } = this.context;
    const left = claims.byIndex("pool", name);
    if (isRemovedPool(settings, name) && left.length > 0) return this.drainPool(name, left);
    this.removals.delete(name);
    const isOurs = ({ metadata }: KubeObject): boolean => metadata.labels?.[NodeyardLabel.pool] === name;
    const [machineClass, nodePool] = [classes.get(name), nodePools.get(name)];
    if (!machineClass) return;
    if (!settings.drainsOtherPools || !isOurs(machineClass)) {
      const message = "The host has no pool of this name switched on. Nothing is launched, and its nodes stay.";
      return this.report(machineClass, { phase: "Failed", reason: "NotConfigured", message });
    }
    if (nodePool && isOurs(nodePool)) await tenant.delete(NodePools, nodePool.metadata);
    return tenant.delete(MachineClasses, machineClass.metadata);
  }

  private async drainPool(name: string, left: MachineClaim[]): Promise<ReconcileResult> {
    const { context } = this;
    const removal = this.removals.get(name) ?? new PoolRemoval(context, name);
    this.removals.set(name, removal);
    // First, because the tenant can refuse the writes that follow.
    const summary = await removal.advance(left);
    const [providerRef = ""] = left.map(({ spec }) => spec.providerRef).sort();
    const metadata = { name, labels: { [NodeyardLabel.pool]: name } };
    const machineClass = await this.apply(context.classes, { metadata, spec: { providerRef } });
    await this.writeNodePool(buildRemovedNodePool(name, left));
    // Karpenter looks for drift again once the NodePool that replaced a static one is known here.
    await this.report(machineClass, summary, context.nodePools.get(name)?.metadata.uid);
    return { afterMs: REMOVAL_POLL_MS };
  }

  private async writeNodePool(wanted: NodePool): Promise<void> {
    await deleteIfOtherMode(this.context, wanted);
    await this.apply(this.context.nodePools, wanted);
  }

  private async applyNodePool(pool: Pool, capacityState: CapacityState): Promise<NotReadyReason | undefined> {
    const { settings } = this.context;
    try {
      await this.writeNodePool(buildNodePool(pool, settings.joinNode.nodeRegistration.taints, capacityState));
      return undefined;
    } catch (error) {
      if (!hasCode(error, 422)) throw error;
      return {
        reason: "InvalidPool",
        message: `Karpenter refuses this pool. Mend it on the host: ${error.status.message}`,
      };
    }
  }

  /** Skips the write while neither the wish nor the stored spec has changed. */
  private async apply<T extends KubeObject>(cache: Informer<T>, wanted: T): Promise<T> {
    const key = `${cache.resource.kind}/${wanted.metadata.name}`;
    const stateOf = ({ metadata: { uid, generation, labels } }: T): unknown => ({ wanted, uid, generation, labels });
    const cached = cache.get(wanted.metadata.name);
    if (cached && isDeepStrictEqual(this.applied.get(key), stateOf(cached))) return cached;
    const stored = await this.context.tenant.apply(cache.resource, wanted);
    this.applied.set(key, stateOf(stored));
    return stored;
  }

  private async report(machineClass: MachineClass, summary: StatusUpdate, revision?: string): Promise<void> {
    const { tenant, tenantEvents, log } = this.context;
    await saveStatus(tenant, MachineClasses, machineClass, { ...buildStatus(machineClass, summary), revision });
    const { reason, message } = summary.conditions?.find(({ status }) => status === "False") ?? summary;
    if (reason === "Ready" || message === machineClass.status?.message) return;
    log.warn({ pool: machineClass.metadata.name, reason, detail: message }, "pool is held up");
    await tenantEvents.record(MachineClasses, machineClass, {
      type: "Warning",
      reason: reason ?? "",
      message: message ?? "",
    });
  }
}
