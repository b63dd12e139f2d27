import { once } from "node:events";
import { request, type RequestOptions } from "node:https";
import { buffer } from "node:stream/consumers";
import {
  BUSYBOX_IMAGE,
  type Cluster,
  type Lab,
  type ServiceOptions,
  VClusterStandIn,
  type VClusterValues,
} from "@nodeyard/lab";
import { type Labels, type Node, Nodes, type NodeStatus, type Pod, Pods, type PodSpec } from "@nodeyard/types";
import { onTestFinished } from "vitest";
import { createUniqueName } from "./lab.ts";

const SINCE = "2026-01-01T00:00:00Z";

export function buildReadyStatus(status: string, lastHeartbeatTime = SINCE): NodeStatus {
  return { conditions: [{ type: "Ready", status, reason: "Kubelet", lastTransitionTime: SINCE, lastHeartbeatTime }] };
}

/** A host and a tenant, with what the node syncer's suites do to them. Each test starts with no Node and no pod. */
export class SharedClusters {
  constructor(
    private readonly lab: Lab,
    readonly host: Cluster,
    readonly tenant: Cluster,
  ) {}

  /** A host with no controllers, and a tenant like a vCluster. */
  static async start(lab: Lab): Promise<SharedClusters> {
    const [host, tenant] = await Promise.all([
      lab.addCluster("host", { kind: "api-only" }),
      lab.addCluster("tenant", { kind: "virtual" }),
    ]);
    await host.addNamespace("team-a");
    return new SharedClusters(lab, host, tenant);
  }

  async clear(): Promise<void> {
    for (const { client } of [this.host, this.tenant]) {
      for (const { metadata } of await client.list(Pods))
        await client.delete(Pods, metadata, { gracePeriodSeconds: 0 });
      await client.text({ method: "DELETE", path: "/api/v1/nodes" });
    }
  }

  async startSyncer(config: object | string = {}, options: Partial<ServiceOptions> = {}) {
    const syncer = await this.lab.startService("node-syncer", {
      kubeconfig: this.host.kubeconfig,
      tenantKubeconfig: this.tenant.kubeconfig,
      namespace: "team-a",
      flags: ["--no-leader-elect"],
      config: typeof config === "string" ? config : { gracePeriod: "200ms", ...config },
      ...options,
    });
    onTestFinished(async () => void (await syncer.stop("SIGKILL")));
    return syncer;
  }

  /** The vCluster team-a, until the test ends. Without values, it has fake nodes and no CoreDNS. */
  async startVCluster(values?: VClusterValues): Promise<void> {
    const clients = { host: this.host.client, tenant: this.tenant.client };
    const standIn = new VClusterStandIn(clients, { name: "team-a", namespace: "team-a", values }, this.lab.log);
    await standIn.install();
    const stop = new AbortController();
    const running = standIn.run(stop.signal);
    onTestFinished(() => {
      stop.abort();
      return running;
    });
  }

  /** As a kubelet would register it, but with none behind it. */
  async addHostNode(
    name: string,
    labels: Labels = {},
    { annotations, spec, status }: HostNodeParts = {},
  ): Promise<void> {
    const capacity = { cpu: "4", memory: "8Gi", pods: "3", "nvidia.com/gpu": "2" };
    await this.host.client.create(Nodes, {
      metadata: { name, labels, annotations },
      spec,
      status: {
        capacity,
        allocatable: capacity,
        addresses: [{ type: "InternalIP", address: "192.0.2.7" }],
        nodeInfo: { kernelVersion: "6.1.0-host", architecture: "arm64" } as NodeStatus["nodeInfo"],
        images: [{ names: ["registry.example/other-tenant:1"], sizeBytes: 1 }],
        ...buildReadyStatus("True"),
        ...status,
      },
    });
    await this.host.client.patch(Nodes, { name }, { spec: { taints: spec?.taints ?? null } });
  }

  /** One of the vCluster team-a, unless `metadata` says otherwise. */
  addHostPod(nodeName: string, metadata: Partial<Pod["metadata"]> = {}, requests: Labels = {}): Promise<Pod> {
    const labels = { "vcluster.loft.sh/managed-by": "team-a" };
    return this.host.client.create(Pods, {
      metadata: { namespace: "team-a", name: createUniqueName("pod"), labels, ...metadata },
      spec: buildPodSpec(nodeName, requests),
    });
  }

  addTenantPod(nodeName: string, metadata: Partial<Pod["metadata"]> = {}): Promise<Pod> {
    const own = { namespace: "default", name: createUniqueName("pod"), ...metadata };
    return this.tenant.client.create(Pods, { metadata: own, spec: buildPodSpec(nodeName) });
  }

  readonly getNode = (name: string): Promise<Node | undefined> => this.tenant.client.get(Nodes, { name });

  readonly listNodeNames = async (): Promise<string[]> =>
    (await this.tenant.client.list(Nodes)).map(({ metadata }) => metadata.name);
}

type HostNodeParts = Pick<Node, "spec" | "status"> & { annotations?: Labels };

function buildPodSpec(nodeName: string, requests: Labels = {}): PodSpec {
  const containers = [{ name: "app", image: BUSYBOX_IMAGE, resources: { limits: requests } }];
  return { nodeName, containers, terminationGracePeriodSeconds: 0 };
}

/** Calls kubelet-proxy as if DNS had sent `address` to it. The certificate is checked for that address. */
export async function callKubelet(port: number, address: string, path: string, options: RequestOptions) {
  const headers = { Host: `${address}:${port}`, ...(options.headers as object) };
  const outgoing = request({ host: "127.0.0.1", port, path, agent: false, ...options, headers });
  const [response] = await once(outgoing.end(), "response");
  const body = await buffer(response);
  return { status: response.statusCode as number, headers: response.headers, body, text: body.toString() };
}
