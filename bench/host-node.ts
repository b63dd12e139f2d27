import { createHash } from "node:crypto";
import { formatTimestamp, type Node } from "@nodeyard/types";

const BOOTED = new Date(0);
const hash = (text: string): string => createHash("sha256").update(text).digest("hex");

/** A cloud's node with 40 images, which is 10 kB as the API server returns it. */
export function buildHostNode(index: number, heartbeat = BOOTED): Node {
  const name = `node-${index}`;
  const capacity = { cpu: "16", memory: "64Gi", "ephemeral-storage": "200Gi", pods: "110" };
  const labels = {
    "kubernetes.io/hostname": name,
    "kubernetes.io/os": "linux",
    "kubernetes.io/arch": "amd64",
    "node.kubernetes.io/instance-type": "general-16",
    "topology.kubernetes.io/region": "north",
    "topology.kubernetes.io/zone": `north-${index % 3}`,
  };
  const conditions = ["MemoryPressure", "DiskPressure", "PIDPressure", "Ready"].map((type) => ({
    type,
    status: type === "Ready" ? "True" : "False",
    reason: `Kubelet${type}`,
    message: `the kubelet has checked ${type}`,
    lastTransitionTime: formatTimestamp(BOOTED),
    lastHeartbeatTime: formatTimestamp(heartbeat),
  }));
  const images = Array.from({ length: 40 }, (_, image) => {
    const repository = `registry.example/team/service-${image}`;
    return {
      names: [`${repository}@sha256:${hash(`${name}/${image}`)}`, `${repository}:1.${image}`],
      sizeBytes: 123_456_789,
    };
  });
  const nodeInfo = {
    architecture: "amd64",
    bootID: hash(`boot/${name}`).slice(0, 36),
    machineID: hash(`machine/${name}`).slice(0, 32),
    systemUUID: hash(`system/${name}`).slice(0, 36),
    containerRuntimeVersion: "containerd://2.1.4",
    kernelVersion: "6.8.0",
    kubeletVersion: "v1.34.3",
    kubeProxyVersion: "",
    operatingSystem: "linux",
    osImage: "Ubuntu 24.04",
  };
  const addresses = [{ type: "InternalIP", address: `198.18.${index >> 8}.${index & 255}` }];
  return {
    metadata: { name, labels },
    status: { capacity, allocatable: capacity, conditions, addresses, nodeInfo, images },
  };
}
