import type { Config, KubeletConfig, Pool } from "@nodeyard/config/karpenter-shim";

/** The part of a shim's config that decides which machines its tenant has. */
export interface PoolSettings extends Pick<Config, "join"> {
  claimNamespace: string;
  joinNode: Config["privateNodes"]["joinNode"];
  kubelet: KubeletConfig;
  pools: Map<string, Pool>;
  /** Only a list of pools says that one was removed. A config without a list, or switched off, costs no node. */
  drainsOtherPools: boolean;
}

export function resolvePoolSettings(config: Config, namespace: string): PoolSettings {
  const { enabled, autoNodes, joinNode, kubelet } = config.privateNodes;
  const pools = enabled ? autoNodes : undefined;
  return {
    claimNamespace: config.claimNamespace ?? namespace,
    join: config.join,
    joinNode,
    kubelet: kubelet.config,
    pools: new Map(pools?.map((pool) => [pool.name, pool])),
    drainsOtherPools: pools !== undefined,
  };
}

export function isRemovedPool({ pools, drainsOtherPools }: PoolSettings, name: string): boolean {
  return drainsOtherPools && !pools.has(name);
}
