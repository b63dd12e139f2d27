import type { Names } from "../directory.ts";

interface Reference {
  name: string;
  namespace: string;
}

type Figures = Record<string, unknown>;
export interface PodStats extends Figures {
  podRef: Reference;
  volume?: (Figures & { pvcRef?: Reference })[];
  cpu?: Figures & { time?: string };
  memory?: Figures;
  swap?: Figures;
  "ephemeral-storage"?: Figures;
}

/** The kubelet's `/stats/summary`. */
export interface Summary {
  node: Figures;
  pods?: PodStats[] | null;
}

/** The tenant's pods, and none of the node's figures: they include everyone's load. */
export function tenantSummary({ node, pods }: Summary, names: Names): Summary & { pods: PodStats[] } {
  const isOurs = ({ namespace }: Reference): boolean => namespace === names.hostNamespace;
  const ownPods = (pods ?? []).flatMap((pod): PodStats[] => {
    const twin = isOurs(pod.podRef) ? names.pod(pod.podRef.name) : undefined;
    if (!twin) return [];
    const volume = pod.volume?.flatMap((stats) => {
      if (!stats.pvcRef) return [stats];
      const claim = isOurs(stats.pvcRef) ? names.claim(stats.pvcRef.name)?.tenant : undefined;
      return claim ? [{ ...stats, pvcRef: { name: claim.name, namespace: claim.namespace } }] : [];
    });
    return [{ ...pod, podRef: twin.tenant, volume }];
  });
  return { node: { nodeName: node.nodeName }, pods: ownPods };
}
