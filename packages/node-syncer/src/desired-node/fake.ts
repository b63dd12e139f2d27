import { createHash } from "node:crypto";
import { toDnsLabel } from "@nodeyard/shared-nodes";
import { findCondition, formatTimestamp, isLabelValue, type Node, NodeLabel, type NodeStatus } from "@nodeyard/types";
import { BETA_ARCH_LABEL, BETA_OS_LABEL } from "../vcluster-metadata.ts";
import type { DesiredNode } from "./desired-node.ts";
import { LOST_REASON } from "./lost.ts";

/** The same as on vCluster's fake nodes. */
const CAPACITY = { cpu: "16", memory: "32Gi", "ephemeral-storage": "100Gi", pods: "110" };

/** The best guess when the host's Node cannot be read, because this process runs on one of the host's nodes. */
const OWN_ARCH = process.arch === "x64" ? "amd64" : process.arch;

export interface FakeNodeInput {
  name: string;
  /** The tenant's current Node. */
  tenantNode?: Node;
  /** Set only if it can be read and the tenant may know that it exists. */
  hostNode?: Node;
  wasOnHost: boolean;
  /** The tenant's version of Kubernetes. */
  version: string;
  now: Date;
}

/** A fake Node reveals only the host node's name, platform and readiness. */
export function buildFakeNode(input: FakeNodeInput): DesiredNode {
  const { name, tenantNode, hostNode: host, wasOnHost, now } = input;
  const states = { MemoryPressure: "False", DiskPressure: "False", PIDPressure: "False", Ready: getReadyStatus(input) };
  const conditions = Object.entries(states).map(([type, status]) => {
    const before = tenantNode && findCondition(tenantNode, type);
    const since = (before?.status === status && before.lastTransitionTime) || formatTimestamp(now);
    const message = "This node stands for one of the host's.";
    return {
      type,
      status,
      reason: "FakeNode",
      message,
      lastHeartbeatTime: formatTimestamp(now),
      lastTransitionTime: since,
    };
  });
  const hostname = isLabelValue(name) ? name : toDnsLabel(name);
  const nodeInfo = buildNodeInfo(input);
  const { architecture: arch, operatingSystem: os } = nodeInfo;
  return {
    labels: {
      [NodeLabel.hostname]: hostname,
      [NodeLabel.os]: os,
      [NodeLabel.arch]: arch,
      [BETA_OS_LABEL]: os,
      [BETA_ARCH_LABEL]: arch,
    },
    annotations: {},
    taints: [],
    isCordoned: false,
    status: { capacity: CAPACITY, allocatable: CAPACITY, conditions, nodeInfo },
    wasOnHost: wasOnHost || !!host,
  };
}

/** Tools parse these fields, so each has its usual form. The IDs are derived from the name, so they never change. */
function buildNodeInfo({
  name,
  tenantNode,
  hostNode: host,
  wasOnHost,
  version,
}: FakeNodeInput): NonNullable<NodeStatus["nodeInfo"]> {
  const { metadata, status } = host ?? (wasOnHost ? tenantNode : undefined) ?? {};
  const id = createHash("sha256").update(name).digest("hex").slice(0, 32);
  const uuid = id.replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  return {
    architecture: metadata?.labels?.[NodeLabel.arch] || status?.nodeInfo?.architecture || OWN_ARCH,
    operatingSystem: metadata?.labels?.[NodeLabel.os] || status?.nodeInfo?.operatingSystem || "linux",
    osImage: "Fake node",
    kernelVersion: "6.0.0-fake",
    containerRuntimeVersion: "containerd://2.0.0",
    kubeletVersion: version,
    kubeProxyVersion: version,
    machineID: id,
    systemUUID: uuid,
    bootID: uuid,
  };
}

function getReadyStatus({ tenantNode, hostNode: host, wasOnHost }: FakeNodeInput): string {
  if (host) return findCondition(host, "Ready")?.status ?? "True";
  // Without the host's Node, keep the last status, unless the tenant's node controller set it.
  const before = wasOnHost && tenantNode ? findCondition(tenantNode, "Ready") : undefined;
  return before?.reason === "FakeNode" || before?.reason === LOST_REASON ? before.status : "True";
}
