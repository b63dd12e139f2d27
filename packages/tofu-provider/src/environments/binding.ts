import {
  computeDigest,
  GROUP,
  isDeleting,
  type Labels,
  type NodeEnvironment,
  NodeEnvironments,
  Secrets,
  toKey,
} from "@nodeyard/types";
import { type Context, INSTALL_LABEL } from "../context.ts";
import { encodeFields, type Stack, type StackFields, StackLabel } from "../stacks/record.ts";
import { buildScopedName, isSameScope } from "./scope.ts";
import { getStageStackName } from "./templates.ts";

export const FINALIZER = `${GROUP}/environment`;

/** Creates the environment that a machine waits for, and orders the machine's apply once that is available. */
export async function bindToEnvironment(context: Context, stack: Stack): Promise<void> {
  const { stacks, locks } = context;
  const wanted = stack.subject.environment;
  if (!wanted) return;
  await locks.hold(toKey(wanted.metadata), async () => {
    const name = await chooseName(context, stack, wanted);
    const environment = await ensureEnvironment(context, { ...wanted, metadata: { ...wanted.metadata, name } });
    if (name !== wanted.metadata.name) return redirect(context, stack, wanted, name);
    if (isDeleting(environment)) return;
    const { phase, reason, message } = environment.status ?? {};
    if (phase === "Available")
      await stacks.order(stack, "apply", { environment: await readEnvironmentValues(context, environment) });
    if (phase !== "Failed") return;
    const failure = {
      reason: reason === "NoCapacity" ? reason : "EnvironmentFailed",
      message: `NodeEnvironment ${name}: ${message}`,
    };
    await stacks.update(stack, { applied: { run: 0, at: new Date().toISOString(), failures: 1, failure } });
  });
}

/** The first scope to need an environment gets the plain name, which is also the only one that release 0.1 used. */
async function chooseName(
  { host, stacks }: Context,
  stack: Stack,
  { metadata, spec }: NodeEnvironment,
): Promise<string> {
  const own = { properties: spec.properties, credentials: stack.inputs?.credentials };
  const name = buildScopedName(metadata.name, spec.properties);
  if (await host.get(NodeEnvironments, { ...metadata, name })) return name;
  const [environment, infrastructure] = await Promise.all([
    host.get(NodeEnvironments, metadata),
    stacks.get(getStageStackName(toKey(metadata), "infrastructure")),
  ]);
  if (!environment && !infrastructure) return metadata.name;
  // A new environment of this name would take over the stack that a deleted one has left.
  const properties = environment
    ? environment.spec.properties
    : (infrastructure?.inputs?.vcluster.properties as Labels);
  return isSameScope(own, { properties, credentials: infrastructure?.inputs?.credentials }) ? metadata.name : name;
}

async function ensureEnvironment({ host, namespace }: Context, wanted: NodeEnvironment): Promise<NodeEnvironment> {
  const metadata = { ...wanted.metadata, labels: { [INSTALL_LABEL]: namespace }, finalizers: [FINALIZER] };
  return (await host.get(NodeEnvironments, metadata)) ?? host.ensure(NodeEnvironments, { ...wanted, metadata });
}

/** Points a machine that has no order yet to another environment. */
async function redirect({ host }: Context, stack: Stack, wanted: NodeEnvironment, name: string): Promise<void> {
  const environment = { ...wanted, metadata: { ...wanted.metadata, name } };
  const labels = { [StackLabel.environment]: computeDigest(toKey(environment.metadata)) };
  await host.patch(Secrets, stack.metadata, {
    metadata: { resourceVersion: stack.metadata.resourceVersion, labels },
    data: encodeFields({ subject: { ...stack.subject, environment } }),
  });
}

/** What a module gets of its environment. The outputs are kept out of the status, because they may be secret. */
export async function readEnvironmentValues(
  { stacks }: Context,
  environment: NodeEnvironment,
): Promise<StackFields["environment"]> {
  const { namespace, name } = environment.metadata;
  const infrastructure = await stacks.get(getStageStackName(toKey(environment.metadata), "infrastructure"));
  const spec = { ...environment.spec, vClusterRef: environment.spec.tenant };
  return { object: { metadata: { namespace, name }, spec }, outputs: infrastructure?.outputs ?? {} };
}
