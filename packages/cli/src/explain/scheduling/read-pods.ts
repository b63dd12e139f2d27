// Reads the other pods that decide where one can go, and no others.
import type { Client } from "@nodeyard/kube";
import { formatSelector, namespaced, Namespaces, type Node, type Pod, Pods } from "@nodeyard/types";
import { fromLabelSelector } from "../constraints.ts";
import { buildDaemonSetPod, type DaemonSet, type DaemonSetPod } from "./daemon-sets.ts";
import { getPeerSelector, listPeerTerms, type Peers, type PeerTerm } from "./peers.ts";

/** Reading the pods of more nodes than this is reading a large cluster whole. */
export const MAX_READ_NODES = 200;
const PARALLEL_READS = 10;
const UNFINISHED = "status.phase!=Succeeded,status.phase!=Failed";
const DaemonSets = namespaced<DaemonSet>("apps/v1", "DaemonSet");

export async function readPeers(client: Client, pod: Pod, nodes: Node[]): Promise<Peers> {
  const terms: PeerTerm[] = Object.values(listPeerTerms(pod)).flat();
  const scopes = terms.flatMap((term) => {
    const selector = getPeerSelector(term, pod);
    const named = term.namespaces?.length ? term.namespaces : [pod.metadata.namespace];
    const namespaces = term.namespaceSelector ? [undefined] : named;
    return selector ? namespaces.map((namespace) => ({ namespace, labelSelector: formatSelector(selector) })) : [];
  });
  const lists = await mapInBatches(scopes, (scope) => client.list(Pods, { ...scope, fieldSelector: UNFINISHED }));
  const needsLabels = terms.some(({ namespaceSelector = {} }) => fromLabelSelector(namespaceSelector).length > 0);
  const pods = [...new Map(lists.flat().map((each) => [each.metadata.uid, each])).values()];
  return { pods, nodes, namespaces: needsLabels ? await client.list(Namespaces) : [] };
}

export async function readNodePods(client: Client, nodes: Node[]): Promise<Pod[]> {
  const read = ({ metadata }: Node): Promise<Pod[]> =>
    client.list(Pods, { fieldSelector: `spec.nodeName=${metadata.name},${UNFINISHED}` });
  return (await mapInBatches(nodes, read)).flat();
}

/** For each DaemonSet one pod of its current template, or else the template. */
export async function readDaemonSetPods(client: Client): Promise<DaemonSetPod[]> {
  return mapInBatches(await client.list(DaemonSets), async (daemonSet) => {
    const { metadata, spec, status } = daemonSet;
    const generation = metadata.annotations?.["deprecated.daemonset.template.generation"];
    if (!status?.currentNumberScheduled || !generation) return buildDaemonSetPod(daemonSet);
    const matchLabels = { ...spec.selector.matchLabels, "pod-template-generation": generation };
    const labelSelector = formatSelector(fromLabelSelector({ ...spec.selector, matchLabels }));
    for await (const { items } of client.listPages(Pods, {
      namespace: metadata.namespace,
      labelSelector,
      pageSize: 1,
    })) {
      const pod = items.find((each) => each.metadata.ownerReferences?.some(({ uid }) => uid === metadata.uid));
      if (pod) return buildDaemonSetPod(daemonSet, pod);
    }
    return buildDaemonSetPod(daemonSet);
  });
}

async function mapInBatches<T, Result>(items: T[], read: (item: T) => Promise<Result>): Promise<Result[]> {
  const results: Result[] = [];
  for (let start = 0; start < items.length; start += PARALLEL_READS)
    results.push(...(await Promise.all(items.slice(start, start + PARALLEL_READS).map(read))));
  return results;
}
