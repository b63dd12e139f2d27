import type { KeyFilter, SharedNodesSettings } from "@nodeyard/config/shared-nodes";
import {
  isConditionTrue,
  type Labels,
  type Node,
  type NodeStatus,
  type ResourceList,
  subtractResources,
  tolerates,
} from "@nodeyard/types";
import { type DesiredNode, isReadinessTaint } from "./desired-node.ts";

const NEVER_COPIED = [
  // In the tenant, nodeyard and vCluster would read these as their own.
  "nodeyard.dev/synced",
  "vcluster.loft.sh/*",
  // The tenant's own controllers write or act on these.
  "node.alpha.kubernetes.io/ttl",
  "volumes.kubernetes.io/controller-managed-attach-detach",
  // These reveal other tenants' pods, or repeat keys that may be denied.
  "management.cattle.io/pod-*",
  "kubectl.kubernetes.io/last-applied-configuration",
];

function compilePatterns(patterns: string[]): (key: string) => boolean {
  const escaped = patterns.map((pattern) => pattern.replace(/[^\w*/-]/g, "\\$&").replaceAll("*", ".*"));
  const any = new RegExp(`^(${escaped.join("|")})$`);
  return (key) => any.test(key);
}

function compileKeyFilter({ allow = ["*"], deny }: KeyFilter): (key: string) => boolean {
  const [isAllowed, isDenied] = [compilePatterns(allow), compilePatterns([...deny, ...NEVER_COPIED])];
  return (key) => isAllowed(key) && !isDenied(key);
}

/** `otherRequests` is subtracted from allocatable. */
export type RealNodeBuilder = (hostNode: Node, otherRequests?: ResourceList) => DesiredNode;

export function createRealNodeBuilder({
  copy,
  tolerations,
}: Pick<SharedNodesSettings, "copy" | "tolerations">): RealNodeBuilder {
  const [isLabelCopied, isAnnotationCopied, isTaintCopied] = [
    compileKeyFilter(copy.labels),
    compileKeyFilter(copy.annotations),
    compileKeyFilter(copy.taints),
  ];
  const pick = (map: Labels | undefined, isCopied: (key: string) => boolean): Labels =>
    Object.fromEntries(Object.entries(map ?? {}).filter(([key]) => isCopied(key)));

  return (hostNode, otherRequests) => {
    const { metadata, spec = {} } = hostNode;
    const status: NodeStatus = { ...hostNode.status };
    if (otherRequests) status.allocatable = subtractResources(status.allocatable ?? {}, otherRequests);
    if (copy.hostAddress) status.addresses = withExternalAddress(status.addresses);
    // The tenant's scheduler and DaemonSets do not know that its pods will be given these tolerations.
    const taints = (spec.taints ?? [])
      .filter((taint) => isTaintCopied(taint.key) && !tolerations.some((toleration) => tolerates(toleration, taint)))
      .filter((taint) => !(isReadinessTaint(taint) && isConditionTrue(hostNode, "Ready")));
    return {
      labels: pick(metadata.labels, isLabelCopied),
      annotations: pick(metadata.annotations, isAnnotationCopied),
      taints,
      isCordoned: spec.unschedulable ?? false,
      status,
      wasOnHost: true,
    };
  };
}

function withExternalAddress(addresses: NodeStatus["addresses"] = []): NodeStatus["addresses"] {
  const internal = addresses.find(({ type }) => type === "InternalIP");
  const hasExternal = addresses.some(({ type }) => type === "ExternalIP");
  return internal && !hasExternal ? [...addresses, { ...internal, type: "ExternalIP" }] : addresses;
}
