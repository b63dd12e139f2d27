import { GROUP, isDeleting, keyOf, type NodeEnvironment, NodeEnvironments } from "@nodeyard/types";
import { type Context, INSTALL_LABEL } from "../context.ts";
import type { Fields, Stack } from "../stacks/record.ts";
import { stackNameOf } from "./templates.ts";

export const FINALIZER = `${GROUP}/environment`;

/** Makes the environment that a machine waits for, and orders the machine once that is there. */
export async function bind(context: Context, stack: Stack): Promise<void> {
  const { host, namespace, stacks, locks } = context;
  const wanted = stack.subject.environment;
  if (!wanted) return;
  await locks.hold(keyOf(wanted.metadata), async () => {
    const metadata = { ...wanted.metadata, labels: { [INSTALL_LABEL]: namespace }, finalizers: [FINALIZER] };
    const environment =
      (await host.get(NodeEnvironments, metadata)) ?? (await host.ensure(NodeEnvironments, { ...wanted, metadata }));
    if (isDeleting(environment)) return;
    const { phase, reason, message } = environment.status ?? {};
    if (phase === "Available")
      await stacks.order(stack, "apply", { environment: await valuesOf(context, environment) });
    if (phase !== "Failed") return;
    const failure = {
      reason: reason === "NoCapacity" ? reason : "EnvironmentFailed",
      message: `NodeEnvironment ${metadata.name}: ${message}`,
    };
    await stacks.change(stack, { applied: { run: 0, at: new Date().toISOString(), failures: 1, failure } });
  });
}

/** What a module is told of its environment. The outputs are in no status, because they may be secret. */
export async function valuesOf({ stacks }: Context, environment: NodeEnvironment): Promise<Fields["environment"]> {
  const { namespace, name } = environment.metadata;
  const infrastructure = await stacks.get(stackNameOf(keyOf(environment.metadata), "infrastructure"));
  const spec = { ...environment.spec, vClusterRef: environment.spec.tenant };
  return { object: { metadata: { namespace, name }, spec }, outputs: infrastructure?.outputs ?? {} };
}
