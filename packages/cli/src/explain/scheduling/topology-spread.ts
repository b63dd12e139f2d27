// The scheduler's PodTopologySpread filter, as constraints on a node's labels.
import {
  canMatch,
  findUntoleratedTaint,
  getNodeSelectors,
  isDeleting,
  NodeLabel,
  type Pod,
  type Taint,
} from "@nodeyard/types";
import { formatList, getNodeLabel, type LabelConstraint, matchesNode } from "../constraints.ts";
import { getSpec } from "../pod.ts";
import { listPeerTerms, locatePods, type Peers, selectsPod, type SpreadTerm } from "./peers.ts";
import { describePeers } from "./pod-affinity.ts";

/** The domains in which Karpenter could add a node, with that node's taints. */
type ListNewDomains = (key: string) => { value: string; taints?: Taint[] }[];

/** With `listNewDomains` they are Karpenter's constraints on a new node, and otherwise the scheduler's on an existing one. */
export function buildSpreadConstraints(pod: Pod, peers: Peers, listNewDomains?: ListNewDomains): LabelConstraint[] {
  const terms = listPeerTerms(pod).spread;
  // A new node is a new, empty domain of this key.
  const relevant = terms.filter(({ topologyKey }) => !listNewDomains || topologyKey !== NodeLabel.hostname);
  return relevant.map((term) => {
    const { topologyKey: key, maxSkew, minDomains = 1 } = term;
    const counts = countPods(term, pod, peers, listNewDomains);
    const hasTooFewDomains = counts.size < minDomains;
    const least = hasTooFewDomains ? 0 : [...counts.values()].reduce((a, b) => Math.min(a, b), Infinity);
    const added = selectsPod(term, pod, pod, []) ? 1 : 0;
    const full = [...counts].filter(([, count]) => count + added - least > maxSkew).map(([domain]) => domain);
    const selectors: LabelConstraint["selectors"] = [
      [
        { key, operator: "Exists" },
        { key, operator: "NotIn", values: full },
      ],
    ];
    if (full.length === 0)
      return {
        reason: "TopologySpread",
        selectors,
        rule: `Its topology spread needs a node with the label ${key}.`,
        fix: `Give the nodes that label, or change the constraint's topologyKey.`,
      };
    const listed = [...counts]
      .sort(([a, x], [b, y]) => x - y || a.localeCompare(b))
      .map(([domain, count]) => `${domain} has ${count}`);
    const open = [...counts.keys()].filter((domain) => !full.includes(domain)).sort();
    const floor = hasTooFewDomains ? ` With fewer than minDomains, ${minDomains}, the skew counts from 0.` : "";
    const target = open.length > 0 ? formatList(open) : `another ${key}`;
    return {
      reason: "TopologySpread",
      selectors,
      rule: `Its topology spread allows a skew of ${maxSkew} in pods with ${describePeers(term, pod)} over ${key}: ${formatList(listed)}.${floor} So it must go to ${target}.`,
      fix: `Offer it a node there, keep it to the domains that it can use with a node affinity on ${key}, or set whenUnsatisfiable to ScheduleAnyway.`,
    };
  });
}

/** For each domain that counts, how many of the selected pods it has. */
function countPods(term: SpreadTerm, pod: Pod, peers: Peers, listNewDomains?: ListNewDomains): Map<string, number> {
  const { topologyKey: key, nodeAffinityPolicy = "Honor", nodeTaintsPolicy = "Ignore" } = term;
  const spec = getSpec(pod);
  const selectors = getNodeSelectors(spec);
  const keys = listPeerTerms(pod).spread.map(({ topologyKey }) => topologyKey);
  const isTolerated = (taints?: Taint[]): boolean =>
    nodeTaintsPolicy === "Ignore" || !findUntoleratedTaint(taints, spec.tolerations);
  const nodes = peers.nodes.filter(
    (node) =>
      keys.every((each) => getNodeLabel(node, each) !== undefined) &&
      (nodeAffinityPolicy === "Ignore" || matchesNode(selectors, node)) &&
      isTolerated(node.spec?.taints),
  );
  // Karpenter narrows its own domains only by the pod's requirements on this one key.
  const added = (listNewDomains?.(key) ?? [])
    .filter(
      ({ value, taints }) => isTolerated(taints) && canMatch(selectors, (each) => (each === key ? [value] : "any")),
    )
    .map(({ value }) => value);
  const counts = new Map(
    [...added, ...nodes.map((node) => getNodeLabel(node, key) ?? "")].map((domain) => [domain, 0]),
  );
  const selected = peers.pods.filter((other) => !isDeleting(other) && selectsPod(term, pod, other, []));
  for (const { node } of locatePods(selected, nodes)) {
    const domain = getNodeLabel(node, key) ?? "";
    counts.set(domain, (counts.get(domain) ?? 0) + 1);
  }
  return counts;
}
