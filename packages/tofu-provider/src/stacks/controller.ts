import { Controller, type ReconcileResult } from "@nodeyard/kube";
import { toKey } from "@nodeyard/types";
import type { Context } from "../context.ts";
import { bindToEnvironment } from "../environments/binding.ts";
import { decideNextStep } from "./orders.ts";
import { parseStack } from "./record.ts";

/** Gives each stack its next order. */
export function createStackController(context: Context): Controller {
  const { records, environments, log, metrics } = context;
  return new Controller({ name: "stacks", log, metrics, workers: 8, reconcile: (key) => reconcile(context, key) })
    .watch(records)
    .watch(environments, ({ metadata }) =>
      records.byIndex("environment", toKey(metadata)).map((record) => toKey(record.metadata)),
    );
}

async function reconcile(context: Context, key: string): Promise<ReconcileResult | void> {
  const record = context.records.get(key);
  if (!record) return;
  const stack = parseStack(record);
  const step = decideNextStep(stack, Date.now());
  if (step === "bind") return bindToEnvironment(context, stack);
  return step === "destroy" ? context.stacks.order(stack, "destroy") : step;
}
