// The part of a NodePool that Karpenter hashes. A node whose hash is not its NodePool's has drifted.
import { isDeepStrictEqual } from "node:util";
import { getPermanentJoinTaints, type Pool } from "@nodeyard/config/karpenter-shim";
import { computeDigest, GROUP, MachineClasses, type NodePool, NodeyardLabel, type Taint } from "@nodeyard/types";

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
  return listRunningChanges(stored, wanted).length === 0 && !hasSameTaints(stored, wanted);
}

/** The keys of a pool whose change makes its nodes drift. */
export function listDriftingChanges(stored: NodePool, wanted: NodePool): string[] {
  // A taint that moves between the pool and the join leaves the template as it is.
  return listRunningChanges(stored, wanted).filter((key) => key !== "taints" || !hasSameTaints(stored, wanted));
}

/** Two digests with a dot between: of what running nodes must have, and of what only new ones get. */
export function computeTemplateDigests(nodePool: NodePool): string {
  const { running, starting } = splitTemplate(nodePool);
  return `${computeDigest(running)}.${computeDigest(starting)}`;
}

function listRunningChanges(stored: NodePool, wanted: NodePool): string[] {
  const [before, after] = [splitTemplate(stored).running, splitTemplate(wanted).running];
  return Object.keys(before).filter((key) => !isDeepStrictEqual(before[key], after[key]));
}

function hasSameTaints(stored: NodePool, wanted: NodePool): boolean {
  const list = ({ spec: { template } }: NodePool): unknown =>
    [template.spec.taints, template.spec.startupTaints].map(toSet);
  return isDeepStrictEqual(list(stored), list(wanted));
}

function splitTemplate({ metadata, spec: { template } }: NodePool): {
  running: Record<string, unknown>;
  starting: unknown;
} {
  const { taints = [], startupTaints, nodeClassRef, expireAfter, terminationGracePeriod } = template.spec;
  const fromJoin = metadata.annotations?.[JOIN_TAINTS_ANNOTATION]?.split(",") ?? [];
  const isFromJoin = ({ key, effect }: Taint): boolean => fromJoin.includes(`${key}:${effect}`);
  const nodeLabels = template.metadata?.labels ?? {};
  const own = toSet(taints.filter((taint) => !isFromJoin(taint)));
  return {
    running: { nodeLabels, taints: own, nodeClassRef, expireAfter, terminationGracePeriod },
    starting: [taints.filter(isFromJoin), startupTaints].map(toSet),
  };
}

/** Karpenter's hash ignores the order of a list. */
function toSet(taints: Taint[] = []): string[] {
  return taints.map(({ key, value = "", effect }) => `${key}=${value}:${effect}`).sort();
}
