import { readFileSync } from "node:fs";
import { join } from "node:path";
import { NodeProviders, Secrets, StorageClasses } from "@nodeyard/types";
import type { Cluster } from "../clusters/cluster.ts";
import type { Lab } from "../lab.ts";
import { installSyncer } from "../releases/node-syncer.ts";
import { installRelease } from "../releases/release.ts";
import { installWebhook } from "../releases/webhook.ts";
import { resolveInRepository } from "../repository.ts";
import type { RunningService, ServiceOptions } from "../services.ts";
import type { MachineApiStandIn } from "../stand-ins/machine-api.ts";
import { ARCH } from "../tools/pins.ts";
import { until } from "../until.ts";

/** One process of a service. After it has been stopped, `start` gives the next. */
export interface Replica {
  service: string;
  /** Replicas with the same one compete for a Lease. */
  release: string;
  options: ServiceOptions;
  process: RunningService;
  start(): Promise<void>;
}

export interface TestEnvironmentOptions {
  /** The releases that get a standby, such as `karpenter-shim/one`. */
  withStandby?: string[];
  /** Gives the kubeconfig that a replica is to use in place of this one. */
  route?: (kubeconfig: string, cluster: Cluster) => Promise<string>;
  /** The text of a kubeconfig by which vm-provider reaches the VMs. Default: its own account. */
  infrastructure?: (host: Cluster) => Promise<string>;
}

/** The most machines: of each pool, and of the one VM type, which both tenants share. */
export const ENVIRONMENT_LIMITS = { "one-vms": 3, "two-vms": 3, "two-cloud": 1, vms: 5 };
const SIZE = { cpu: 2, memory: "2Gi" };

/**
 * Every service but metal-provider, running together, with its chart's RBAC rules on the host. The tenant `shared` uses
 * the host's pool a. `one` gets VMs, and `two` gets VMs and machines from OpenTofu.
 */
export class TestEnvironment {
  readonly replicas: Replica[] = [];

  private constructor(
    readonly lab: Lab,
    readonly clusters: Record<"host" | "shared" | "one" | "two", Cluster>,
    readonly cloud: MachineApiStandIn,
    private readonly options: TestEnvironmentOptions,
  ) {}

  static async start(lab: Lab, options: TestEnvironmentOptions = {}): Promise<TestEnvironment> {
    // Half the default, so that the Node of a machine that is gone is noticed sooner.
    const controllerManagerFlags = { "node-monitor-grace-period": "25s" };
    const add = (name: string, kind?: "virtual"): Promise<Cluster> =>
      lab.addCluster(name, { kind, controllerManagerFlags, hasOwnEtcd: true });
    const [host, shared, one, two, cloud] = await Promise.all([
      add("host"),
      add("shared", "virtual"),
      add("one"),
      add("two"),
      lab.addMachineApi(),
    ]);
    const environment = new TestEnvironment(lab, { host, shared, one, two }, cloud, options);
    await Promise.all([
      ...["nodeyard", "vms"].map((name) => host.addNamespace(name)),
      ...["a", "b", "c"].map((pool) => lab.addNode(host, `host-${pool}`, { labels: { pool } })),
      ...["tofu-provider", "node-syncer"].map((chart) => host.installChartDefinitions(chart)),
      lab.addKubeVirt(host),
      lab.addVCluster(host, shared, { name: "shared", namespace: "shared" }),
    ]);
    await Promise.all([
      environment.startSharedNodes(),
      environment.startProviders(),
      environment.startTenant("one"),
      environment.startTenant("two"),
    ]);
    return environment;
  }

  private async add(service: string, given: ServiceOptions, tenant?: Cluster): Promise<void> {
    const release = tenant ? `${service}/${tenant.name}` : service;
    const { route = (kubeconfig: string): Promise<string> => Promise.resolve(kubeconfig), withStandby = [] } =
      this.options;
    for (let left = withStandby.includes(release) ? 2 : 1; left > 0; left--) {
      const options = {
        ...given,
        kubeconfig: await route(given.kubeconfig, this.clusters.host),
        tenantKubeconfig: tenant && (await route(tenant.kubeconfig, tenant)),
      };
      const start = async (): Promise<void> => {
        replica.process = await this.lab.launchService(service, options);
      };
      const replica: Replica = {
        service,
        release,
        options,
        start,
        process: await this.lab.startService(service, options),
      };
      this.replicas.push(replica);
    }
  }

  private async startSharedNodes(): Promise<void> {
    const { lab } = this;
    const { host, shared } = this.clusters;
    const [webhook, syncer, port] = await Promise.all([
      installWebhook(lab, host, {}, "placement"),
      installSyncer(host, shared, "shared", { mode: "selector", nodeSelector: "pool=a" }),
      lab.port(),
    ]);
    await Promise.all([
      webhook.options().then((options) => this.add("placement-webhook", options)),
      this.add("node-syncer", syncer, shared),
      this.add("kubelet-proxy", { ...syncer, port }, shared),
    ]);
    await until("the policy", async () => (await host.kubectl(["get", "placementpolicies"])).includes("Available"));
  }

  private async startProviders(): Promise<void> {
    const { lab } = this;
    const { host } = this.clusters;
    const namespace = "nodeyard";
    const kubeconfig = await this.options.infrastructure?.(host);
    if (kubeconfig)
      await host.client.create(Secrets, {
        metadata: { namespace, name: "infrastructure" },
        stringData: { kubeconfig },
      });
    await host.client.create(StorageClasses, { metadata: { name: "local" }, provisioner: "lab.invalid/local" });
    const properties = { "kubernetes.io/arch": ARCH };
    const kubeVirt = {
      clusterRef: { namespace: "vms", kubeconfigSecretRef: kubeconfig ? { name: "infrastructure" } : undefined },
      image: "https://images.invalid/node.qcow2",
      diskSize: "10Gi",
      storageClassName: "local",
      nodeTypes: [{ name: "vm", resources: SIZE, maxCapacity: ENVIRONMENT_LIMITS.vms }],
    };
    const module = (part: string): { inline: string } => ({
      inline: readFileSync(resolveInRepository("examples/tofu-lab", part, "main.tf"), "utf8"),
    });
    const terraform = {
      nodeTemplate: module("node"),
      nodeEnvironmentTemplate: { infrastructure: module("environment") },
      nodeTypes: [
        { name: "instance", resources: SIZE, properties: { api: this.cloud.url, "instance-type": "standard" } },
      ],
    };
    await host.client.create(NodeProviders, { metadata: { name: "vms" }, spec: { properties, kubeVirt } });
    await host.client.create(NodeProviders, { metadata: { name: "cloud" }, spec: { properties, terraform } });

    const tofu = {
      tofu: lab.tools.getPath("tofu"),
      cacheDirectory: join(lab.directory, "cache"),
      environmentIdleDelay: "2s",
    };
    await this.add("vm-provider", await installRelease(host, "vm-provider", { namespace }, { vmNamespaces: ["vms"] }));
    const options = await installRelease(host, "tofu-provider", { namespace }, tofu);
    // Its runners are processes here, and have its account.
    await host.kubectl([
      "create",
      "rolebinding",
      "runs",
      "--namespace=nodeyard",
      "--role=state.tofu-run.nodeyard.nodeyard.dev",
      "--serviceaccount=nodeyard:tofu-provider",
    ]);
    await this.add("tofu-provider", options);
  }

  private async startTenant(name: "one" | "two"): Promise<void> {
    const { host, [name]: cluster } = this.clusters;
    const buildPool = (pool: keyof typeof ENVIRONMENT_LIMITS, provider: string, weight: number): object => {
      const disruption = { consolidationPolicy: "WhenEmpty", consolidateAfter: "0s", budgets: [{ nodes: "100%" }] };
      return {
        provider,
        dynamic: [{ name: pool, weight, disruption, joinTimeout: "90s", limits: { nodes: ENVIRONMENT_LIMITS[pool] } }],
      };
    };
    const autoNodes = [
      buildPool(`${name}-vms`, "vms", 1),
      ...(name === "two" ? [buildPool("two-cloud", "cloud", 2)] : []),
    ];
    const common = { tenant: { kubeconfigSecret: "tenant" }, claimNamespace: `${name}-machines` };
    const install = (chart: string, values: object): Promise<ServiceOptions> =>
      installRelease(host, chart, { namespace: name, name: `${chart}-${name}` }, { ...common, ...values });
    const env = { BATCH_IDLE_DURATION: "300ms", BATCH_MAX_DURATION: "2s" };
    await this.add(
      "karpenter-shim",
      { ...(await install("karpenter-shim", { drain: { lostNodeTimeout: "45s" }, privateNodes: { autoNodes } })), env },
      cluster,
    );
    await this.add(
      "cloud-controller",
      await install("cloud-controller", {
        loadBalancer: { backEnd: "host", host: { machineCidrs: ["10.77.0.0/16"], trustNodes: false } },
      }),
      cluster,
    );
  }
}
