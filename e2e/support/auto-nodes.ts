import { type AutoNodesEnvironment, SMALL } from "@nodeyard/lab";
import { Events, type Node, NodeClaims, NodeLabel } from "@nodeyard/types";

export const small = { name: "small", resources: SMALL };
export const GPU = "nvidia.com/gpu";
export const gpu = { name: "gpu", resources: { ...SMALL, [GPU]: 1 } };

/** Karpenter looks for nodes to disrupt every 10 s, and takes one at a time. */
export const SLOWLY = { timeout: 150_000, interval: 250 };

type Pool = Record<string, unknown> & { provider?: string; quantity?: number };

/** By default a pool's provider has its name, and its idle nodes stay. */
export function poolsConfig(pools: Record<string, Pool>, rest: object = {}, privateNodes: object = {}) {
  const entries = Object.entries(pools).map(([name, pool]) => ({ name, provider: name, ...pool }));
  const dynamic = entries
    .filter(({ quantity }) => quantity === undefined)
    .map((pool) => ({ disruption: { consolidateAfter: "Never" }, ...pool }));
  const autoNodes = { enabled: true, dynamic, static: entries.filter(({ quantity }) => quantity !== undefined) };
  return { ...rest, privateNodes: { ...privateNodes, autoNodes } };
}

export const getInstanceType = ({ metadata }: Node) => metadata.labels?.[NodeLabel.instanceType];
export const getNames = (objects: { metadata: { name: string } }[]) =>
  objects.map(({ metadata }) => metadata.name).sort();

export function listNodeClaims({ tenant }: AutoNodesEnvironment, pool: string) {
  return tenant.client.list(NodeClaims, { labelSelector: `karpenter.sh/nodepool=${pool}` });
}

/** How many NodeClaims Karpenter has ever made for a NodePool, by its log. */
export function countCreatedNodeClaims({ shim }: AutoNodesEnvironment, pool: string): number {
  const lines = shim!.log().split("\n");
  return lines.filter((line) => line.includes('"created nodeclaim"') && line.includes(`"NodePool":{"name":"${pool}"}`))
    .length;
}

export async function readAllEvents({ tenant }: AutoNodesEnvironment): Promise<string> {
  return JSON.stringify(await tenant.client.list(Events));
}
