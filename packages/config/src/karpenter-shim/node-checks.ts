// Settings outside the pools with which a node would not start, or would differ from what Karpenter expects.
import { parseQuantity, type Taint } from "@nodeyard/types";
import { nestProblems, type Problem } from "../problem.ts";
import { ALLOCATABLE_FLAGS, allocatableFields, RESERVABLE_RESOURCES } from "./allocatable.ts";
import { MAX_BUDGETS, MAX_DURATION_MS, MAX_NODES } from "./disruption.ts";
import type { Config } from "./fields.ts";
import type { KubeletConfig } from "./join-node.ts";
import type { Pool } from "./pool.ts";
import { isSameTaint } from "./taints.ts";

const SIGNAL = /^((memory|allocatableMemory|pid)\.available|(node|image|container)fs\.(available|inodesFree))$/;

export function* findNodeProblems({ privateNodes, repair }: Config): Generator<Problem> {
  const { autoNodes: pools = [], joinNode, kubelet } = privateNodes;
  const { taints, kubeletExtraArgs } = joinNode.nodeRegistration;
  const registration = ["privateNodes", "joinNode", "nodeRegistration"];
  yield* nestProblems(["privateNodes", "kubelet", "config"], findKubeletProblems(kubelet.config));
  yield* nestProblems([...registration, "kubeletExtraArgs"], findFlagProblems(kubeletExtraArgs));
  yield* nestProblems([...registration, "taints"], findTaintProblems(taints, pools));
  yield* nestProblems(["privateNodes", "autoUpgrade"], findUpgradeBudgetProblems(pools));
  if (repair.after > MAX_DURATION_MS) {
    yield { path: ["repair", "after"], message: "is too long for Karpenter. Set enabled: false." };
  }
}

/** A pool's own budgets have been checked, so these come from the one that concurrency adds. */
function* findUpgradeBudgetProblems(pools: Pool[]): Generator<Problem> {
  const full = pools.find(({ disruption: { budgets = [] } }) => budgets.length > MAX_BUDGETS);
  const path = ["concurrency"];
  if (full) yield { path, message: `adds a budget, and the pool ${full.name} has ${MAX_BUDGETS}. Remove one.` };
  if (pools.some(({ disruption }) => disruption.budgets?.some(({ nodes }) => Number(nodes) > MAX_NODES))) {
    yield { path, message: "is too large for Karpenter. Write 0 for no limit." };
  }
}

/** With each of these, the kubelet does not start. */
function* findKubeletProblems(config: KubeletConfig): Generator<Problem> {
  for (const { path, message } of allocatableFields.safeParse(config).error?.issues ?? []) yield { path, message };
  for (const list of ["kubeReserved", "systemReserved"] as const) {
    for (const name of Object.keys(config[list] ?? {})) {
      if (!RESERVABLE_RESOURCES.includes(name))
        yield { path: [list, name], message: `cannot be reserved. Use ${RESERVABLE_RESOURCES.join(", ")}.` };
    }
  }
  for (const [signal, threshold] of Object.entries(config.evictionHard ?? {})) {
    const path = ["evictionHard", signal];
    if (!SIGNAL.test(signal))
      yield { path, message: "is not an eviction signal. Write memory.available or nodefs.available, for example." };
    else if (!threshold.endsWith("%") && parseQuantity(threshold) <= 0n)
      yield { path, message: "must be positive. 0% switches it off." };
  }
}

function* findFlagProblems(flags: { name: string; value: string }[]): Generator<Problem> {
  for (const [index, { name, value }] of flags.entries()) {
    const read = ALLOCATABLE_FLAGS.get(name);
    const issue = read && allocatableFields.safeParse(read(value)).error?.issues[0];
    if (issue) yield { path: [index, "value"], message: issue.message };
  }
}

function* findTaintProblems(joinTaints: Taint[], pools: Pool[]): Generator<Problem> {
  for (const [index, taint] of joinTaints.entries()) {
    const path = [index];
    if (taint.key.startsWith("karpenter.sh/")) yield { path, message: "is Karpenter's own taint. Remove it." };
    if (joinTaints.findIndex((other) => isSameTaint(taint, other)) < index) {
      yield { path, message: `repeats ${taint.key}:${taint.effect}, which a node can have only once. Remove one.` };
    }
    // The node keeps the join's value, and Karpenter expects the pool's.
    const differs = (other: Taint): boolean => isSameTaint(taint, other) && (taint.value ?? "") !== (other.value ?? "");
    const pool = pools.find(({ taints }) => taints.some(differs));
    if (pool)
      yield { path, message: `has another value in the taints of the pool ${pool.name}. Keep it in one place.` };
  }
}
