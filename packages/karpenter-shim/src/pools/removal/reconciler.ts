import { isRemovedPool } from "@nodeyard/auto-nodes/pools";
import type { Client, ReconcileResult } from "@nodeyard/kube";
import {
  type KubeObject,
  type MachineClaim,
  type MachineClass,
  MachineClasses,
  NodePools,
  NodeyardLabel,
} from "@nodeyard/types";
import type { ClaimLister, Lister, NodePoolLister } from "../../informers.ts";
import type { Settings } from "../../settings.ts";
import { buildRemovedNodePool } from "../../workarounds/removed-pool.ts";
import type { NodeCounter } from "../node-counter.ts";
import type { PoolWriter } from "../writer.ts";
import { getRemovalBudgets } from "./budgets.ts";
import type { RemovedPoolDrainer } from "./drain.ts";

/** No watch shows a missed heartbeat, or the end of a scheduled budget. */
const POLL_MS = 1000;

interface Dependencies {
  tenant: Client;
  settings: Settings;
  claims: ClaimLister;
  classes: Lister<MachineClass>;
  nodePools: NodePoolLister;
  counter: Pick<NodeCounter, "countMissingStaticNodes">;
  drainer: Pick<RemovedPoolDrainer, "drain" | "forget">;
  writer: Pick<PoolWriter, "applyClass" | "applyNodePool" | "saveClassStatus">;
}

/** Reconciles a name that is no pool in the config. A removed pool's class and NodePool stay until its machines are gone. */
export class RemovedPoolReconciler {
  constructor(private readonly deps: Dependencies) {}

  async reconcile(name: string): Promise<ReconcileResult | void> {
    const { tenant, settings, classes, nodePools, claims, drainer, writer } = this.deps;
    const remaining = claims.byIndex("pool", name);
    if (isRemovedPool(settings, name) && remaining.length > 0) return this.drain(name, remaining);
    drainer.forget(name);
    const isOurs = ({ metadata }: KubeObject): boolean => metadata.labels?.[NodeyardLabel.pool] === name;
    const [machineClass, nodePool] = [classes.get(name), nodePools.get(name)];
    if (!machineClass) return;
    if (!settings.drainsOtherPools || !isOurs(machineClass)) {
      const message = "The host has no pool of this name switched on. Nothing is launched, and its nodes stay.";
      return writer.saveClassStatus(machineClass, { phase: "Failed", reason: "NotConfigured", message });
    }
    if (nodePool && isOurs(nodePool)) await tenant.delete(NodePools, nodePool.metadata);
    return tenant.delete(MachineClasses, machineClass.metadata);
  }

  private async drain(name: string, claims: MachineClaim[]): Promise<ReconcileResult> {
    const { nodePools, counter, drainer, writer } = this.deps;
    // First, because the tenant can refuse the writes that follow.
    await drainer.drain(name, claims);
    // Karpenter plans a replacement only while some dynamic NodePool is ready, and refills a static one in a tight loop.
    const phase = counter.countMissingStaticNodes(name) > 0 ? "Pending" : "Available";
    const message =
      "The pool was removed on the host. Its nodes are drained within its budgets, after their replacements where there can be any.";
    const [providerRef = ""] = claims.map(({ spec }) => spec.providerRef).sort();
    const machineClass = await writer.applyClass(name, providerRef);
    await writer.applyNodePool(buildRemovedNodePool(name, getRemovalBudgets(claims)));
    // As the revision, so that Karpenter checks for drift again once the NodePool that replaced a static one is cached.
    const nodePoolUid = nodePools.get(name)?.metadata.uid;
    await writer.saveClassStatus(machineClass, { phase, reason: "Draining", message }, nodePoolUid);
    return { afterMs: POLL_MS };
  }
}
