// Which of a new node's taints are permanent, and which are start-up taints. If Karpenter mistakes a start-up taint for a
// permanent one, or does not know of a permanent one, it claims another machine for the same pod every ten seconds.
import type { Taint } from "@nodeyard/types";

/**
 * Prefixes of keys that are start-up taints wherever they occur. Karpenter only waits for these to go. Unlike a
 * NodePool's startupTaints, it puts them on no node, so they do no harm in a cluster that has nothing to remove them.
 */
export const STARTUP_TAINT_PREFIXES = [
  "node.cilium.io/agent-not-ready",
  "node.projectcalico.org/network-not-ready",
  "cni.istio.io/not-ready",
  // From the condition NetworkUnavailable, which Calico, Flannel or a cloud's route controller clears.
  "node.kubernetes.io/network-unavailable",
  "ebs.csi.aws.com/agent-not-ready",
  "efs.csi.aws.com/agent-not-ready",
  // Cilium is often set to use these, which Cluster Autoscaler defines.
  "ignore-taint.cluster-autoscaler.kubernetes.io/",
  "startup-taint.cluster-autoscaler.kubernetes.io/",
];

const KNOWN_TO_KARPENTER = [
  "karpenter.sh/unregistered",
  "node.cloudprovider.kubernetes.io/uninitialized",
  "node.kubernetes.io/not-ready",
  "node.kubernetes.io/unreachable",
  "readiness.k8s.io/",
];

export function isKnownStartupTaint({ key }: Taint): boolean {
  return [...STARTUP_TAINT_PREFIXES, ...KNOWN_TO_KARPENTER].some((prefix) => key.startsWith(prefix));
}

/** A node has at most one taint with a given key and effect. */
export function isSameTaint(a: Taint, b: Taint): boolean {
  return a.key === b.key && a.effect === b.effect;
}

/** The taints of the join that stay on a pool's nodes, other than those that the pool has `listed` itself. */
export function getPermanentJoinTaints(listed: Taint[], joinTaints: Taint[]): Taint[] {
  return joinTaints
    .filter((taint) => !isKnownStartupTaint(taint) && !listed.some((other) => isSameTaint(taint, other)))
    .map(omitEmptyValue);
}

/** Karpenter's schema refuses an empty value, which Kubernetes takes for none. */
export function omitEmptyValue({ key, value, effect }: Taint): Taint {
  return value ? { key, value, effect } : { key, effect };
}
