import { cp } from "node:fs/promises";
import type { Server } from "node:net";
import { basename, join } from "node:path";
import type { Tenant } from "@nodeyard/config";
import { Client, fromKubeconfigFile, type Log } from "@nodeyard/kube";
import { serveClaims } from "@nodeyard/provider";
import { createLogger, Metrics, Service } from "@nodeyard/service";
import {
  getDevices,
  getErrorMessage,
  isConditionTrue,
  type Labels,
  Nodes,
  type ObjectRef,
  type ResourceList,
} from "@nodeyard/types";
import { Cluster, type ClusterOptions } from "./clusters/cluster.ts";
import { Etcd } from "./clusters/etcd.ts";
import { ClusterHandle } from "./clusters/handle.ts";
import { createOperatorJoinData } from "./clusters/joining.ts";
import { createHttpServer, type HttpHandler } from "./http-server.ts";
import type { Hypervisor, Machine, MachineSpec } from "./machines/machine.ts";
import { RealHypervisor } from "./machines/real/hypervisor.ts";
import { GATEWAY, setUpNetwork } from "./machines/real/network.ts";
import { SimulatedHypervisor } from "./machines/simulated/hypervisor.ts";
import { runKubelet } from "./machines/simulated/kubelet.ts";
import { LOOPBACK } from "./ports.ts";
import { launchService, type RunningService, type ServiceOptions } from "./services.ts";
import { serveHook } from "./stand-ins/admission.ts";
import { runCilium } from "./stand-ins/cilium.ts";
import { CloudStandIn } from "./stand-ins/cloud.ts";
import { advertiseDevices } from "./stand-ins/device-plugin.ts";
import { HarvesterStandIn } from "./stand-ins/harvester/harvester.ts";
import { findVfioFailure } from "./stand-ins/harvester/instances.ts";
import { mutateVm } from "./stand-ins/harvester/mutate-vm.ts";
import { JobStandIn } from "./stand-ins/jobs.ts";
import { KubeVirtStandIn } from "./stand-ins/kubevirt/kubevirt.ts";
import { createEvictionHook, createVmHook, type VmMutator } from "./stand-ins/kubevirt/webhooks.ts";
import { MachineApiStandIn } from "./stand-ins/machine-api.ts";
import { MirrorStandIn } from "./stand-ins/mirror.ts";
import { runProvisioner } from "./stand-ins/provisioner.ts";
import type { VClusterValues } from "./stand-ins/vcluster/config.ts";
import { VClusterStandIn } from "./stand-ins/vcluster/vcluster.ts";
import type { Endpoint } from "./supervisor/protocol.ts";
import { type LabProcess, Supervisor } from "./supervisor/supervisor.ts";
import type { Tier } from "./tier.ts";
import { loadTools, type Tools } from "./tools/load.ts";
import { Traffic } from "./traffic.ts";
import { until } from "./until.ts";

export interface NodeOptions extends Partial<Pick<MachineSpec, "resources" | "usesRegistry">> {
  labels?: Labels;
  kubeletFlags?: Labels;
}

/** Control planes, machines and services on this computer. Closing it, or the end of this process, removes them all. */
export class Lab implements Hypervisor {
  readonly log: Log;
  readonly traffic: Traffic;
  /** Called whenever a machine is switched on, or destroyed. */
  onPower?: (name: string, isOn: boolean) => void;
  /** Called while the machines still run, and before the logs are copied. */
  beforeClose?: () => Promise<void>;
  private readonly closing = new AbortController();
  private readonly hypervisor: Hypervisor;
  private readonly clusters: Cluster[] = [];
  private readonly instances = new Map<string, number>();
  private clusterCount = 0;
  private etcd?: Promise<Etcd>;

  private constructor(
    readonly tier: Tier,
    readonly tools: Tools,
    private readonly supervisor: Supervisor,
  ) {
    this.log = createLogger("lab", "info", join(supervisor.directory, "logs/lab.log"));
    this.traffic = new Traffic(supervisor, tools);
    this.hypervisor =
      tier === "real" ? new RealHypervisor(supervisor, tools) : new SimulatedHypervisor(this.log, this.closing.signal);
  }

  static async start(tier: Tier): Promise<Lab> {
    const tools = await loadTools(tier);
    const supervisor = await Supervisor.start({ hasOwnNetwork: tier === "real" });
    if (tier === "real") await setUpNetwork(supervisor);
    return new Lab(tier, tools, supervisor);
  }

  /** Holds the kubeconfigs, and under `logs/` the log of every process. */
  get directory(): string {
    return this.supervisor.directory;
  }

  /** Aborts when a process of the lab ends that nobody stopped. */
  get signal(): AbortSignal {
    return this.supervisor.signal;
  }

  /** Aborts when the lab starts to close. */
  get closed(): AbortSignal {
    return this.closing.signal;
  }

  port(target?: Endpoint): Promise<number> {
    return this.supervisor.port(target);
  }

  /** Starts a server of the caller's, and gives the port on which the lab's processes reach it. */
  expose(server: Server, at?: Endpoint): Promise<number> {
    return this.supervisor.expose(server, at);
  }

  whileOpen<T>(write: () => Promise<T>): Promise<T> {
    return this.supervisor.whileOpen(write);
  }

  spawn(name: string, command: string[], env?: NodeJS.ProcessEnv): Promise<LabProcess> {
    return this.supervisor.spawn(name, command, env);
  }

  async addCluster(name: string, options: ClusterOptions = {}): Promise<Cluster> {
    const { supervisor, tools, log } = this;
    const index = this.clusterCount++;
    const etcd = await (options.hasOwnEtcd
      ? new Etcd(supervisor, tools, `${name}-etcd`).start()
      : (this.etcd ??= new Etcd(supervisor, tools, "etcd").start()));
    const { address = this.tier === "real" ? GATEWAY : LOOPBACK, servicePrefix = `10.${96 + index}` } = options;
    const plan = { name, index, etcd, address, port: await supervisor.port(), directory: join(this.directory, name) };
    const cluster = await Cluster.start({ supervisor, tools, log }, { ...options, ...plan, servicePrefix });
    this.clusters.push(cluster);
    return cluster;
  }

  /** A cluster that runs already, and that the lab does not own. */
  async adopt(kubeconfig: string): Promise<ClusterHandle> {
    const { supervisor, tools, log } = this;
    const client = await Client.connect(fromKubeconfigFile(kubeconfig), { name: "lab", log });
    this.closed.addEventListener("abort", () => client.close());
    return new ClusterHandle({ supervisor, tools, log }, kubeconfig, client);
  }

  async boot(spec: MachineSpec): Promise<Machine> {
    const machine = await this.whileOpen(() => this.hypervisor.boot(spec));
    if (this.tier === "real" && Object.keys(getDevices(spec.resources)).length > 0)
      this.run((signal) => advertiseDevices(this.clusters, spec, signal));
    this.onPower?.(spec.name, true);
    const destroy = (): Promise<void> => {
      this.onPower?.(spec.name, false);
      return machine.destroy();
    };
    return { ...machine, destroy };
  }

  /** Joins a machine to the cluster, and resolves when pods can be scheduled on it. */
  async addNode(cluster: Cluster, name: string, options: NodeOptions = {}): Promise<Machine> {
    const { labels = {}, resources = { cpu: 16, memory: "64Gi" }, usesRegistry } = options;
    const userdata = await createOperatorJoinData(cluster.client, cluster.joinPoint, labels, options.kubeletFlags);
    const machine = await this.boot({ name, resources, userdata, usesRegistry });
    const isUsable = async (): Promise<boolean> => {
      const node = await cluster.client.get(Nodes, { name });
      return !!node && isConditionTrue(node, "Ready") && !node.spec?.taints?.length;
    };
    await until(`node ${name} to be Ready`, isUsable, { signal: this.signal, timeoutMs: 120_000 });
    return machine;
  }

  /** Starts a service's bundle, and does not wait for it. */
  launchService(name: string, options: ServiceOptions): Promise<RunningService> {
    const count = (this.instances.get(name) ?? 0) + 1;
    this.instances.set(name, count);
    return launchService(this.supervisor, name, count === 1 ? name : `${name}-${count}`, options);
  }

  async startService(name: string, options: ServiceOptions): Promise<RunningService> {
    const service = await this.launchService(name, options);
    await service.ready();
    return service;
  }

  /** With a network of its own, the lab sends every Service address to it, as the nodes' Services would. */
  startKubeletProxy(options: ServiceOptions): Promise<RunningService> {
    const flags = this.tier === "real" ? ["--bind=0.0.0.0"] : [];
    return this.startService("kubelet-proxy", { ...options, flags: [...flags, ...(options.flags ?? [])] });
  }

  /** With CDI and a storage driver. Every node of the cluster becomes a host for VMs. */
  async addKubeVirt(cluster: ClusterHandle, mutate?: VmMutator): Promise<KubeVirtStandIn> {
    const { client } = cluster;
    const standIn = new KubeVirtStandIn(client, this, this.log, this.supervisor);
    // The webhooks come first, so that the API server knows them by the time that it serves VMs.
    // An adopted cluster may have no way to them.
    if (cluster instanceof Cluster)
      await Promise.all(
        [createVmHook(client, mutate), createEvictionHook(client)].map((hook) =>
          serveHook(this.supervisor, cluster, hook),
        ),
      );
    await standIn.install();
    this.run((signal) => standIn.run(signal));
    this.run((signal) => runProvisioner(client, this.log, signal));
    return standIn;
  }

  async addHarvester(cluster: Cluster): Promise<HarvesterStandIn> {
    const { client } = cluster;
    const startHost = (name: string, resources: ResourceList): void => {
      const node = { name, resources, address: LOOPBACK, request: { taints: [], kubeletFlags: {} } };
      this.run((signal) => runKubelet(client, node, this.log, signal));
    };
    const standIn = new HarvesterStandIn(cluster, startHost, this.log);
    const [kubeVirt] = await Promise.all([
      this.addKubeVirt(cluster, (vm, user) => mutateVm(client, vm, user)),
      standIn.install(),
    ]);
    kubeVirt.overheadRatio = 1.5;
    kubeVirt.findStartFailure = (instance, host) => findVfioFailure(client, instance, host);
    this.run((signal) => standIn.run(signal));
    return standIn;
  }

  /** From now on, each node that is Ready loses Cilium's start-up taint. */
  addCilium({ client }: Cluster): void {
    this.run((signal) => runCilium(client, this.log, signal));
  }

  /** Runs a provider in this process. */
  addCloud({ client }: Cluster, hypervisor: Hypervisor = this): CloudStandIn {
    const standIn = new CloudStandIn(hypervisor);
    const flags = { namespace: "default", port: 0, healthPort: 0, leaderElect: false, help: false };
    const service = new Service(flags, { host: client, tenant: client }, this.log, new Metrics());
    serveClaims(service, "cloud", () => ({ terraform: standIn }));
    this.run((signal) => service.run(signal));
    return standIn;
  }

  async addMachineApi(): Promise<MachineApiStandIn> {
    const standIn = new MachineApiStandIn(this);
    standIn.url = await this.serveHttp((request) => standIn.answer(request));
    return standIn;
  }

  /** Gives the URL at which the lab's processes reach a function of this one. */
  async serveHttp(answer: HttpHandler): Promise<string> {
    return `http://${LOOPBACK}:${await this.supervisor.expose(createHttpServer(answer))}`;
  }

  /** Runs the Jobs of the account's namespace as processes of that service. */
  async addJobs(cluster: Cluster, service: string, account: Required<ObjectRef>): Promise<JobStandIn> {
    const kubeconfig = cluster.writeKubeconfig({ token: await cluster.createToken(account) });
    const env = { PATH: process.env.PATH, HOME: this.directory, TMPDIR: this.directory };
    const options = {
      namespace: account.namespace,
      service,
      kubeconfig,
      env,
      logFile: join(this.directory, "logs/jobs.log"),
    };
    const standIn = new JobStandIn(cluster.client, options, this.log);
    this.run((signal) => standIn.run(signal));
    return standIn;
  }

  addMirror(): Promise<MirrorStandIn> {
    return MirrorStandIn.start(this.supervisor, this.tools);
  }

  /** Makes `virtual` a tenant whose pods run on the host. Without values, it has fake nodes and no CoreDNS. */
  async addVCluster(
    host: ClusterHandle,
    virtual: Cluster,
    tenant: Tenant & { values?: VClusterValues },
  ): Promise<void> {
    await host.addNamespace(tenant.namespace);
    const standIn = new VClusterStandIn({ host: host.client, tenant: virtual.client }, tenant, this.log);
    await standIn.install();
    this.run((signal) => standIn.run(signal));
  }

  async close(): Promise<void> {
    this.closing.abort();
    await this.beforeClose?.().catch(getErrorMessage);
    const kept = process.env.NODEYARD_LAB_LOGS;
    if (kept)
      await cp(join(this.directory, "logs"), join(kept, basename(this.directory)), { recursive: true }).catch(
        getErrorMessage,
      );
    await this.supervisor.close();
    for (const { client } of this.clusters) client.close();
  }

  /** Runs a stand-in's loop until the lab closes. */
  run(loop: (signal: AbortSignal) => Promise<unknown>): void {
    const { signal } = this.closing;
    loop(signal).catch(
      (error) => signal.aborted || this.log.error({ error: getErrorMessage(error) }, "a stand-in failed"),
    );
  }
}
