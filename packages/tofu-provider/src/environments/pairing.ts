// An environment and its stacks each note that the other exists. A backup may restore either first, and the one
// that is still missing must then be neither recreated nor treated as deleted.
import { GROUP, type NodeEnvironment, NodeEnvironments, Secrets, toKey } from "@nodeyard/types";
import type { Context } from "../context.ts";
import { parseStack, type Stack } from "../stacks/record.ts";
import { getStageStackName, STAGES } from "./templates.ts";

/** On an environment: the stages that have a stack. */
const STAGES_ANNOTATION = `${GROUP}/stages`;
/** On a record: its own UID when its environment was last seen. A restored record has another. */
const SEEN_AS = `${GROUP}/seen-as`;
/** On a record: the operator confirms that its environment will not be restored. */
const DESTROY = `${GROUP}/destroy`;

function listStages({ metadata }: NodeEnvironment): string[] {
  return metadata.annotations?.[STAGES_ANNOTATION]?.split(",") ?? [];
}

/** Returns the updated environment. */
export async function pairStacks(context: Context, environment: NodeEnvironment): Promise<NodeEnvironment> {
  const { host, records, namespace } = context;
  const stages = new Set(listStages(environment));
  for (const stage of STAGES) {
    const record = records.get(toKey({ namespace, name: getStageStackName(toKey(environment.metadata), stage) }));
    if (!record || parseStack(record).order?.goal !== "apply") continue;
    const { uid = "", annotations } = record.metadata;
    if (annotations?.[SEEN_AS] !== uid)
      await host.patch(Secrets, record.metadata, { metadata: { uid, annotations: { [SEEN_AS]: uid } } });
    // The cache may still hold the stack of an earlier environment of this name.
    if (!stages.has(stage) && (await context.stacks.get(record.metadata.name))?.order?.goal === "apply")
      stages.add(stage);
  }
  if (stages.size === listStages(environment).length) return environment;
  const { resourceVersion } = environment.metadata;
  return host.patch(NodeEnvironments, environment.metadata, {
    metadata: { resourceVersion, annotations: { [STAGES_ANNOTATION]: [...stages].join() } },
  });
}

/** Says which of its stacks an environment waits for, if any. */
export async function describeMissingStack(
  { stacks }: Context,
  environment: NodeEnvironment,
): Promise<string | undefined> {
  for (const stage of STAGES.filter((each) => listStages(environment).includes(each))) {
    const name = getStageStackName(toKey(environment.metadata), stage);
    if (!(await stacks.get(name)))
      return `The Secret ${stacks.namespace}/${name}, which records its ${stage} stage, is missing. Restore it and its state. Or clean up by hand, and delete this NodeEnvironment.`;
  }
  return undefined;
}

/** Whether a stack whose environment is missing shows that the environment was deleted, and is not yet to be restored. */
export function canDestroyOrphan({ order, metadata: { uid, annotations = {} } }: Stack): boolean {
  return order?.goal === "destroy" || annotations[SEEN_AS] === uid || annotations[DESTROY] === "true";
}

/** For an environment that does not exist: whether its stacks were restored before it. */
export async function isAwaitingEnvironment({ stacks, log }: Context, key: string): Promise<boolean> {
  const all = await Promise.all(STAGES.map((stage) => stacks.get(getStageStackName(key, stage))));
  const found = all.filter((stack) => stack !== undefined);
  if (found.some(canDestroyOrphan) || !found[0]) return false;
  const fix = `Restore the NodeEnvironment, or annotate the Secret ${toKey(found[0].metadata)} with ${DESTROY}=true.`;
  log.warn({ environment: key, fix }, "keeping the stacks of an environment that is missing");
  return true;
}
