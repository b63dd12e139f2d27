// Karpenter ignores the pods of DaemonSets, so these neither claim a machine nor keep one.
import {
  computeDigest,
  type Labels,
  namespaced,
  Namespaces,
  NodeLabel,
  type ObjectRef,
  type PodSpec,
} from "@nodeyard/types";
import { declare, type Desired } from "../desired.ts";

export const DaemonSets = namespaced("apps/v1", "DaemonSet");

export type Container = PodSpec["containers"][number];

export const LOOPBACK = "127.0.0.1";

/** kube-proxy and flannel take turns at iptables with the machine's own programs. */
export const XTABLES_LOCK = {
  volume: { name: "xtables-lock", hostPath: { path: "/run/xtables.lock", type: "FileOrCreate" } },
  mount: { name: "xtables-lock", mountPath: "/run/xtables.lock" },
};

interface DaemonSetOptions {
  labels: Labels;
  /** What the pods read only at their start. They are replaced when it changes. */
  config?: Record<string, string>;
  pod: PodSpec;
}

/** Its pods run on every Linux node from the moment that it registers, whatever its pool's taints are. */
export function buildDaemonSet(ref: ObjectRef, { labels, config, pod }: DaemonSetOptions): Desired {
  // Two pods on the host's network would need the same ports.
  const rollingUpdate = pod.hostNetwork
    ? { maxUnavailable: "10%", maxSurge: 0 }
    : { maxUnavailable: 0, maxSurge: "10%" };
  return declare(DaemonSets, {
    metadata: { ...ref, labels },
    spec: {
      selector: { matchLabels: labels },
      updateStrategy: { type: "RollingUpdate", rollingUpdate },
      template: {
        metadata: { labels, annotations: config && { "nodeyard.dev/config-hash": computeDigest(config) } },
        spec: {
          nodeSelector: { [NodeLabel.os]: "linux" },
          priorityClassName: "system-node-critical",
          tolerations: [{ operator: "Exists" }],
          ...pod,
        },
      },
    },
  });
}

export function buildFieldVariable(name: string, fieldPath: string): NonNullable<Container["env"]>[number] {
  return { name, valueFrom: { fieldRef: { apiVersion: "v1", fieldPath } } };
}

/** For pods that mount the machine's directories. */
export function buildPrivilegedNamespace(name: string): Desired {
  return declare(Namespaces, { metadata: { name, labels: { "pod-security.kubernetes.io/enforce": "privileged" } } });
}
