import { type PoolSettings, resolvePoolSettings } from "@nodeyard/auto-nodes/pools";
import { resolveTenant } from "@nodeyard/config";
import type { Config } from "@nodeyard/config/karpenter-shim";
import type { ObjectRef } from "@nodeyard/types";

/** The config with its defaults filled in. All of it comes from the host, and none from the tenant. */
export interface Settings extends PoolSettings, Pick<Config, "batch" | "repair" | "drain"> {
  tenant: string;
  ledger: Required<ObjectRef>;
  /** Where the real allocatable of each type is kept. */
  measurements: Required<ObjectRef>;
  poolReports: Required<ObjectRef>;
  identity: Required<ObjectRef>;
  backoffs: Required<ObjectRef>;
}

export function resolveSettings(config: Config, namespace: string): Settings {
  const { name } = resolveTenant(config.tenant, namespace);
  return {
    ...resolvePoolSettings(config, namespace),
    tenant: name,
    ledger: { namespace, name: `karpenter-shim-${name}-ledger` },
    measurements: { namespace, name: `karpenter-shim-${name}-allocatable` },
    poolReports: { namespace, name: `karpenter-shim-${name}-pools` },
    identity: { namespace, name: `karpenter-shim-${name}-identity` },
    backoffs: { namespace, name: `karpenter-shim-${name}-backoff` },
    batch: config.batch,
    repair: config.repair,
    drain: config.drain,
  };
}
