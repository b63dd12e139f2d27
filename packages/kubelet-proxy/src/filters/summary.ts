import type { NameLookup } from "../host/name-mapping.ts";

interface Reference {
  name: string;
  namespace: string;
}

type Stats = Record<string, unknown>;
export interface PodStats extends Stats {
  podRef: Reference;
  volume?: (Stats & { pvcRef?: Reference })[];
  cpu?: Stats & { time?: string };
  memory?: Stats;
  swap?: Stats;
  "ephemeral-storage"?: Stats;
}

/** The kubelet's `/stats/summary`. */
export interface Summary {
  node: Stats;
  pods?: PodStats[] | null;
}

/** Keeps the tenant's pods. The node's stats are dropped, because they include other tenants' load. */
export function filterSummary({ node, pods }: Summary, names: NameLookup): Summary & { pods: PodStats[] } {
  const isOurs = ({ namespace }: Reference): boolean => namespace === names.hostNamespace;
  const ownPods = (pods ?? []).flatMap((pod): PodStats[] => {
    const mapping = isOurs(pod.podRef) ? names.findPod(pod.podRef.name) : undefined;
    if (!mapping) return [];
    const volume = pod.volume?.flatMap((stats) => {
      if (!stats.pvcRef) return [stats];
      const claim = isOurs(stats.pvcRef) ? names.findClaim(stats.pvcRef.name)?.tenant : undefined;
      return claim ? [{ ...stats, pvcRef: { name: claim.name, namespace: claim.namespace } }] : [];
    });
    return [{ ...pod, podRef: mapping.tenant, volume }];
  });
  return { node: { nodeName: node.nodeName }, pods: ownPods };
}
