import { randomUUID } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { packChart } from "@nodeyard/config/charts";
import {
  ConfigMaps,
  getTenantClusterNames,
  NodeProviders,
  type NodeTypeSpec,
  parseTenantClusterStatus,
  Secrets,
  Services,
  type TenantClusterStatus,
} from "@nodeyard/types";
import { parse, stringify } from "yaml";
import type { Cluster } from "../clusters/cluster.ts";
import { startNameServer } from "../clusters/dns.ts";
import type { ClusterHandle } from "../clusters/handle.ts";
import { ImageBuilder, LOCAL_REGISTRY } from "../images/own.ts";
import { RegistryStandIn } from "../images/registry.ts";
import { packUpstreamImages } from "../images/upstream.ts";
import type { Lab } from "../lab.ts";
import type { RealMachine } from "../machines/real/hypervisor.ts";
import type { CloudStandIn } from "../stand-ins/cloud.ts";
import type { LoadBalancerStandIn } from "../stand-ins/load-balancer.ts";
import { ARCH, KUBERNETES } from "../tools/pins.ts";
import type { Programs } from "../tools/programs.ts";
import { runSetupTasks } from "../tools/setup-tasks.ts";
import { listTenantClusterTasks, obtainKubernetes } from "../tools/tenant-cluster.ts";
import { until } from "../until.ts";
import { type HostingCluster, startHostingCluster } from "./hosting-cluster.ts";
import { TenantMachines } from "./tenant-machines.ts";

const SERVICES = ["tenant-cluster", "karpenter-shim", "cloud-controller"];

const NODE_TYPES = [2, 4, 8].map((cpu): NodeTypeSpec => {
  const name = `n2-standard-${cpu}`;
  return { name, resources: { cpu, memory: `${4 * cpu}Gi` }, properties: { "instance-type": name } };
});

export interface TenantRelease {
  /** Default: the release's name. */
  namespace?: string;
  /** They win over the files. */
  values?: object;
  /** Paths of values files. */
  files?: string[];
  /** For Helm, such as --wait. */
  flags?: string[];
}

/**
 * A host on which charts/tenant-cluster runs as pods, and the NodeProvider `cloud` for its tenants. Their machines get
 * a pod network, Services and DNS only from the chart's add-ons.
 */
export class TenantClusterEnvironment {
  readonly host: Cluster;
  /** The host's only one. */
  readonly node: RealMachine;
  readonly loadBalancer: LoadBalancerStandIn;
  readonly cloud: CloudStandIn;

  private constructor(
    readonly lab: Lab,
    { host, node, loadBalancer }: HostingCluster,
    readonly machines: TenantMachines,
    /** Builds nodeyard's images again from the bundles, under the same tags. */
    readonly publishImages: (services?: string[]) => Promise<void>,
  ) {
    this.host = host;
    this.node = node;
    this.loadBalancer = loadBalancer;
    this.cloud = lab.addCloud(host, machines);
  }

  /** `versions` are those of Kubernetes, such as 1.33.4, that tenants can have besides the lab's own. */
  static async start(lab: Lab, { versions = [] }: { versions?: string[] } = {}): Promise<TenantClusterEnvironment> {
    const { machineRoot } = lab.tools;
    if (!machineRoot) throw new Error("A tenant cluster's pods need real machines. Start the lab in the real tier.");
    await runSetupTasks(await listTenantClusterTasks(versions));
    const kubernetes = new Map<string, Programs>();
    for (const version of [KUBERNETES.version, ...versions])
      kubernetes.set(version, await obtainKubernetes(lab.tools, version));
    const machines = new TenantMachines(lab, kubernetes);
    lab.beforeClose = () => machines.finishAllLogs();

    const registry = await RegistryStandIn.start(lab);
    const builder = lab.whileOpen(() => ImageBuilder.create(join(lab.directory, "images"), machineRoot));
    const publishImages = async (services = SERVICES): Promise<void> => {
      const ready = await builder;
      for (const service of services) await lab.whileOpen(() => ready.publish([service], registry));
    };
    const upstream = packUpstreamImages(machineRoot, kubernetes).then(async (images) => {
      for (const [name, image] of Object.entries(images)) await lab.whileOpen(() => registry.publish(name, image));
    });
    const [cluster] = await Promise.all([
      startHostingCluster(lab, upstream),
      upstream,
      publishImages(),
      startNameServer(lab),
    ]);
    machines.keepLogsOf(cluster.node);
    await Promise.all([cluster.host.installChartDefinitions("karpenter-shim"), cluster.host.addNamespace("nodeyard")]);
    const environment = new TenantClusterEnvironment(lab, cluster, machines, publishImages);
    await environment.addProvider();
    return environment;
  }

  /** Installs or upgrades a release with real Helm, in a namespace that enforces the restricted Pod Security level. */
  async install(name: string, release: TenantRelease = {}): Promise<string> {
    const { namespace = name, values = {}, files = [], flags = [] } = release;
    await this.host.addNamespace(namespace, { "pod-security.kubernetes.io/enforce": "restricted" });
    const chart = join(this.lab.directory, `tenant-cluster-${randomUUID()}.tgz`);
    await writeFile(chart, packChart("tenant-cluster"));
    const settings = [...[...files, "-"].map((path) => `--values=${path}`), `--set=image.registry=${LOCAL_REGISTRY}`];
    const args = ["upgrade", "--install", name, chart, `--namespace=${namespace}`, ...settings, ...flags];
    return this.host.helm(args, JSON.stringify(values));
  }

  /** Earlier values are not kept. */
  upgrade(name: string, release?: TenantRelease): Promise<string> {
    return this.install(name, release);
  }

  async getStatus(name: string, namespace = name): Promise<TenantClusterStatus> {
    const ref = { namespace, name: getTenantClusterNames(name).status };
    return parseTenantClusterStatus(await this.host.client.get(ConfigMaps, ref));
  }

  /** Waits until the tenant is joinable and answers. The result is its administrator's for as long as its Service exists. */
  async connect(name: string, namespace = name): Promise<ClusterHandle> {
    const { lab } = this;
    const { client } = this.host;
    const patience = { timeoutMs: 180_000, signal: lab.signal };
    const isJoinable = async (): Promise<boolean> => {
      const status = await this.getStatus(name, namespace);
      if (!status.cluster?.isJoinable) throw new Error(`its status is ${JSON.stringify(status)}`);
      return true;
    };
    await until(`the tenant cluster ${name} to be joinable`, isJoinable, patience);
    const secret = { namespace, name: getTenantClusterNames(name).adminKubeconfig };
    const [address, encoded] = await Promise.all([
      until(`the Service ${name}`, async () => (await client.get(Services, { namespace, name }))?.spec?.clusterIP),
      until(`the Secret ${secret.name}`, async () => (await client.get(Secrets, secret))?.data?.config),
    ]);
    const port = await lab.port({ host: address, port: 443 });
    const config = parse(Buffer.from(encoded, "base64").toString()) as { clusters: { cluster: { server: string } }[] };
    for (const { cluster } of config.clusters) cluster.server = `https://localhost:${port}`;
    const kubeconfig = join(lab.directory, `${name}-${port}.kubeconfig`);
    await writeFile(kubeconfig, stringify(config, { lineWidth: 0 }), { mode: 0o600 });
    const tenant = await lab.adopt(kubeconfig);
    const isReady = (): Promise<string> => tenant.client.text({ method: "GET", path: "/readyz", timeoutMs: 2000 });
    await until(`the API server of ${name}`, isReady, patience);
    return tenant;
  }

  private async addProvider(): Promise<void> {
    const { client } = this.host;
    const metadata = { name: "cloud" };
    const properties = { "kubernetes.io/arch": ARCH, project: "demo-project", region: "europe-west1" };
    const terraform = { nodeTypes: NODE_TYPES, nodeTemplate: { inline: "stand-in" } };
    await client.create(NodeProviders, { metadata, spec: { properties, terraform } });
    await until("the cloud's node types", async () => !!(await client.get(NodeProviders, metadata))?.status);
  }
}
