import {
  type CapacityLookup,
  type CapacityState,
  getCapacityState,
  type PoolInstanceTypes,
  recordPool,
} from "@nodeyard/auto-nodes/pools";
import type { Pool } from "@nodeyard/config/karpenter-shim";
import { hasCode, type Ledger, type ReconcileResult } from "@nodeyard/kube";
import type { StatusUpdate } from "@nodeyard/types";
import type { KarpenterHandle } from "../bridge/handle.ts";
import type { OfferingBackoffs } from "../instance-types/backoff.ts";
import type { CapacityTracker } from "../instance-types/capacity-tracker.ts";
import type { InstanceTypeResolver } from "../instance-types/resolver.ts";
import type { JoinCheck, JoinTarget } from "../join/join-check.ts";
import { getLedgerNotReadyReason } from "../ledger/ledger.ts";
import type { NotReadyReason } from "../not-ready-reason.ts";
import type { Settings } from "../settings.ts";
import { withShownCapacityType } from "../workarounds/capacity-reservations.ts";
import { computeClassRevision } from "../workarounds/class-revision.ts";
import type { ProvisionerTrigger } from "../workarounds/provisioner-trigger.ts";
import type { NodeCounter } from "./node-counter.ts";
import { buildNodePool } from "./node-pool.ts";
import { buildObservation } from "./observation.ts";
import type { PoolReports } from "./reports.ts";
import { buildPoolStatus } from "./status.ts";
import type { PoolWriter } from "./writer.ts";

interface Dependencies {
  settings: Settings;
  resolver: Pick<InstanceTypeResolver, "resolve">;
  capacity: CapacityTracker;
  backoffs: Pick<OfferingBackoffs, "listActive">;
  counter: NodeCounter;
  joinCheck: Pick<JoinCheck, "result" | "target">;
  ledger: Pick<Ledger, "problem">;
  karpenter: Pick<KarpenterHandle, "failure">;
  provisioner: Pick<ProvisionerTrigger, "wake">;
  writer: PoolWriter;
  reports: Pick<PoolReports, "update">;
}

/** Reconciles a pool that the config has. */
export class ConfiguredPoolReconciler {
  private readonly lastStates = new Map<string, CapacityState>();

  constructor(private readonly deps: Dependencies) {}

  async reconcile(pool: Pool): Promise<ReconcileResult> {
    const { resolver, capacity, backoffs, joinCheck, ledger, karpenter, provisioner, writer, reports } = this.deps;
    const machineClass = await writer.applyClass(pool.name, pool.provider);
    const poolTypes = resolver.resolve(pool);
    const target = getLedgerNotReadyReason(ledger) ?? joinCheck.result;
    if (!target) return undefined;

    const getCapacity = capacity.createLookup(pool);
    const types = "types" in poolTypes ? poolTypes.types : [];
    const state = "reason" in target ? "unavailable" : getCapacityState(types, getCapacity);
    const invalid = await this.applyNodePool(pool, state);
    const { status, revision } = this.computeStatus(invalid ?? karpenter.failure ?? poolTypes, target, getCapacity);
    const shown = types.map((type) => withShownCapacityType(pool, type));
    const observation = buildObservation(status, shown, getCapacity, backoffs.listActive(pool.provider));
    const settings = recordPool(this.deps.settings, pool, joinCheck.target);
    reports.update(pool, { ...observation, settings, cluster: joinCheck.target?.cluster });
    await writer.saveClassStatus(machineClass, status, revision);

    if (state === "available" && this.lastStates.get(pool.name) === "unavailable") provisioner.wake();
    this.lastStates.set(pool.name, state);
    const nextChangeMs = capacity.getNextChangeMs(pool);
    return nextChangeMs === undefined ? undefined : { afterMs: nextChangeMs + 1 };
  }

  private async applyNodePool(pool: Pool, state: CapacityState): Promise<NotReadyReason | undefined> {
    try {
      await this.deps.writer.applyNodePool(
        buildNodePool(pool, this.deps.settings.joinNode.nodeRegistration.taints, state),
      );
      return undefined;
    } catch (error) {
      if (!hasCode(error, 422)) throw error;
      const message = `Karpenter refuses this pool. Fix it on the host: ${error.status.message}`;
      return { reason: "InvalidPool", message };
    }
  }

  private computeStatus(
    poolTypes: PoolInstanceTypes | NotReadyReason,
    target: JoinTarget | NotReadyReason,
    getCapacity: CapacityLookup,
  ): { status: StatusUpdate; revision?: string } {
    if ("reason" in poolTypes) return { status: { phase: "Failed", ...poolTypes } };
    if ("reason" in target) return { status: { phase: "Failed", ...target } };
    const { counter } = this.deps;
    const { name } = poolTypes.pool;
    const status = buildPoolStatus(poolTypes, getCapacity, {
      missingStaticNodes: counter.countMissingStaticNodes(name),
      nodesToReplace: counter.listNodesToReplace(name),
    });
    return { status, revision: computeClassRevision(poolTypes, target) };
  }
}
