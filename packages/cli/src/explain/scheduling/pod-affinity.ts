// The scheduler's InterPodAffinity filter, as constraints on a node's labels.
import { formatSelector, type Pod, type Selector, toKey } from "@nodeyard/types";
import { formatList, getNodeLabel, type LabelConstraint } from "../constraints.ts";
import { isLost } from "./node-state.ts";
import { getPeerSelector, listPeerTerms, locatePods, type Peers, type PeerTerm, selectsPod } from "./peers.ts";

export function buildAffinityConstraints(pod: Pod, peers: Peers): LabelConstraint[] {
  const { affinity, antiAffinity } = listPeerTerms(pod);
  // A pod counts for an affinity only if all of its terms select it.
  const isWanted = (other: Pod): boolean => affinity.every((term) => selectsPod(term, pod, other, peers.namespaces));
  const wanted = peers.pods.filter((other) => isWanted(other) && other.metadata.uid !== pod.metadata.uid);
  return [
    ...affinity.map((term) => buildAffinity(term, pod, { ...peers, pods: wanted }, isWanted(pod))),
    ...antiAffinity.flatMap((term) => {
      const domains = findDomains(term, {
        ...peers,
        pods: peers.pods.filter((other) => selectsPod(term, pod, other, peers.namespaces)),
      });
      const rule = `Its pod anti-affinity forbids the ${term.topologyKey} of any pod with ${describePeers(term, pod)}: ${describeDomains(domains)}.`;
      return domains.size > 0 ? avoidDomains(term.topologyKey, domains, rule) : [];
    }),
  ];
}

/** The anti-affinities of the other pods hold against this one too. */
export function buildReverseAntiAffinity(pod: Pod, peers: Peers): LabelConstraint[] {
  const byKey = new Map<string, Pod[]>();
  for (const other of peers.pods) {
    for (const term of listPeerTerms(other).antiAffinity.filter((each) =>
      selectsPod(each, other, pod, peers.namespaces),
    ))
      byKey.set(term.topologyKey, [...(byKey.get(term.topologyKey) ?? []), other]);
  }
  return [...byKey].map(([topologyKey, pods]) => {
    const domains = findDomains({ topologyKey }, { ...peers, pods });
    const rule = `Other pods have an anti-affinity that keeps it out of their ${topologyKey}: ${describeDomains(domains)}.`;
    return avoidDomains(topologyKey, domains, rule);
  });
}

function buildAffinity(term: PeerTerm, pod: Pod, wanted: Peers, selectsItself: boolean): LabelConstraint {
  const { topologyKey: key } = term;
  const domains = findDomains(term, wanted);
  const demand = `Its pod affinity needs the ${key} of a pod with ${describePeers(term, pod)}`;
  const build = (selectors: Selector[], rule: string, fix: string): LabelConstraint => ({
    reason: "PodAffinity",
    selectors,
    rule,
    fix,
  });
  if (domains.size > 0)
    return build(
      [[{ key, operator: "In", values: [...domains.keys()] }]],
      `${demand}: ${describeDomains(domains)}.`,
      "Make room there, or make the affinity a preference.",
    );
  const keyFix = `Give the nodes the label ${key}, or change the affinity's topologyKey.`;
  // The first pod of a group that wants to be together may go anywhere.
  if (selectsItself)
    return build([[{ key, operator: "Exists" }]], `Its pod affinity needs a node with the label ${key}.`, keyFix);
  if (wanted.pods.some(({ spec }) => spec?.nodeName))
    return build([], `${demand}, and no such pod's node has that label.`, keyFix);
  const [pending] = wanted.pods;
  if (pending)
    return build(
      [],
      `${demand}, and ${toKey(pending.metadata)} has no node either.`,
      `Ask about the pod ${toKey(pending.metadata)}.`,
    );
  const scope =
    term.namespaces?.length || term.namespaceSelector
      ? "the namespaces that it names"
      : `the namespace ${pod.metadata.namespace}`;
  const all = listPeerTerms(pod).affinity.length > 1 ? " that its other terms select too" : "";
  return build(
    [],
    `${demand}, and there is no such pod${all} in ${scope}.`,
    "Start that pod, or correct the affinity's selector or namespaces.",
  );
}

function avoidDomains(key: string, domains: Map<string, string>, rule: string): LabelConstraint {
  const fix = `Offer nodes with another ${key}, run fewer such pods, or make the anti-affinity a preference.`;
  return {
    reason: "PodAntiAffinity",
    selectors: [[{ key, operator: "NotIn", values: [...domains.keys()] }]],
    rule,
    fix,
  };
}

/** From each value of the topology key that has one of the pods, to such a pod. */
function findDomains({ topologyKey }: PeerTerm, { pods, nodes }: Peers): Map<string, string> {
  const entries = locatePods(pods, nodes).flatMap(({ pod, node }) => {
    const domain = getNodeLabel(node, topologyKey);
    return domain === undefined || isLost(pod, node) ? [] : [[domain, toKey(pod.metadata)] as const];
  });
  return new Map(entries.sort(([a], [b]) => a.localeCompare(b)));
}

function describeDomains(domains: Map<string, string>): string {
  return formatList([...domains].map(([domain, pod]) => `${domain} has ${pod}`));
}

export function describePeers(term: PeerTerm, owner: Pod): string {
  const selector = getPeerSelector(term, owner);
  return selector ? formatSelector(selector) || "any labels" : "a labelSelector that it lacks";
}
