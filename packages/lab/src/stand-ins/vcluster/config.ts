// How vCluster reads its values: the defaults, the checks at start and the chart's ClusterRole.
import type { Labels, PolicyRule } from "@nodeyard/types";

interface Switch {
  enabled?: boolean;
}

/** The part of a vcluster.yaml that the stand-in obeys. */
export interface VClusterValues {
  controlPlane?: {
    coredns?: Switch;
    distro?: { k8s?: { scheduler?: Switch } };
    advanced?: { virtualScheduler?: Switch };
  };
  networking?: { advanced?: { proxyKubelets?: { byHostname?: boolean; byIP?: boolean } } };
  sync?: {
    fromHost?: { nodes?: Switch & { clearImageStatus?: boolean; selector?: { all?: boolean; labels?: Labels } } };
    /** Up to v0.19, when vCluster could do without Nodes of its own. */
    "fake-nodes"?: Switch;
  };
}

export interface VClusterConfig {
  nodes: "fake" | "real" | "none";
  syncsAllNodes: boolean;
  /** Selects real nodes, and is put on pods in every mode. */
  labels?: Labels;
  clearsImages: boolean;
  hasScheduler: boolean;
  hasCoreDns: boolean;
  byHostname: boolean;
  byIP: boolean;
}

/** Throws where vCluster exits at start. */
export function readVClusterValues({ controlPlane = {}, networking, sync = {} }: VClusterValues): VClusterConfig {
  const { enabled = false, clearImageStatus = false, selector = {} } = sync.fromHost?.nodes ?? {};
  const hasScheduler = isSchedulerEnabled(controlPlane);
  if (hasScheduler && !enabled) throw new Error("vCluster exits: a scheduler requires sync.fromHost.nodes.enabled");
  const labels = Object.keys(selector.labels ?? {}).length > 0 ? selector.labels : undefined;
  const withoutRealNodes = sync["fake-nodes"]?.enabled === false ? "none" : "fake";
  return {
    nodes: enabled ? "real" : withoutRealNodes,
    syncsAllNodes: !!selector.all || (hasScheduler && !labels),
    labels,
    clearsImages: clearImageStatus,
    hasScheduler,
    hasCoreDns: controlPlane.coredns?.enabled !== false,
    byHostname: true,
    byIP: true,
    ...networking?.advanced?.proxyKubelets,
  };
}

function isSchedulerEnabled({ distro, advanced }: NonNullable<VClusterValues["controlPlane"]>): boolean {
  return !!distro?.k8s?.scheduler?.enabled || !!advanced?.virtualScheduler?.enabled;
}

/** vCluster answers a tenant's `/nodes/NAME/proxy` by asking the host, so these rules decide whether that works. */
export function buildNodeRules({ nodes, byHostname, byIP }: VClusterConfig): PolicyRule[] {
  if (nodes !== "real") return [];
  const reads = { apiGroups: [""], resources: ["pods", "nodes", "nodes/status"], verbs: ["get", "watch", "list"] };
  const kubelets = { apiGroups: [""], resources: ["nodes/metrics", "nodes/stats", "nodes/proxy"], verbs: ["get"] };
  return byHostname || byIP ? [reads, kubelets] : [reads];
}
