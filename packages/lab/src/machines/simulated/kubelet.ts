import { type Client, Controller, Informer, type Log, repeat, runTogether } from "@nodeyard/kube";
import {
  buildOwnerReference,
  findCondition,
  formatMicroTimestamp,
  formatTimestamp,
  getErrorMessage,
  isDeleting,
  type Labels,
  Leases,
  type Node,
  NodeLabel,
  Nodes,
  type NodeStatus,
  type Pod,
  Pods,
  type ResourceList,
  subtractResources,
  sumResources,
} from "@nodeyard/types";
import { ARCH, KUBERNETES } from "../../tools/pins.ts";
import type { JoinRequest } from "../join-request.ts";
import { SIMULATED_OS } from "../machine.ts";

export interface SimulatedNode {
  name: string;
  address: string;
  resources: ResourceList;
  request: Pick<JoinRequest, "taints" | "kubeletFlags">;
}

/** Registers the node, keeps it Ready, and reports its pods as running. No container runs. */
export async function runKubelet(
  client: Client,
  simulated: SimulatedNode,
  log: Log,
  signal: AbortSignal,
): Promise<void> {
  const node = await client.ensure(Nodes, buildNode(simulated));
  const { name } = node.metadata;
  const pods = new Informer(client, Pods, { log, fieldSelector: `spec.nodeName=${name}` });
  const reconcile = async (key: string): Promise<void> => {
    const pod = pods.get(key);
    if (pod && isDeleting(pod)) await client.delete(Pods, pod.metadata, { gracePeriodSeconds: 0 });
    else if (pod?.status?.phase === "Pending") {
      await client.patch(
        Pods,
        pod.metadata,
        { status: buildRunningStatus(pod, simulated.address) },
        { subresource: "status" },
      );
    }
  };
  const heartbeat = async (stop: AbortSignal): Promise<void> => {
    const metadata = { namespace: "kube-node-lease", name, ownerReferences: [buildOwnerReference(Nodes, node)] };
    await repeat(stop, 10_000, async () => {
      const spec = { holderIdentity: name, leaseDurationSeconds: 40, renewTime: formatMicroTimestamp(new Date()) };
      await client
        .apply(Leases, { metadata, spec })
        .then(() => reportStatus(client, simulated))
        .catch((error) => log.warn({ name, error: getErrorMessage(error) }, "no heartbeat"));
    });
  };
  const controller = new Controller({ name: "kubelet", log, reconcile }).watch(pods);
  await runTogether(signal, [heartbeat, (stop) => pods.run(stop), (stop) => controller.run(stop)]);
}

/** The node controller sets the status to Unknown when it has missed heartbeats, and only the kubelet sets it back. */
async function reportStatus(client: Client, simulated: SimulatedNode): Promise<void> {
  const { metadata, status } = buildNode({
    ...simulated,
    request: { ...simulated.request, kubeletFlags: { ...simulated.request.kubeletFlags, "node-labels": "" } },
  });
  const node = await client.get(Nodes, metadata);
  // A Node that another has created gets its status and the default labels, and neither taints nor --node-labels.
  if (node && !node.status?.nodeInfo?.kubeletVersion) {
    await client.patch(Nodes, metadata, { metadata, status }, { subresource: "status" });
    return;
  }
  if (!node || findCondition(node, "Ready")?.reason !== "NodeStatusUnknown") return;
  await client.patch(Nodes, metadata, { status: { conditions: [buildReadyCondition()] } }, { subresource: "status" });
}

function buildReadyCondition(): NonNullable<NodeStatus["conditions"]>[number] {
  const now = formatTimestamp(new Date());
  return { type: "Ready", status: "True", reason: "KubeletReady", lastHeartbeatTime: now, lastTransitionTime: now };
}

function parsePairs(flag = ""): Labels {
  return Object.fromEntries(
    flag
      .split(",")
      .filter(Boolean)
      .map((pair) => pair.split("=") as [string, string]),
  );
}

export function buildNode({ name, address, resources, request }: SimulatedNode): Node {
  const flags = request.kubeletFlags;
  const capacity = sumResources([resources, { pods: flags["max-pods"] ?? 110, "ephemeral-storage": "100Gi" }]);
  // A kubelet also keeps back its eviction threshold, here the lab's, and the memory that is set aside as huge pages.
  const hugePages = Object.entries(resources).flatMap(([key, memory]) =>
    key.startsWith("hugepages-") ? { memory } : [],
  );
  const reserved = sumResources([parsePairs(flags["kube-reserved"]), { memory: "100Mi" }, ...hugePages]);
  const uninitialised = { key: "node.cloudprovider.kubernetes.io/uninitialized", value: "true", effect: "NoSchedule" };
  return {
    metadata: {
      name,
      labels: {
        [NodeLabel.hostname]: name,
        [NodeLabel.os]: "linux",
        [NodeLabel.arch]: ARCH,
        ...parsePairs(flags["node-labels"]),
      },
    },
    spec: {
      providerID: flags["provider-id"],
      taints: [...request.taints, ...(flags["cloud-provider"] === "external" ? [uninitialised] : [])],
    },
    status: {
      capacity,
      allocatable: subtractResources(capacity, reserved),
      addresses: [{ type: "InternalIP", address }],
      conditions: [buildReadyCondition()],
      nodeInfo: {
        architecture: ARCH,
        operatingSystem: "linux",
        osImage: SIMULATED_OS,
        kubeletVersion: `v${KUBERNETES.version}`,
        bootID: "",
        containerRuntimeVersion: "",
        kernelVersion: "",
        kubeProxyVersion: "",
        machineID: "",
        systemUUID: "",
      },
    },
  };
}

function buildRunningStatus({ spec }: Pod, hostIP: string): NonNullable<Pod["status"]> {
  const now = formatTimestamp(new Date());
  const types = ["PodScheduled", "Initialized", "ContainersReady", "Ready"];
  const running = { imageID: "", ready: true, started: true, restartCount: 0, state: { running: { startedAt: now } } };
  return {
    phase: "Running",
    hostIP,
    startTime: now,
    conditions: types.map((type) => ({ type, status: "True", lastTransitionTime: now })),
    containerStatuses: spec?.containers.map(({ name, image = "" }) => ({ name, image, ...running })),
  };
}
