import type { EndpointSlice, Node } from "@nodeyard/types";
import { filterEligibleNodes, isDraining } from "./targets.ts";

/** kube-proxy writes its rules at most once a second. Until then it drops what comes for a new pod, and meanwhile refuses it. */
export const WARM_UP_MS = 3000;

type Endpoint = NonNullable<EndpointSlice["endpoints"]>[number];

export function isServing({ conditions }: Endpoint): boolean {
  return conditions?.ready !== false || conditions.serving === true;
}

/** The targets of one Service under externalTrafficPolicy Local, where only a node with a pod answers. */
export class LocalTargets {
  /** For each node with a pod, when its kube-proxy can be assumed to have caught up. */
  private warmAt = new Map<string | undefined, number>();

  /** A node that has just got its first pod waits while another serves. `afterMs` says when to ask again. */
  choose(nodes: Node[], slices: EndpointSlice[], now = performance.now()): { nodes: Node[]; afterMs?: number } {
    const endpoints = slices.flatMap((slice) => slice.endpoints ?? []).filter(isServing);
    this.warmAt = new Map(endpoints.map(({ nodeName }) => [nodeName, this.warmAt.get(nodeName) ?? now + WARM_UP_MS]));

    const warm = endpoints.filter(({ nodeName }) => (this.warmAt.get(nodeName) ?? now) <= now);
    const preferred = selectBestNodes(nodes, warm);
    const chosen = preferred.length > 0 ? preferred : selectBestNodes(nodes, endpoints);
    for (const { metadata } of chosen) this.warmAt.set(metadata.name, now);
    const waits = [...this.warmAt.values()].filter((time) => time > now).map((time) => time - now);
    return { nodes: chosen, afterMs: waits.length > 0 ? Math.min(...waits) : undefined };
  }
}

/** A node that is being drained is still used if no other has a pod, and so is a pod that is terminating. */
function selectBestNodes(nodes: Node[], serving: Endpoint[]): Node[] {
  const filterByEndpoints = (among: Node[], endpoints: Endpoint[]): Node[] => {
    const names = new Set(endpoints.map(({ nodeName }) => nodeName));
    return among.filter(({ metadata }) => names.has(metadata.name));
  };
  const ready = serving.filter(({ conditions }) => conditions?.ready !== false);
  const [eligible, leaving] = [filterEligibleNodes(nodes), nodes.filter(isDraining)];
  const choices = [
    filterByEndpoints(eligible, ready),
    filterByEndpoints(leaving, ready),
    filterByEndpoints([...eligible, ...leaving], serving),
  ];
  return choices.find(({ length }) => length > 0) ?? [];
}
