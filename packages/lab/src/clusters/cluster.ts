import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Client, fromKubeconfigFile } from "@nodeyard/kube";
import type { KeyPair } from "@nodeyard/service";
import { LOOPBACK } from "../ports.ts";
import type { LabProcess } from "../supervisor/supervisor.ts";
import { until } from "../until.ts";
import type { Flags } from "./command.ts";
import {
  type ControlPlaneSpec,
  startApiServer,
  startControllerManager,
  startScheduler,
  writeCredentials,
} from "./control-plane.ts";
import { buildKubeconfig, type User } from "./credentials.ts";
import { ClusterHandle, type LabContext } from "./handle.ts";
import { type JoinPoint, makeJoinable } from "./joining.ts";

export interface ClusterOptions {
  /**
   * - `complete`: a controller manager and a scheduler too, and machines can join.
   * - `virtual`: a vCluster's controllers, which leave Nodes alone, and no scheduler.
   * - `api-only`: the API server alone.
   */
  kind?: "complete" | "virtual" | "api-only";
  /** Where others reach it. With any but loopback, it listens on every address. */
  address?: string;
  /** Only then can it be restored. Otherwise one etcd serves all clusters, each under its own prefix. */
  hasOwnEtcd?: boolean;
  /** The first two bytes of its Services' addresses. Default: 10.96, and so on for further clusters. */
  servicePrefix?: string;
  apiServerFlags?: Flags;
  controllerManagerFlags?: Flags;
}

const VCLUSTER_CONTROLLERS =
  "*,-nodeipam,-nodelifecycle,-persistentvolume-binder,-attachdetach,-persistentvolume-expander,-cloud-node-lifecycle,-ttl";

/** A real control plane. Its client and kubeconfig are an administrator's. */
export class Cluster extends ClusterHandle {
  private apiServer?: LabProcess;
  private readonly components: LabProcess[] = [];

  private constructor(
    context: LabContext,
    private readonly plan: ControlPlaneSpec & ClusterOptions,
    readonly authority: KeyPair,
    client: Client,
  ) {
    super(context, join(plan.directory, "kubeconfig"), client);
    this.hasControllers = plan.kind !== "api-only";
  }

  static async start(context: LabContext, plan: ControlPlaneSpec & ClusterOptions): Promise<Cluster> {
    const { log } = context;
    const { kind = "complete" } = plan;
    const authority = await context.supervisor.whileOpen(() => writeCredentials(plan));
    const client = await Client.connect(fromKubeconfigFile(join(plan.directory, "kubeconfig")), { name: "lab", log });
    const cluster = new Cluster(context, plan, authority, client);
    await cluster.startApiServer();
    await cluster.startComponents();
    await cluster.addNamespace("default");
    if (kind === "complete") await makeJoinable(client, cluster.joinPoint);
    return cluster;
  }

  get name(): string {
    return this.plan.name;
  }

  get port(): number {
    return this.plan.port;
  }

  get joinPoint(): JoinPoint {
    return { endpoint: `${this.plan.address}:${this.port}`, ca: this.authority.cert };
  }

  async startApiServer(): Promise<void> {
    const { supervisor, tools } = this.context;
    this.apiServer = await startApiServer(supervisor, tools, this.plan, this.plan.apiServerFlags);
    const isReady = (): Promise<string> => this.client.text({ method: "GET", path: "/readyz", timeoutMs: 5000 });
    await until(`the API server of ${this.name}`, isReady, { signal: supervisor.signal, timeoutMs: 120_000 });
  }

  private async startComponents(): Promise<void> {
    const { plan, components } = this;
    const { supervisor, tools } = this.context;
    const { kind = "complete" } = plan;
    const flags = { ...(kind === "virtual" && { controllers: VCLUSTER_CONTROLLERS }), ...plan.controllerManagerFlags };
    if (kind !== "api-only") components.push(await startControllerManager(supervisor, tools, plan, flags));
    if (kind === "complete") components.push(await startScheduler(supervisor, tools, plan));
  }

  saveSnapshot(): Promise<void> {
    if (!this.plan.hasOwnEtcd) throw new Error(`${this.name} shares its etcd. Start it with hasOwnEtcd.`);
    return this.plan.etcd.saveSnapshot();
  }

  /** Goes back to the last snapshot. As Kubernetes' manual advises, the whole control plane starts again. */
  async restoreSnapshot(): Promise<void> {
    await Promise.all([this.killApiServer(), ...this.components.splice(0).map((each) => each.stop("SIGKILL"))]);
    await this.plan.etcd.restoreSnapshot();
    await this.startApiServer();
    await this.startComponents();
    // A controller manager exits if its API server is away just after its start. Its log goes on from run to run.
    const [manager] = this.components;
    const hasStarted = (): boolean => {
      const ownLines = manager
        ?.log()
        .split("\n")
        .filter((line) => line.includes(` ${manager.pid} `));
      return ownLines?.some((line) => line.includes("Caches are synced")) ?? true;
    };
    await until(`the controller manager of ${this.name}`, hasStarted, { signal: this.context.supervisor.signal });
  }

  /** SIGSTOP pauses it, and SIGCONT lets it go on. */
  signalApiServer(signal: "SIGSTOP" | "SIGCONT"): void {
    if (this.apiServer) process.kill(this.apiServer.pid, signal);
  }

  async killApiServer(): Promise<void> {
    await this.apiServer?.stop("SIGKILL");
  }

  /** Writes a kubeconfig for another user, and returns its path. `port` is that of a proxy in between. */
  writeKubeconfig(user: User, port = this.port): string {
    const path = join(this.plan.directory, `${randomUUID()}.kubeconfig`);
    writeFileSync(path, buildKubeconfig(this.name, `https://${LOOPBACK}:${port}`, this.authority.cert, user), {
      mode: 0o600,
    });
    return path;
  }
}
