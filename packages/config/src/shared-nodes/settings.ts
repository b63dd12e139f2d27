import { type Selector, type Toleration, toSelector, VClusterLabel } from "@nodeyard/types";
import { resolveTenant, type Tenant } from "../common/schema.ts";
import type { SharedNodesConfig } from "./schema.ts";
import { type Mode, readVClusterOptions } from "./vcluster-values.ts";

/** The config, with defaults applied and vCluster's values translated. */
export interface SharedNodesSettings extends Pick<SharedNodesConfig, "copy" | "kubeletProxy" | "subtractOtherPods"> {
  tenant: Tenant;
  mode: Mode;
  nodeSelector: Selector;
  /** Whether the selector confines the tenant's pods. The chart's PlacementPolicy enforces it. */
  isConfined: boolean;
  tolerations: Toleration[];
  gracePeriodMs: number;
  podMapping: Required<SharedNodesConfig["podMapping"]>;
}

export function resolveSharedNodes(config: SharedNodesConfig, serviceNamespace: string): SharedNodesSettings {
  const vcluster = readVClusterOptions(config, config.nodeSelector);
  const tenant = resolveTenant(config.tenant, serviceNamespace);
  const mode = config.mode ?? vcluster.mode ?? "fake";
  const nodeSelector = vcluster.selectors[0] ?? config.nodeSelector ?? [];
  // vCluster enforces its selector whichever nodes it shows, so nodeyard's mode does not turn that off.
  const isEnforced = vcluster.enforcesSelector && (vcluster.selectors.length > 0 || mode !== "selector-and-used");
  return {
    tenant,
    mode,
    nodeSelector,
    isConfined: nodeSelector.length > 0 && (mode === "selector" || isEnforced),
    tolerations: [...config.tolerations, ...vcluster.tolerations],
    gracePeriodMs: config.gracePeriod,
    copy: { ...config.copy, images: config.copy.images ?? vcluster.showsImages ?? false },
    subtractOtherPods: config.subtractOtherPods,
    kubeletProxy: config.kubeletProxy,
    podMapping: {
      ...config.podMapping,
      selector: config.podMapping.selector ?? toSelector({ [VClusterLabel.managedBy]: tenant.name }),
    },
  };
}
