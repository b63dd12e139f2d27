// The Nodes that vCluster writes.
import { randomUUID } from "node:crypto";
import type { Patch } from "@nodeyard/kube";
import { formatTimestamp, type Labels, type Node, type NodeStatus } from "@nodeyard/types";
import { ARCH } from "../../tools/pins.ts";
import type { VClusterConfig } from "./config.ts";

export const MARKER = "vcluster.loft.sh/managed-by";
const MANAGED_LABELS = "vcluster.loft.sh/managed-labels";
const MANAGED_ANNOTATIONS = "vcluster.loft.sh/managed-annotations";
const ORIGINAL_TAINTS = "vcluster.loft.sh/original-taints";
const KUBELET_ENDPOINT = { kubeletEndpoint: { Port: 10_250 } };

export function buildHostnameAddress(name: string): { type: string; address: string } {
  return { type: "Hostname", address: `${name.replaceAll(".", "-")}.nodes.vcluster.com` };
}

export function buildFakeNode(name: string, version: string, { byHostname }: VClusterConfig): Node {
  const capacity = { cpu: "16", memory: "32Gi", "ephemeral-storage": "100Gi", pods: "110" };
  const times = { lastHeartbeatTime: formatTimestamp(new Date()), lastTransitionTime: formatTimestamp(new Date()) };
  const conditions = [
    { type: "MemoryPressure", status: "False", reason: "KubeletHasSufficientMemory" },
    { type: "DiskPressure", status: "False", reason: "KubeletHasNoDiskPressure" },
    { type: "PIDPressure", status: "False", reason: "KubeletHasSufficientPID" },
    { type: "Ready", status: "True", reason: "KubeletReady" },
  ];
  const labels = {
    "vcluster.loft.sh/fake-node": "true",
    "kubernetes.io/hostname": `fake-${name}`.slice(0, 63).replace(/[.-]+$/, ""),
    "kubernetes.io/arch": ARCH,
    "kubernetes.io/os": "linux",
    "beta.kubernetes.io/arch": ARCH,
    "beta.kubernetes.io/os": "linux",
  };
  return {
    metadata: { name, labels },
    status: {
      capacity,
      allocatable: capacity,
      conditions: conditions.map((condition) => ({ ...condition, ...times })),
      addresses: byHostname ? [buildHostnameAddress(name)] : [],
      daemonEndpoints: KUBELET_ENDPOINT,
      nodeInfo: {
        architecture: "amd64",
        operatingSystem: "linux",
        osImage: "Fake Kubernetes Image",
        kernelVersion: "4.19.76-fakelinux",
        containerRuntimeVersion: "docker://19.3.12",
        kubeletVersion: version,
        kubeProxyVersion: version,
        bootID: randomUUID(),
        machineID: randomUUID(),
        systemUUID: randomUUID(),
      },
    },
  };
}

/** The host's spec and status, with lists of what was copied, by which a later pass follows removals. */
export function buildRealNodePatch(
  node: Node,
  host: Node,
  config: VClusterConfig & { vclusterName: string },
): Patch<Node> {
  const { annotations: before = {} } = node.metadata;
  const merge = (copied: Labels = {}, list: string): Record<string, string | null> => ({
    ...Object.fromEntries((before[list]?.split("\n") ?? []).map((key) => [key, null])),
    ...copied,
  });
  const joinKeys = (copied: Labels = {}): string | null => Object.keys(copied).sort().join("\n") || null;

  const hostTaints = host.spec?.taints ?? [];
  const original = hostTaints.map((taint) => JSON.stringify(taint));
  const former = JSON.parse(before[ORIGINAL_TAINTS] ?? "[]") as string[];
  const tenantTaints = (node.spec?.taints ?? []).filter(
    (taint) =>
      taint.key !== "node.kubernetes.io/not-ready" && ![...original, ...former].includes(JSON.stringify(taint)),
  );
  return {
    metadata: {
      labels: { ...merge(host.metadata.labels, MANAGED_LABELS), [MARKER]: config.vclusterName },
      annotations: {
        ...merge(host.metadata.annotations, MANAGED_ANNOTATIONS),
        [MANAGED_LABELS]: joinKeys(host.metadata.labels),
        [MANAGED_ANNOTATIONS]: joinKeys(host.metadata.annotations),
        [ORIGINAL_TAINTS]: original.length > 0 ? JSON.stringify(original) : null,
      },
    },
    spec: { unschedulable: null, ...host.spec, taints: [...hostTaints, ...tenantTaints] },
    status: translateStatus(host, config),
  };
}

function translateStatus({ metadata, status = {} }: Node, config: VClusterConfig): NodeStatus {
  const copied = { ...status, images: config.clearsImages ? [] : status.images };
  if (!config.byHostname && !config.byIP) return copied;
  const external = (status.addresses ?? []).filter(({ type }) => type.startsWith("External"));
  const addresses = [...(config.byHostname ? [buildHostnameAddress(metadata.name)] : []), ...external];
  return { ...copied, addresses, daemonEndpoints: KUBELET_ENDPOINT };
}
