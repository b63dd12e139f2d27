// The part of a NodePool that Karpenter hashes. A node whose hash is not its NodePool's has drifted.
import { isDeepStrictEqual } from "node:util";
import { getPermanentJoinTaints, type Pool } from "@nodeyard/config/karpenter-shim";
import { GROUP, MachineClasses, type NodePool, NodeyardLabel, type Taint } from "@nodeyard/types";

/** Which of a NodePool's taints are the join's, as `key:effect` with commas between. */
const JOIN_TAINTS_ANNOTATION = `${GROUP}/join-taints`;

/** A pool's NodePool, with only its template. */
export function buildNodePoolTemplate(pool: Pool, joinTaints: Taint[]): NodePool {
  const { name, nodeLabels, taints, startupTaints, expireAfter, terminationGracePeriod } = pool;
  const fromJoin = getPermanentJoinTaints([...taints, ...startupTaints], joinTaints);
  const annotations = { [JOIN_TAINTS_ANNOTATION]: fromJoin.map(({ key, effect }) => `${key}:${effect}`).join() };
  return {
    metadata: { name, labels: { [NodeyardLabel.pool]: name }, ...(fromJoin.length > 0 && { annotations }) },
    spec: {
      template: {
        metadata: { labels: nodeLabels },
        spec: {
          nodeClassRef: { group: GROUP, kind: MachineClasses.kind, name },
          requirements: [],
          taints: [...taints, ...fromJoin],
          // To Karpenter's hash, an empty list is not the same as none.
          startupTaints: startupTaints.length > 0 ? startupTaints : undefined,
          expireAfter,
          terminationGracePeriod: terminationGracePeriod === "Never" ? undefined : terminationGracePeriod,
        },
      },
    },
  };
}

/** Whether the templates differ, and only in start-up taints and the join's taints. */
export function isChangeForNewNodesOnly(stored: NodePool, wanted: NodePool): boolean {
  const [before, after] = [splitTemplate(stored), splitTemplate(wanted)];
  return isDeepStrictEqual(before.running, after.running) && !isDeepStrictEqual(before.starting, after.starting);
}

function splitTemplate({ metadata, spec: { template } }: NodePool): { running: unknown; starting: unknown } {
  const { taints = [], startupTaints = [], nodeClassRef, expireAfter, terminationGracePeriod } = template.spec;
  const fromJoin = metadata.annotations?.[JOIN_TAINTS_ANNOTATION]?.split(",") ?? [];
  const own = taints.filter(({ key, effect }) => !fromJoin.includes(`${key}:${effect}`));
  return {
    running: [template.metadata?.labels ?? {}, own, nodeClassRef, expireAfter, terminationGracePeriod],
    starting: [taints, startupTaints],
  };
}
