// Checks each pool's spare capacity against the node types of its NodeProvider, if that is among the files too.
import { isMissingSize } from "@nodeyard/auto-nodes/node-types";
import {
  buildPoolTypes,
  findSpareProblem,
  resolveKubeletSettings,
  resolvePoolSettings,
} from "@nodeyard/auto-nodes/pools";
import { getValueAt, type KeyPath, type Problem } from "@nodeyard/config";
import { configSchema } from "@nodeyard/config/karpenter-shim";
import { isMap, type NodeProvider, NodeProviders } from "@nodeyard/types";
import { predictOffers } from "../plan/offers.ts";
import { predictProvider } from "../plan/providers.ts";
import { validateResource } from "./resources.ts";

/** The valid ones, by name. */
export function collectProviders(documents: unknown[]): Map<string, NodeProvider> {
  const objects = documents.flatMap((each): unknown =>
    isMap(each) && each.kind === "List" && Array.isArray(each.items) ? each.items : [each],
  );
  const providers = objects.filter(
    (each): each is NodeProvider =>
      isMap(each) && each.kind === NodeProviders.kind && validateResource(each).length === 0,
  );
  return new Map(providers.map((provider) => [provider.metadata.name, provider]));
}

export function findSpareProblems(values: unknown, providers: Map<string, NodeProvider>): Problem[] {
  // The umbrella chart has the shim's values under this key.
  const root = getValueAt(values, "karpenter-shim") === undefined ? [] : ["karpenter-shim"];
  const key = [...root, "privateNodes"];
  const privateNodes = getValueAt(values, key.join("."));
  const config = providers.size > 0 && configSchema.safeParse({ privateNodes }).data;
  if (!config) return [];
  const settings = resolvePoolSettings(config, "");
  const sources = { settings, kubelet: resolveKubeletSettings(settings), getMeasured: () => undefined };
  return [...settings.pools.values()].flatMap((pool) => {
    const written = pool.spare && providers.get(pool.provider);
    // Only the provider can look up a size that its spec lacks.
    if (!written || predictOffers(written).some(({ offer }) => isMissingSize(offer))) return [];
    const { provider } = predictProvider(written, undefined, []);
    const poolTypes = buildPoolTypes(
      pool,
      { ...provider, spec: { ...provider.spec, allowedNamespaces: undefined } },
      sources,
    );
    const problem = "types" in poolTypes && findSpareProblem(poolTypes);
    return problem ? { path: [...key, ...findSparePath(privateNodes, pool.name)], message: problem.message } : [];
  });
}

/** In either of the shapes that pools are written in. */
function findSparePath(privateNodes: unknown, name: string): KeyPath {
  const autoNodes = getValueAt(privateNodes, "autoNodes");
  const entries: [KeyPath, unknown][] = Array.isArray(autoNodes)
    ? autoNodes.map((entry, index) => [[index], entry])
    : [[[], autoNodes]];
  return entries.flatMap(([path, entry]) => {
    const pools = getValueAt(entry, "dynamic");
    const index = Array.isArray(pools) ? pools.findIndex((pool) => String(getValueAt(pool, "name")) === name) : -1;
    return index < 0 ? [] : ["autoNodes", ...path, "dynamic", index, "spare"];
  });
}
