import {
  Deployments,
  Events,
  getDevices,
  type MachineClaim,
  MachineClaims,
  type MachineClass,
  MachineClasses,
  type Node,
  NODE_POOL_LABEL,
  NodeProviders,
  Nodes,
  type NodeTypeSpec,
  NodeyardLabel,
  Pods,
  type PodSpec,
  type ResourceList,
} from "@nodeyard/types";
import type { Cluster, ClusterOptions } from "../clusters/cluster.ts";
import type { Lab } from "../lab.ts";
import type { RunningService } from "../services.ts";
import type { CloudStandIn } from "../stand-ins/cloud.ts";
import { BUSYBOX_IMAGE } from "../tools/image.ts";
import { ARCH } from "../tools/pins.ts";
import { until } from "../until.ts";

export interface Workload extends Partial<PodSpec> {
  replicas?: number;
  /** Default: so much CPU that each pod needs a small machine of its own. */
  requests?: ResourceList;
}

export const SMALL = { cpu: 2, memory: "2Gi" };

/** A host and a tenant. A provider, a pool and a workload that belong together share a name. */
export class AutoNodesEnvironment {
  shim?: RunningService;
  private standIn?: CloudStandIn;

  /** The host has the namespace `team`, and the CRDs. */
  constructor(
    private readonly lab: Lab,
    readonly host: Cluster,
    readonly tenant: Cluster,
  ) {}

  /** Only in an environment from `start`. */
  get cloud(): CloudStandIn {
    if (!this.standIn) throw new Error("this environment has no stand-in cloud");
    return this.standIn;
  }

  /** With new clusters, and a stand-in cloud. */
  static async start(lab: Lab, tenantOptions?: ClusterOptions): Promise<AutoNodesEnvironment> {
    const [host, tenant] = await Promise.all([
      lab.addCluster("host", { kind: "virtual" }),
      lab.addCluster("tenant", tenantOptions),
    ]);
    await Promise.all([host.addNamespace("team"), host.installChartDefinitions("karpenter-shim")]);
    const environment = new AutoNodesEnvironment(lab, host, tenant);
    environment.standIn = lab.addCloud(host);
    return environment;
  }

  /** Applies a NodeProvider, and waits until its node types are published. */
  async applyProvider(name: string, nodeTypes: NodeTypeSpec[], inline = "first"): Promise<void> {
    const { client } = this.host;
    const spec = { properties: { "kubernetes.io/arch": ARCH }, terraform: { nodeTypes, nodeTemplate: { inline } } };
    const { metadata } = await client.apply(NodeProviders, { metadata: { name }, spec });
    const isPublished = async (): Promise<boolean> =>
      (await client.get(NodeProviders, { name }))?.status?.observedGeneration === metadata.generation;
    await until(`the node types of ${name}`, isPublished);
  }

  /** Stops any shim that runs, and starts one with this config. */
  async startShim(
    config: object | string,
    env: NodeJS.ProcessEnv = { BATCH_IDLE_DURATION: "300ms" },
  ): Promise<RunningService> {
    await this.shim?.stop();
    const clusters = { kubeconfig: this.host.kubeconfig, tenantKubeconfig: this.tenant.kubeconfig };
    this.shim = await this.lab.startService("karpenter-shim", {
      ...clusters,
      namespace: "team",
      flags: ["--no-leader-elect"],
      config,
      env,
    });
    return this.shim;
  }

  async deploy(name: string, { replicas = 1, requests = { cpu: "1500m" }, ...pod }: Workload = {}): Promise<void> {
    const labels = { app: name };
    const resources = { requests: requests as Record<string, string>, limits: getDevices(requests) };
    const containers = [{ name: "app", image: BUSYBOX_IMAGE, resources }];
    const spec = { containers, nodeSelector: { [NODE_POOL_LABEL]: name }, terminationGracePeriodSeconds: 0, ...pod };
    await this.tenant.client.apply(Deployments, {
      metadata: { namespace: "default", name },
      spec: { replicas, selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
    });
  }

  /** Waits until its pods have gone. If a node were deleted before that, Karpenter would replace it. */
  async undeploy(name: string): Promise<void> {
    const { client } = this.tenant;
    await client.delete(Deployments, { namespace: "default", name });
    const isGone = async (): Promise<boolean> =>
      (await client.list(Pods, { labelSelector: `app=${name}` })).length === 0;
    await until(`the pods of ${name} to go`, isGone);
  }

  /** The node of each running pod of a workload. */
  async listPodNodes(name: string): Promise<string[]> {
    const pods = await this.tenant.client.list(Pods, {
      labelSelector: `app=${name}`,
      fieldSelector: "status.phase=Running",
    });
    return pods.map(({ spec }) => spec?.nodeName ?? "").sort();
  }

  listClaims(pool: string): Promise<MachineClaim[]> {
    return this.host.client.list(MachineClaims, { labelSelector: `${NodeyardLabel.pool}=${pool}` });
  }

  listNodes(nodePool: string): Promise<Node[]> {
    return this.tenant.client.list(Nodes, { labelSelector: `${NODE_POOL_LABEL}=${nodePool}` });
  }

  /** Every claim of a pool that the cloud has been asked for. */
  listRequestedClaims(pool: string): MachineClaim[] {
    const claims = this.cloud.requests.map(({ claim }) => claim).filter(({ spec }) => spec.pool === pool);
    return [...new Map(claims.map((claim) => [claim.metadata.uid, claim])).values()];
  }

  /** Returns a function that gives, for each claim of the pool from now on, how many machines the pool already had. */
  watchPoolSizes(pool: string): () => number[] {
    const earlier = this.listRequestedClaims(pool).length;
    return () => {
      const sizes = new Map<string | undefined, number>();
      for (const { claim, poolSize } of this.cloud.requests)
        if (claim.spec.pool === pool && !sizes.has(claim.metadata.uid)) sizes.set(claim.metadata.uid, poolSize);
      return [...sizes.values()].slice(earlier);
    };
  }

  async getClassStatus(name: string): Promise<MachineClass["status"]> {
    return (await this.tenant.client.get(MachineClasses, { name }))?.status;
  }

  /** The messages of the tenant's events with this reason, about a pool or its NodeClaims. */
  async listEventMessages(pool: string, reason: string): Promise<string[]> {
    const events = await this.tenant.client.list(Events, { fieldSelector: `reason=${reason}` });
    const isOfPool = (name = ""): boolean => name === pool || name.replace(/-[^-]+$/, "") === pool;
    return events.flatMap(({ involvedObject, message = "" }) => (isOfPool(involvedObject.name) ? [message] : []));
  }
}
