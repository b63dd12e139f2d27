// Settings outside the pools with which Karpenter would get no node, or another node than it was told of.
import { parseQuantity, type Taint } from "@nodeyard/types";
import type * as z from "zod";
import { ALLOCATABLE_FLAGS, allocatableFields, RESERVABLE_RESOURCES } from "./allocatable.ts";
import { MAX_BUDGETS, MAX_DURATION_MS, MAX_NODES } from "./disruption.ts";
import type { KubeletConfig } from "./join-node.ts";
import type { Pool } from "./pool.ts";
import type { Config } from "./schema.ts";
import { isSameTaint } from "./taints.ts";

type Problem = [path: PropertyKey[], message: string];

const SIGNAL = /^((memory|allocatableMemory|pid)\.available|(node|image|container)fs\.(available|inodesFree))$/;

export function checkNodeSettings({ privateNodes, repair }: Config, context: z.RefinementCtx): void {
  // After a mistake in a value, zod comes here with what was written in its place.
  if (context.issues.length > 0) return;
  const { taints, kubeletExtraArgs } = privateNodes.joinNode.nodeRegistration;
  const refuse = (parent: string, problems: Iterable<Problem>): void => {
    for (const [path, message] of problems) {
      context.addIssue({ code: "custom", path: [...parent.split("."), ...path], message });
    }
  };
  refuse("privateNodes.kubelet.config", findKubeletProblems(privateNodes.kubelet.config));
  refuse("privateNodes.joinNode.nodeRegistration.kubeletExtraArgs", findFlagProblems(kubeletExtraArgs));
  refuse("privateNodes.joinNode.nodeRegistration.taints", findTaintProblems(taints, privateNodes.autoNodes ?? []));
  refuse("privateNodes.autoUpgrade", findUpgradeBudgetProblems(privateNodes.autoNodes ?? []));
  if (repair.after > MAX_DURATION_MS)
    refuse("repair", [[["after"], "is longer than Karpenter can count. Set enabled: false."]]);
}

/** A pool's own budgets have been checked, so these come from the one that concurrency adds. */
function* findUpgradeBudgetProblems(pools: Pool[]): Generator<Problem> {
  const full = pools.find(({ disruption: { budgets = [] } }) => budgets.length > MAX_BUDGETS);
  if (full) yield [["concurrency"], `adds a budget, and the pool ${full.name} has ${MAX_BUDGETS}. Remove one.`];
  if (pools.some(({ disruption }) => disruption.budgets?.some(({ nodes }) => Number(nodes) > MAX_NODES))) {
    yield [["concurrency"], "is more than Karpenter can count. Write 0 for no limit."];
  }
}

/** With each of these, the kubelet does not start. */
function* findKubeletProblems(config: KubeletConfig): Generator<Problem> {
  for (const { path, message } of allocatableFields.safeParse(config).error?.issues ?? []) yield [path, message];
  for (const list of ["kubeReserved", "systemReserved"] as const) {
    for (const name of Object.keys(config[list] ?? {})) {
      if (!RESERVABLE_RESOURCES.includes(name))
        yield [[list, name], `cannot be reserved. Use ${RESERVABLE_RESOURCES.join(", ")}.`];
    }
  }
  for (const [signal, threshold] of Object.entries(config.evictionHard ?? {})) {
    const path = ["evictionHard", signal];
    if (!SIGNAL.test(signal))
      yield [path, "is no eviction signal. Write memory.available or nodefs.available, for example."];
    else if (!threshold.endsWith("%") && parseQuantity(threshold) <= 0n)
      yield [path, "must be positive. 0% switches it off."];
  }
}

function* findFlagProblems(flags: { name: string; value: string }[]): Generator<Problem> {
  for (const [index, { name, value }] of flags.entries()) {
    const read = ALLOCATABLE_FLAGS.get(name);
    const issue = read && allocatableFields.safeParse(read(value)).error?.issues[0];
    if (issue) yield [[index, "value"], issue.message];
  }
}

function* findTaintProblems(joinTaints: Taint[], pools: Pool[]): Generator<Problem> {
  for (const [index, taint] of joinTaints.entries()) {
    if (taint.key.startsWith("karpenter.sh/")) yield [[index], "is Karpenter's own taint. Remove it."];
    if (joinTaints.findIndex((other) => isSameTaint(taint, other)) < index) {
      yield [[index], `repeats ${taint.key}:${taint.effect}, which a node can have only once. Remove one.`];
    }
    // The node keeps the join's value, and Karpenter counts on the pool's.
    const differs = (other: Taint): boolean => isSameTaint(taint, other) && (taint.value ?? "") !== (other.value ?? "");
    const pool = pools.find(({ taints }) => taints.some(differs));
    if (pool) yield [[index], `has another value in the taints of the pool ${pool.name}. Keep it in one place.`];
  }
}
