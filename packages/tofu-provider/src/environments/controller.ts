import { Controller, isConflict, type ReconcileResult, saveStatus, setFinalizer } from "@nodeyard/kube";
import {
  buildStatus,
  formatTimestamp,
  getErrorMessage,
  isDeleting,
  type NodeEnvironment,
  NodeEnvironments,
  parseKey,
  Secrets,
  type StatusUpdate,
  toKey,
} from "@nodeyard/types";
import type { Context } from "../context.ts";
import { hasPendingOrder } from "../stacks/orders.ts";
import { getEnvironmentKey, parseStack } from "../stacks/record.ts";
import { FINALIZER } from "./binding.ts";
import { describeMissingStack, isAwaitingEnvironment, pairStacks } from "./pairing.ts";
import { applyStage } from "./stages.ts";
import { type StageStatus, summarizeStages } from "./status.ts";
import { type EnvironmentStage, getStageStackName, STAGES } from "./templates.ts";

/** Applies each NodeEnvironment once, and destroys it a while after its last machine. */
export function createEnvironmentController(context: Context): Controller {
  const { host, environments, records, providers, locks, log, metrics } = context;
  const reconcile = (key: string): Promise<ReconcileResult> =>
    locks.hold(key, async () => {
      const environment = await host.get(NodeEnvironments, parseKey(key));
      if (environment && !isDeleting(environment))
        return reconcileNormal(context, await pairStacks(context, environment));
      if (!environment && (await isAwaitingEnvironment(context, key))) return undefined;
      return reconcileDeletion(context, key, environment);
    });
  return new Controller({ name: "environments", log, metrics, reconcile })
    .watch(environments)
    .watch(records, (record) => [getEnvironmentKey(parseStack(record))])
    .watch(providers, (provider) =>
      environments
        .list()
        .flatMap(({ metadata, spec }) => (spec.providerRef === provider.metadata.name ? toKey(metadata) : [])),
    );
}

async function reconcileNormal(context: Context, environment: NodeEnvironment): Promise<ReconcileResult> {
  const { host, records, stacks, config } = context;
  const key = toKey(environment.metadata);
  const missing = await describeMissingStack(context, environment);
  if (missing) {
    const status = buildStatus(environment, { phase: "Pending", reason: "Restored", message: missing });
    await saveStatus(host, NodeEnvironments, environment, { ...status, idleSince: undefined });
    return undefined;
  }
  const isUsed = records.byIndex("environment", key).some((record) => parseStack(record).subject.stage === "node");
  const idleSince = isUsed ? undefined : (environment.status?.idleSince ?? formatTimestamp(new Date()));
  const idleMs = idleSince ? Date.parse(idleSince) + config.environmentIdleDelay - Date.now() : Infinity;
  if (idleMs <= 0 && (await stacks.listMachineStacks(key)).length === 0) {
    await host.delete(NodeEnvironments, environment.metadata);
    return undefined;
  }

  const stages: [EnvironmentStage, StageStatus][] = [];
  for (const stage of STAGES) {
    const status = await applyStage(context, environment, stage);
    if (!status) continue;
    stages.push([stage, status]);
    if (status.phase !== "Available") break;
  }
  const { summary, afterMs } = summarizeStages(stages);
  await saveStatus(host, NodeEnvironments, environment, { ...buildStatus(environment, summary), idleSince });
  return { afterMs: Math.max(100, Math.min(afterMs, idleMs)) };
}

/** Also for the stacks of an environment whose finalizer someone removed. */
async function reconcileDeletion(
  context: Context,
  key: string,
  environment: NodeEnvironment | undefined,
): Promise<ReconcileResult> {
  const { host, stacks } = context;
  const reportPending = async (summary: Omit<StatusUpdate, "phase">): Promise<undefined> => {
    if (environment)
      await saveStatus(host, NodeEnvironments, environment, buildStatus(environment, { ...summary, phase: "Pending" }));
  };
  // A machine that only waits gets a new environment, which takes over whatever is left.
  const users = (await stacks.listMachineStacks(key)).filter(({ order }) => order ?? !environment);
  if (users.length > 0)
    return reportPending({ reason: "InUse", message: `It is destroyed when its ${users.length} machines are gone.` });

  await forgetUnreachableStage(context, key);
  for (const stage of STAGES.toReversed()) {
    try {
      if ((await stacks.tearDown(getStageStackName(key, stage))) === "going") {
        return await reportPending({ reason: "Destroying", message: `OpenTofu destroys the ${stage} stage.` });
      }
    } catch (error) {
      if (!isConflict(error))
        await reportPending({ reason: "DestroyFailed", message: `Trying again: ${getErrorMessage(error)}` });
      throw error;
    }
  }
  if (environment) await setFinalizer(host, NodeEnvironments, environment, { finalizer: FINALIZER, isPresent: false });
  return undefined;
}

/** By deleting a tenant's kubeconfig, the operator confirms that the tenant is gone. Its network must still be destroyed. */
async function forgetUnreachableStage({ host, stacks, namespace }: Context, key: string): Promise<void> {
  const stack = await stacks.get(getStageStackName(key, "kubernetes"));
  const name = stack?.inputs?.kubeconfig?.name;
  if (stack && name && !hasPendingOrder(stack) && !(await host.get(Secrets, { namespace, name })))
    await stacks.forget(stack);
}
