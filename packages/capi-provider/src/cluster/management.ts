import { Client, fetchClusterId, hasCode, Informer, type Log, pinToCluster } from "@nodeyard/kube";
import {
  fromKubeconfigSecret,
  type Location,
  readSecretRef,
  resolveSecretRef,
  type SecretRef,
  toSecretLocation,
} from "@nodeyard/provider";
import {
  type CapiMachine,
  CapiMachines,
  type ClusterRef,
  type InfrastructureMachine,
  type KubeObject,
  NodeyardLabel,
  type Resource,
} from "@nodeyard/types";
import { discoverKind } from "./discovery.ts";

export interface Dependencies {
  host: Client;
  /** The namespace in which capi-provider runs. */
  namespace: string;
  log: Log;
  signal: AbortSignal;
}

type OnChange = (machine: KubeObject) => void;

/** The shim waits 3 s for admission. */
const PROBE_TIMEOUT_MS = 2000;
/** A cluster that hangs holds a worker that other NodeProviders need. Webhooks get 10 s by default. */
const REMOTE_TIMEOUT_MS = 15_000;

/** A cluster in which Cluster API runs. */
export class ManagementCluster {
  private readonly informers = new Map<string, Informer<CapiMachine>>();
  private readonly kinds = new Map<string, Resource<InfrastructureMachine>>();

  constructor(
    readonly client: Client,
    /** The part of a machine's location that leads to this cluster. Empty for the host. */
    readonly location: Location,
    private readonly options: Pick<Dependencies, "log" | "signal"> & { onChange: OnChange },
  ) {}

  /** Starts the informer if it is not running. A Machine mirrors its infrastructure machine, so one watch shows both. */
  watchMachines(namespace: string): Informer<CapiMachine> {
    const running = this.informers.get(namespace);
    if (running) return running;
    const { log, signal, onChange } = this.options;
    const scope = { namespace, labelSelector: NodeyardLabel.claimUid };
    const informer = new Informer(this.client, CapiMachines, { ...scope, log, optionalOn: [403, 404] });
    informer.onChange(({ before, after = before }) => after && onChange(after));
    void informer.run(signal);
    this.informers.set(namespace, informer);
    return informer;
  }

  async listMachines(namespace: string): Promise<KubeObject[]> {
    const informer = this.watchMachines(namespace);
    if (informer.isCurrent) return informer.list();
    return this.client.list(CapiMachines, { namespace, labelSelector: NodeyardLabel.claimUid });
  }

  /**
   * Reads a machine's infrastructure object, in whichever version is served: a machine may outlive the one that it was
   * made with. A kind that is not served proves nothing about the machine, so that is an error.
   */
  async getInfrastructure({
    group = "",
    kind = "",
    namespace,
    name = "",
  }: Location): Promise<{ resource: Resource<InfrastructureMachine>; object?: InfrastructureMachine }> {
    const key = `${kind}.${group}`;
    const resource = this.kinds.get(key) ?? (await discoverKind(this.client, group, kind));
    if (!resource) throw new Error(`${key} is not served. Install its infrastructure provider again.`);
    this.kinds.set(key, resource);
    try {
      return { resource, object: await this.client.get(resource, { namespace, name }) };
    } catch (error) {
      if (hasCode(error, 404)) this.kinds.delete(key);
      throw error;
    }
  }
}

/** One connection for each kubeconfig, however many NodeProviders name it. */
export class ManagementClusters {
  private readonly clients = new Map<string, Client>();
  private readonly clusters = new Map<string, ManagementCluster>();
  private readonly host: ManagementCluster;

  constructor(
    private readonly dependencies: Dependencies,
    private readonly onChange: OnChange,
  ) {
    this.host = new ManagementCluster(dependencies.host, {}, { ...dependencies, onChange });
  }

  async openByRef(ref: ClusterRef): Promise<ManagementCluster> {
    const secret = resolveSecretRef(ref, this.dependencies.namespace);
    if (!secret) return this.host;
    return this.open(secret, await fetchClusterId(this.connect(secret), { timeoutMs: PROBE_TIMEOUT_MS }));
  }

  openByLocation(location: Location): ManagementCluster {
    const secret = readSecretRef(location);
    return secret ? this.open(secret, location.clusterId ?? "") : this.host;
  }

  /** Its client is pinned: in another cluster, every Machine would seem to be gone. */
  private open(secret: SecretRef, clusterId: string): ManagementCluster {
    const location = { ...toSecretLocation(secret), clusterId };
    const key = JSON.stringify(location);
    const options = { ...this.dependencies, onChange: this.onChange };
    const cluster =
      this.clusters.get(key) ?? new ManagementCluster(pinToCluster(this.connect(secret), clusterId), location, options);
    this.clusters.set(key, cluster);
    return cluster;
  }

  private connect(secret: SecretRef): Client {
    const { host, log } = this.dependencies;
    const key = [secret.namespace, secret.name, secret.key].join("/");
    const options = { name: "capi-provider", log, timeoutMs: REMOTE_TIMEOUT_MS };
    const client =
      this.clients.get(key) ?? host.shareFenceWith(Client.open(fromKubeconfigSecret(host, secret), options));
    this.clients.set(key, client);
    return client;
  }
}
