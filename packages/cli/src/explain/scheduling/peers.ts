// The other pods that a pod's affinities and topology spread refer to.
import { matchesSelector, type Namespace, type Node, type Pod, type PodSpec, type Selector } from "@nodeyard/types";
import { fromLabelSelector, type LabelSelector } from "../constraints.ts";

/** What a term of an affinity and a spread constraint have in common. */
export interface PeerTerm {
  topologyKey: string;
  labelSelector?: LabelSelector;
  matchLabelKeys?: string[];
  namespaces?: string[];
  namespaceSelector?: LabelSelector;
}

export type SpreadTerm = NonNullable<PodSpec["topologySpreadConstraints"]>[number];

export interface Peers {
  /** Those that any of the terms selects, and that have not finished. */
  pods: Pod[];
  nodes: Node[];
  /** Listed only if a term selects namespaces by their labels. */
  namespaces: Namespace[];
}

/** Only the terms that must hold. A preference keeps no pod waiting. */
export function listPeerTerms({ spec }: Pod): { affinity: PeerTerm[]; antiAffinity: PeerTerm[]; spread: SpreadTerm[] } {
  return {
    affinity: spec?.affinity?.podAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [],
    antiAffinity: spec?.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [],
    spread:
      spec?.topologySpreadConstraints?.filter(({ whenUnsatisfiable }) => whenUnsatisfiable === "DoNotSchedule") ?? [],
  };
}

export function hasPeerTerms(pod: Pod): boolean {
  return Object.values(listPeerTerms(pod)).some((terms) => terms.length > 0);
}

/** Undefined for a term that selects no pod. Newer API servers have merged matchLabelKeys into the selector already. */
export function getPeerSelector({ labelSelector, matchLabelKeys = [] }: PeerTerm, owner: Pod): Selector | undefined {
  if (!labelSelector) return undefined;
  const selector = fromLabelSelector(labelSelector);
  const own = Object.entries(owner.metadata.labels ?? {}).filter(
    ([key]) => matchLabelKeys.includes(key) && !selector.some((requirement) => requirement.key === key),
  );
  return [...selector, ...fromLabelSelector({ matchLabels: Object.fromEntries(own) })];
}

/** Whether a term of `owner` selects the other pod. */
export function selectsPod(term: PeerTerm, owner: Pod, { metadata }: Pod, namespaces: Namespace[]): boolean {
  const selector = getPeerSelector(term, owner);
  if (!selector || !matchesSelector(selector, metadata.labels)) return false;
  const { namespace = "" } = metadata;
  if (term.namespaces?.includes(namespace)) return true;
  if (!term.namespaceSelector) return !term.namespaces?.length && namespace === owner.metadata.namespace;
  const wanted = fromLabelSelector(term.namespaceSelector);
  const found = namespaces.find((each) => each.metadata.name === namespace);
  return wanted.length === 0 || (!!found && matchesSelector(wanted, found.metadata.labels));
}

/** Each of the pods that has a node, with that node. */
export function locatePods(pods: Pod[], nodes: Node[]): { pod: Pod; node: Node }[] {
  const byName = new Map(nodes.map((node) => [node.metadata.name, node]));
  return pods.flatMap((pod) => {
    const node = byName.get(pod.spec?.nodeName ?? "");
    return node ? { pod, node } : [];
  });
}
