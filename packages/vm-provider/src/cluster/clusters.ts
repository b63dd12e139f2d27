import { Client, forwardAbort, hasCode, type Log } from "@nodeyard/kube";
import {
  CredentialsError,
  fromKubeconfigSecret,
  type Location,
  readSecretRef,
  resolveSecretRef,
  type SecretRef,
  toSecretLocation,
} from "@nodeyard/provider";
import { type ClusterRef, Namespaces, toKey } from "@nodeyard/types";
import { CachedReader, type Change } from "./cached-reader.ts";
import { Reachability } from "./reachability.ts";

/** A cluster in which VMs run. */
export interface InfrastructureCluster {
  client: Client;
  reader: CachedReader;
  /** Runs work, and fails it early if the cluster stops responding. The key names the machine that it is for. */
  guard: Reachability["guard"];
  /** Neither `secret` nor `server` is set for the host cluster. */
  secret?: SecretRef;
  server?: string;
}

export interface Dependencies {
  host: Client;
  /** The namespace in which vm-provider runs. */
  namespace: string;
  log: Log;
  signal: AbortSignal;
}

/** One connection and one set of caches for each kubeconfig, however many NodeProviders name it. */
export class InfrastructureClusters {
  private readonly clients = new Map<string, Promise<Client>>();
  private readonly clusters = new Map<string, InfrastructureCluster & { close: () => void }>();

  constructor(
    private readonly dependencies: Dependencies,
    private readonly onChange: (change: Change) => void,
  ) {}

  openByRef(ref: ClusterRef): Promise<InfrastructureCluster> {
    return this.open(resolveSecretRef(ref, this.dependencies.namespace));
  }

  openByLocation(location: Location): Promise<InfrastructureCluster> {
    return this.open(readSecretRef(location));
  }

  private async open(secret: SecretRef | undefined): Promise<InfrastructureCluster> {
    const { host, log, signal } = this.dependencies;
    const key = secret ? `${toKey(secret)}/${secret.key}` : "";
    const client = secret ? await this.connect(key, secret) : host;
    const server = secret && (await client.route()).server;
    const existing = this.clusters.get(key);
    if (existing && existing.server === server) return existing;

    // The server's address has changed, so the caches may hold another cluster's objects.
    existing?.close();
    const stop = new AbortController();
    const release = forwardAbort(stop, signal);
    const close = (): void => {
      release();
      stop.abort();
    };
    const reader = new CachedReader(client, { log, signal: stop.signal, onChange: this.onChange });
    const onRecovery = (): void => {
      this.onChange({ listOptions: {} });
      reader.replay();
    };
    const reachability = new Reachability(client, { onRecovery });
    // While the host cluster is unresponsive no other work can run, so failing early gains nothing.
    const guard: InfrastructureCluster["guard"] = (work, machine) =>
      secret ? reachability.guard(work, machine) : work();
    const cluster = { client, reader, guard, secret, server, close };
    this.clusters.set(key, cluster);
    return cluster;
  }

  private connect(key: string, secret: SecretRef): Promise<Client> {
    const { host, log } = this.dependencies;
    let client = this.clients.get(key);
    if (!client) {
      client = Client.connect(fromKubeconfigSecret(host, secret), { name: "vm-provider", log }).then((connected) =>
        host.shareFenceWith(connected),
      );
      client.catch(() => this.clients.delete(key));
      this.clients.set(key, client);
    }
    return client;
  }
}

/** The part of a machine's location that says how to reach its cluster, and identifies that cluster. */
export async function readClusterLocation({ client, secret, server = "" }: InfrastructureCluster): Promise<Location> {
  if (!secret) return {};
  const cluster = await readClusterId(client);
  return { ...toSecretLocation(secret), server, ...(cluster && { cluster }) };
}

/** Throws if the kubeconfig now points to another cluster, where every VM would seem to be gone. */
export async function verifySameCluster({ client, secret }: InfrastructureCluster, location: Location): Promise<void> {
  if (!secret) return;
  const cluster = location.cluster && (await readClusterId(client));
  if (cluster ? cluster === location.cluster : (await client.route()).server === location.server) return;
  const message = `The Secret ${toKey(secret)} now points to a different cluster than the VM's, which was at ${location.server}. Put that cluster's kubeconfig back.`;
  throw new CredentialsError("ClusterChanged", message);
}

/** Accepts that a VM is absent only if the read and the check of its cluster used the same kubeconfig. */
export async function verifyAbsence<T>(
  cluster: InfrastructureCluster,
  location: Location,
  read: () => Promise<T>,
  isAbsent: (result: T) => boolean,
): Promise<T> {
  const route = await cluster.client.route();
  const result = await read();
  if (!isAbsent(result)) return result;
  await verifySameCluster(cluster, location);
  return (await cluster.client.route()) === route ? result : verifyAbsence(cluster, location, read, isAbsent);
}

async function readClusterId(client: Client): Promise<string | undefined> {
  try {
    return (await client.get(Namespaces, { name: "kube-system" }))?.metadata.uid;
  } catch (error) {
    if (hasCode(error, 403)) return undefined;
    throw error;
  }
}

/** Turns a 401 into an error that says which credentials to renew. */
export function explainUnauthorized(error: unknown, { secret }: InfrastructureCluster): unknown {
  if (!secret || !hasCode(error, 401)) return error;
  const message = `The cluster rejects the kubeconfig in the Secret ${toKey(secret)} (401). It may have expired: renew it there, and it is used at once.`;
  return new CredentialsError("CredentialsRejected", message);
}
