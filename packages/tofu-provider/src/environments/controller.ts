import { Controller, isConflict, type ReconcileResult, saveStatus, setFinalizer } from "@nodeyard/kube";
import {
  buildStatus,
  type Condition,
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
import { getEnvironmentKey, hasPendingOrder, parseStack } from "../stacks/record.ts";
import { FINALIZER } from "./binding.ts";
import { describeMissingStack, isAwaitingEnvironment, pairStacks } from "./pairing.ts";
import { applyStage, type StageStatus } from "./stages.ts";
import { getStageStackName, STAGES } from "./templates.ts";

const CONDITIONS = { infrastructure: "Provisioned", kubernetes: "KubernetesProvisioned" };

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

  const conditions: Condition[] = [];
  let progress: StageStatus = { phase: "Available", reason: "Applied", message: "" };
  for (const stage of STAGES) {
    const step = await applyStage(context, environment, stage);
    if (!step) continue;
    progress = step;
    conditions.push({
      type: CONDITIONS[stage],
      status: step.reason === "Applied" ? "True" : "False",
      reason: step.reason,
    });
    if (step.phase !== "Available") break;
  }
  const { phase, reason, message, afterMs = 300_000 } = progress;
  const summary = { phase, reason, message: message || "Machines can be built in it.", conditions };
  await saveStatus(host, NodeEnvironments, environment, { ...buildStatus(environment, summary), idleSince });
  return { afterMs: Math.max(100, Math.min(afterMs, idleMs)) };
}

/** Also for the stacks of an environment that went without its finalizer. */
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
    return reportPending({ reason: "InUse", message: `It is destroyed when its ${users.length} machines have gone.` });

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

/** Deleting a tenant's kubeconfig is the operator's word that the tenant is gone. Its network must still be destroyed. */
async function forgetUnreachableStage({ host, stacks, namespace }: Context, key: string): Promise<void> {
  const stack = await stacks.get(getStageStackName(key, "kubernetes"));
  const name = stack?.inputs?.kubeconfig?.name;
  if (stack && name && !hasPendingOrder(stack) && !(await host.get(Secrets, { namespace, name })))
    await stacks.forget(stack);
}
