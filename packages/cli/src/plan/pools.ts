// What becomes of the pools of one tenant.
import { getAnnotation, type MachineType } from "@nodeyard/auto-nodes/pools";
import { findTypeCost, groupBy, type MachineClaim } from "@nodeyard/types";
import { addCosts, addSomeCosts, toCost } from "./cost.ts";
import { keepMachine, listReplacementTypes, type PlanContext, planMachine, removeMachine } from "./machines.ts";
import { describeBlocker, describeReason } from "./messages.ts";
import { listPoolNotes } from "./notes.ts";
import type { Addition, MachinePlan, Note, PoolPlan } from "./plan.ts";
import type { ConfiguredPool, PoolChange } from "./pool-change.ts";
import { findSpareChange } from "./spare.ts";

export function planPools(changes: PoolChange[], context: PlanContext): PoolPlan[] {
  const configured = changes.filter((change) => change.state === "configured");
  const removed = changes.filter(({ state }) => state === "removed");
  // Where a new machine needs an old one's capacity, the shim drains the old one first.
  for (const claim of removed.flatMap(({ claims }) => claims)) context.launches.release(claim);
  for (const change of configured) {
    context.launches.setMachines(change.pool, change.claims);
    for (const claim of listCounted(change).slice(change.pool.quantity ?? Infinity))
      context.launches.release(claim, change.pool);
  }
  // Missing machines are launched at once, and replacements get the capacity that is left.
  const additions = new Map<PoolChange, Addition[]>(configured.map((change) => [change, planMissing(change, context)]));
  const machines = new Map(changes.map((change) => [change, planMachines(change, context)]));

  const added = [...additions.values()].flat().reduce((sum, { count }) => sum + count, 0);
  const isStatic = ({ report }: PoolChange): number => Number(report?.quantity !== undefined);
  // New static machines take the pods of as many removed ones, as after a renaming.
  const leaving = removed.toSorted((a, b) => isStatic(b) - isStatic(a)).flatMap(({ claims }) => claims);
  for (const claims of groupBy(leaving.slice(added), ({ spec }) => `${spec.pool}/${spec.typeRef}`).values()) {
    const [change, more] = planSuccessors(claims, configured, context) ?? [];
    if (change && more) additions.get(change)?.push(...more);
  }
  return changes.map((change) => summarize(change, machines.get(change) ?? [], additions.get(change) ?? [], context));
}

/** A quantity does not count the nodes of the tenant's own NodePools. */
function listCounted({ claims }: PoolChange): MachineClaim[] {
  return claims.filter((claim) => !getAnnotation(claim, "ownNodePool"));
}

function countSurplus(change: PoolChange): number {
  return change.state === "configured"
    ? listCounted(change).length - (change.pool.quantity ?? listCounted(change).length)
    : 0;
}

function planMachines(change: PoolChange, context: PlanContext): MachinePlan[] {
  const { providers } = context;
  const surplus = countSurplus(change);
  const freed = new Set(change.state === "configured" ? findSpareChange(change)?.freed : []);
  return change.claims.map((claim): MachinePlan => {
    if (change.state === "removed") return removeMachine(claim, "PoolRemoved", providers);
    if (change.state === "unlisted") return keepMachine(claim, providers);
    if (change.state !== "configured") {
      const kept = keepMachine(claim, providers);
      return {
        ...kept,
        action: "unknown",
        ...describeReason("NotRecorded"),
        cost: { ...kept.cost, after: toCost(undefined) },
      };
    }
    if (freed.has(claim.metadata.name)) return removeMachine(claim, "SpareLowered", providers);
    if (surplus <= 0 || getAnnotation(claim, "ownNodePool")) return planMachine(claim, change, context);
    if (change.pool.quantity === 0) return removeMachine(claim, "QuantityLowered", providers);
    const plan = planMachine(claim, change, context);
    return plan.action === "keep" ? { ...plan, action: "may-remove", ...describeReason("QuantityLowered") } : plan;
  });
}

function planMissing(change: ConfiguredPool, context: PlanContext): Addition[] {
  const spare = findSpareChange(change);
  if (spare) return launch(change, { ...spare, count: spare.added }, context);
  const note = { reason: "BelowQuantity", message: `The pool's quantity is ${change.pool.quantity}.` };
  return launch(change, { types: change.drift.poolTypes?.types ?? [], count: -countSurplus(change), note }, context);
}

/** The machines that a dynamic pool would add for the pods of removed ones, which are all of one type. */
function planSuccessors(
  claims: MachineClaim[],
  pools: ConfiguredPool[],
  context: PlanContext,
): [ConfiguredPool, Addition[]] | undefined {
  const [claim] = claims;
  if (!claim) return undefined;
  const [change] = pools
    .filter((each) => each.pool.quantity === undefined && listReplacementTypes(claim, each).length > 0)
    // A new pool is more likely the removed one under another name.
    .sort((a, b) => Number(!!a.report) - Number(!!b.report) || (b.pool.weight ?? 0) - (a.pool.weight ?? 0));
  if (!change) return undefined;
  const message = `For the pods of the removed pool ${claim.spec.pool}, if they may run here and fit on no other node.`;
  const note = { reason: "PodsOfRemovedPool", message };
  return [change, launch(change, { types: listReplacementTypes(claim, change), count: claims.length, note }, context)];
}

function launch(
  { pool }: ConfiguredPool,
  { types, count, note }: { types: MachineType[]; count: number; note: Note },
  { launches, providers }: PlanContext,
): Addition[] {
  return launches.add(pool, types, count).map((each) => ({
    count: each.count,
    type: each.type?.name,
    ...note,
    blockedBy: describeBlocker(each, false),
    cost: toCost(each.type && findTypeCost(providers.after.get(pool.provider)?.provider, each.type.name), each.count),
  }));
}

function summarize(change: PoolChange, machines: MachinePlan[], additions: Addition[], context: PlanContext): PoolPlan {
  const count = (...actions: MachinePlan["action"][]): number =>
    machines.filter(({ action }) => actions.includes(action)).length;
  const add = additions.reduce((sum, addition) => sum + addition.count, 0);
  const surplus = Math.max(0, countSurplus(change));
  const remove = Math.max(surplus, count("remove"));
  const counted = new Set(listCounted(change).map(({ metadata }) => metadata.name));
  const getCosts = (isCounted: boolean): MachinePlan["cost"]["after"][] =>
    machines.filter(({ name }) => counted.has(name) === isCounted).map(({ cost }) => cost.after);
  const staying = [addSomeCosts(getCosts(true), counted.size - surplus), ...getCosts(false)];
  const before = machines.length;
  return {
    name: change.name,
    counts: {
      before,
      after: before + add - remove,
      add,
      replace: Math.min(count("replace"), before - remove),
      remove,
      uncertain: count("may-replace", "unknown"),
    },
    cost: {
      before: addCosts(machines.map(({ cost }) => cost.before)),
      after: addCosts([...staying, ...additions.map(({ cost }) => cost)]),
    },
    machines,
    additions,
    notes: listPoolNotes(change, machines, additions, context),
  };
}
