import { resolveTenant } from "@nodeyard/config";
import type { Config, KubeletConfig, Pool } from "@nodeyard/config/karpenter-shim";
import type { ObjectRef } from "@nodeyard/types";

/** The config with its defaults filled in. All of it comes from the host, and none from the tenant. */
export interface Settings extends Pick<Config, "join" | "repair" | "drain"> {
  tenant: string;
  claimNamespace: string;
  ledger: Required<ObjectRef>;
  /** Where the real allocatable of each type is kept. */
  measurements: Required<ObjectRef>;
  poolReports: Required<ObjectRef>;
  identity: Required<ObjectRef>;
  backoffs: Required<ObjectRef>;
  joinNode: Config["privateNodes"]["joinNode"];
  kubelet: KubeletConfig;
  pools: Map<string, Pool>;
  /** Only a list of pools says that one was removed. A config without a list, or switched off, costs no node. */
  drainsOtherPools: boolean;
}

export function resolveSettings(config: Config, namespace: string): Settings {
  const { name } = resolveTenant(config.tenant, namespace);
  const { enabled, autoNodes, joinNode, kubelet } = config.privateNodes;
  const pools = enabled ? autoNodes : undefined;
  return {
    tenant: name,
    claimNamespace: config.claimNamespace ?? namespace,
    ledger: { namespace, name: `karpenter-shim-${name}-ledger` },
    measurements: { namespace, name: `karpenter-shim-${name}-allocatable` },
    poolReports: { namespace, name: `karpenter-shim-${name}-pools` },
    identity: { namespace, name: `karpenter-shim-${name}-identity` },
    backoffs: { namespace, name: `karpenter-shim-${name}-backoff` },
    join: config.join,
    repair: config.repair,
    drain: config.drain,
    joinNode,
    kubelet: kubelet.config,
    pools: new Map(pools?.map((pool) => [pool.name, pool])),
    drainsOtherPools: pools !== undefined,
  };
}

export function isRemovedPool({ pools, drainsOtherPools }: Settings, name: string): boolean {
  return drainsOtherPools && !pools.has(name);
}
