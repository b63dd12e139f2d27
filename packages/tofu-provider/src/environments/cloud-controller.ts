// An environment installs the cloud's own controller once its machines get native provider IDs.
import { hasNativeProviderIds, type Labels, type NodeEnvironment, toKey } from "@nodeyard/types";
import type { Context } from "../context.ts";
import { CCM_PROPERTY } from "../stacks/draft.ts";
import { readClaim, type Stack } from "../stacks/record.ts";
import { readEnvironmentValues } from "./binding.ts";

/** Also after its provider has gone back to nodeyard's IDs, for as long as it has a machine with a native one. */
export async function servesNativeIds(
  { providers, stacks }: Context,
  { metadata, spec }: NodeEnvironment,
): Promise<boolean> {
  const provider = providers.get(spec.providerRef);
  if (provider && hasNativeProviderIds(provider)) return true;
  return (await stacks.listMachineStacks(toKey(metadata))).some((stack) => readClaim(stack)?.spec.nativeProviderID);
}

/**
 * Orders an applied stage again if it lacks the controller, and returns whether it did. It keeps the stage's module and
 * plugins, because a newer template could replace the network under the running machines.
 */
export async function enableCloudController(
  context: Context,
  environment: NodeEnvironment,
  stack: Stack,
): Promise<boolean> {
  const { inputs, archive } = stack;
  const provider = context.providers.get(environment.spec.providerRef);
  if (!inputs || !provider || !hasNativeProviderIds(provider)) return false;
  const applied = inputs.vcluster.properties as Labels | undefined;
  if (applied?.[CCM_PROPERTY] !== "false" || environment.spec.properties?.[CCM_PROPERTY] !== undefined) return false;
  const properties = { ...applied, [CCM_PROPERTY]: "true" };
  await context.stacks.order(stack, "apply", {
    inputs: { ...inputs, vcluster: { ...inputs.vcluster, properties, requirements: properties } },
    archive,
    environment: await readEnvironmentValues(context, environment),
  });
  return true;
}
