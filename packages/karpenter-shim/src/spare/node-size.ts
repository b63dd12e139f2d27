// The requests of a placeholder that stands for a whole node.
import type { Client } from "@nodeyard/kube";
import {
  formatQuantity,
  getAmount,
  getDevices,
  isBrokenType,
  ONE,
  type ResourceList,
  subtractResources,
  sumResources,
} from "@nodeyard/types";
import { SAMPLED_NODES, selectAgentNamespaces } from "./node-agents.ts";
import type { Machine } from "./pool-state.ts";
import { DAEMONS, readDaemonRequests, readTiedRequests } from "./read-pods.ts";
import { createPodFilter, type Supply } from "./waiting-pods.ts";

/** The rest allows for what is not counted, such as a pod of CoreDNS. */
const HELD_PERCENT = 90n;
const STEPS = { cpu: ONE / 1000n, memory: ONE * 2n ** 20n };

export function computeNodeSize(allocatable: ResourceList, overhead: ResourceList): ResourceList {
  const free = subtractResources(allocatable, overhead);
  const shares = Object.entries(STEPS).map(([name, step]): [string, string] => [
    name,
    formatQuantity(((getAmount(free, name) * HELD_PERCENT) / 100n / step) * step),
  ]);
  return { ...Object.fromEntries(shares), ...getDevices(free) };
}

export class NodeSizer {
  /** By namespace, what its agents request on a node. */
  private agents = new Map<string, ResourceList>();

  constructor(private readonly tenant: Client) {}

  /** `supplies` are the pool's own, cheapest first. */
  async measure(supplies: Supply[], machines: Machine[]): Promise<ResourceList> {
    const supply = supplies.find(({ type }) => !isBrokenType(type)) ?? supplies[0];
    if (!supply) return {};
    const getCreated = ({ claim }: Machine): string => claim.metadata.creationTimestamp ?? "";
    const newest = machines.toSorted((a, b) => getCreated(b).localeCompare(getCreated(a)));
    const nodes = newest.flatMap(({ node }) => node ?? []).slice(0, SAMPLED_NODES);
    const byNode = await Promise.all(nodes.map(({ metadata }) => readTiedRequests(this.tenant, metadata.name)));
    const findRequests = (namespace: string): ResourceList =>
      takeLargest((byNode.length > 0 ? byNode : [this.agents]).map((each) => each.get(namespace) ?? {}));
    const namespaces = selectAgentNamespaces([...this.agents.keys()], byNode);
    this.agents = new Map(namespaces.map((namespace) => [namespace, findRequests(namespace)]));
    const declared = await readDaemonRequests(this.tenant, (spec) => createPodFilter(spec)(supply));
    // A DaemonSet may select a label that a node gets only after it has joined.
    const daemons = takeLargest([declared, this.agents.get(DAEMONS) ?? {}]);
    const overhead = sumResources(new Map(this.agents).set(DAEMONS, daemons).values());
    return computeNodeSize(supply.type.allocatable, overhead);
  }
}

function takeLargest(lists: ResourceList[]): ResourceList {
  return lists.reduce((most, list) => sumResources([most, subtractResources(list, most)]), {});
}
