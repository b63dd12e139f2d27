import { PermanentFailure } from "@nodeyard/provider";
import { getErrorMessage, GROUP, type NodeEnvironment, type NodeProvider, toKey } from "@nodeyard/types";
import type { Context } from "../context.ts";
import { buildDraft } from "../stacks/draft.ts";
import { getCurrentResult, getRetryDelayMs } from "../stacks/orders.ts";
import type { Stack } from "../stacks/record.ts";
import type { StackDraft } from "../stacks/stacks.ts";
import { readEnvironmentValues } from "./binding.ts";
import { enableCloudController, servesNativeIds } from "./cloud-controller.ts";
import { APPLIED, type StageStatus } from "./status.ts";
import { type EnvironmentStage, getStageStackName, getStageTemplates } from "./templates.ts";

/** A new value reapplies both stages, from their current templates. */
const REAPPLY = `${GROUP}/reapply`;

/** Takes a stage one step towards being applied. Undefined if the environment has no such stage. */
export async function applyStage(
  context: Context,
  environment: NodeEnvironment,
  stage: EnvironmentStage,
): Promise<StageStatus | undefined> {
  const { stacks } = context;
  const name = getStageStackName(toKey(environment.metadata), stage);
  const applying: StageStatus = {
    phase: "Pending",
    reason: "Applying",
    message: `OpenTofu applies the ${stage} stage.`,
  };
  try {
    const stack = await stacks.get(name);
    // An earlier environment of this name was being destroyed.
    if (stack?.order?.goal === "destroy")
      return await stacks.tearDown(name).then(() => ({ ...applying, afterMs: 1000 }));
    if (stack) return (await reconcileStack(context, environment, stack)) ?? applying;

    const draft = await buildStageDraft(context, environment, stage);
    if (!draft || "phase" in draft) return draft;
    await stacks.create(name, { ...draft, order: { run: 1, goal: "apply" } });
    return applying;
  } catch (error) {
    if (!(error instanceof PermanentFailure)) throw error;
    return { phase: "Failed", reason: error.reason, message: getErrorMessage(error), afterMs: 5000 };
  }
}

/** Undefined while an order is pending. A failed stage keeps its state, so the retry continues from there. */
async function reconcileStack(
  context: Context,
  environment: NodeEnvironment,
  stack: Stack,
): Promise<StageStatus | undefined> {
  const result = getCurrentResult(stack);
  if (!result) return undefined;
  const { failure } = result;
  const isReapplyRequested = environment.metadata.annotations?.[REAPPLY] !== stack.subject.reapply;

  if (!failure && !isReapplyRequested)
    return (await enableCloudController(context, environment, stack)) ? undefined : APPLIED;

  const draft = await buildStageDraft(context, environment, stack.subject.stage as EnvironmentStage);
  if (!draft || "phase" in draft) return draft ?? APPLIED;
  const afterMs = getRetryDelayMs(result, Date.now());
  if (failure && afterMs > 0 && !isReapplyRequested && draft.subject.revision === stack.subject.revision)
    return { phase: "Failed", ...failure, afterMs };
  // The new module may need other plugins.
  await context.stacks.order(stack, "apply", { ...draft, journal: { ...stack.journal, lockFile: undefined } });
  return undefined;
}

function findTenantKubeconfig(
  provider: NodeProvider | undefined,
  namespace: string | undefined,
): { name: string; key?: string } | undefined {
  const grant = provider?.spec.terraform?.tenantKubeconfigs?.find(({ claimNamespace }) => claimNamespace === namespace);
  return grant && { name: grant.secretName, key: grant.key };
}

async function buildStageDraft(
  context: Context,
  environment: NodeEnvironment,
  stage: EnvironmentStage,
): Promise<StackDraft | StageStatus | undefined> {
  const { metadata, spec } = environment;
  const provider = context.providers.get(spec.providerRef);
  if (!provider)
    throw new PermanentFailure("ProviderNotFound", `NodeProvider ${spec.providerRef} does not exist. Create it.`);
  const template = getStageTemplates(provider)[stage];
  if (!template) return undefined;
  const kubeconfig = stage === "kubernetes" ? findTenantKubeconfig(provider, metadata.namespace) : undefined;
  if (stage === "kubernetes" && !kubeconfig) {
    // Without one, a kubernetes plugin would use the cluster that it runs in, which is the host.
    const message = `The kubernetes stage is left out. To run it, add ${metadata.namespace} to the provider's tenantKubeconfigs.`;
    return { phase: "Available", reason: "NotGranted", message };
  }
  const request = {
    stage,
    owner: toKey(metadata),
    reapply: metadata.annotations?.[REAPPLY],
    provider,
    template,
    tenant: spec.tenant,
  };
  const values = { kubeVersion: await findKubeVersion(context, request.owner, stage) };
  const hasNativeIds = await servesNativeIds(context, environment);
  const draft = await buildDraft(context, { ...request, properties: spec.properties ?? {}, hasNativeIds, values });
  return {
    ...draft,
    inputs: draft.inputs && { ...draft.inputs, kubeconfig },
    environment: await readEnvironmentValues(context, environment),
  };
}

/** That of the environment's newest machine. While it has none, that of the stage's last apply. */
async function findKubeVersion({ stacks }: Context, key: string, stage: EnvironmentStage): Promise<unknown> {
  const createdAt = ({ metadata }: Stack): number => new Date(metadata.creationTimestamp ?? 0).getTime();
  const newestFirst = (await stacks.listMachineStacks(key)).sort((a, b) => createdAt(b) - createdAt(a));
  const candidates = [...newestFirst, await stacks.get(getStageStackName(key, stage))];
  return candidates.map((stack) => stack?.inputs?.vcluster.kubeVersion).find(Boolean);
}
