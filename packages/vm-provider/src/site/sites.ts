import { Client, forwardAbort, hasCode, type Log } from "@nodeyard/kube";
import type { Location } from "@nodeyard/provider";
import { type ClusterRef, Namespaces, toKey } from "@nodeyard/types";
import { CachedSurvey, type Change } from "./cached-survey.ts";
import { CredentialsError, kubeconfigIn, type SecretRef } from "./kubeconfig.ts";
import { Reachability } from "./reachability.ts";

/** A cluster in which VMs run. */
export interface Site {
  client: Client;
  survey: CachedSurvey;
  /** Runs work on the cluster, and gives it up if the cluster goes silent. The key names the machine that it is for. */
  guard: Reachability["guard"];
  /** Neither is set for the host. */
  secret?: SecretRef;
  server?: string;
}

export interface Surroundings {
  host: Client;
  /** The provider's own. */
  namespace: string;
  log: Log;
  signal: AbortSignal;
}

/** One connection and one set of caches for each kubeconfig, however many NodeProviders name it. */
export class Sites {
  private readonly clients = new Map<string, Promise<Client>>();
  private readonly sites = new Map<string, Site & { close: () => void }>();

  constructor(
    private readonly surroundings: Surroundings,
    private readonly onChange: (change: Change) => void,
  ) {}

  named({ kubeconfigSecretRef: ref }: ClusterRef): Promise<Site> {
    return this.open(ref && { ...ref, namespace: ref.namespace ?? this.surroundings.namespace });
  }

  at({ secretNamespace: namespace = "", secretName: name, secretKey: key }: Location): Promise<Site> {
    return this.open(name ? { namespace, name, key } : undefined);
  }

  private async open(secret: SecretRef | undefined): Promise<Site> {
    const { host, log, signal } = this.surroundings;
    const key = secret ? `${toKey(secret)}/${secret.key}` : "";
    const client = secret ? await this.connect(key, secret) : host;
    const server = secret && (await client.route()).server;
    const known = this.sites.get(key);
    if (known && known.server === server) return known;

    // Caches of another address may be those of another cluster.
    known?.close();
    const stop = new AbortController();
    const release = forwardAbort(stop, signal);
    const close = (): void => {
      release();
      stop.abort();
    };
    const survey = new CachedSurvey(client, { log, signal: stop.signal, onChange: this.onChange });
    const onRecovery = (): void => {
      this.onChange({ selection: {} });
      survey.replay();
    };
    const reachability = new Reachability(client, { onRecovery });
    // While the host is silent, there is no other work to make way for.
    const guard: Site["guard"] = (work, machine) => (secret ? reachability.guard(work, machine) : work());
    const site = { client, survey, guard, secret, server, close };
    this.sites.set(key, site);
    return site;
  }

  private connect(key: string, secret: SecretRef): Promise<Client> {
    const { host, log } = this.surroundings;
    let client = this.clients.get(key);
    if (!client) {
      client = Client.connect(kubeconfigIn(host, secret), { name: "vm-provider", log }).then((own) =>
        host.fencing(own),
      );
      client.catch(() => this.clients.delete(key));
      this.clients.set(key, client);
    }
    return client;
  }
}

/** The part of a machine's location that leads back to the site, and tells it from any other. */
export async function locationOf({ client, secret, server = "" }: Site): Promise<Location> {
  if (!secret) return {};
  const cluster = await clusterIdOf(client);
  const { namespace: secretNamespace, name: secretName, key: secretKey } = secret;
  return { secretNamespace, secretName, ...(secretKey && { secretKey }), server, ...(cluster && { cluster }) };
}

/** In another cluster, every VM would seem to be gone. */
export async function confirmCluster({ client, secret }: Site, location: Location): Promise<void> {
  if (!secret) return;
  const cluster = location.cluster && (await clusterIdOf(client));
  if (cluster ? cluster === location.cluster : (await client.route()).server === location.server) return;
  const message = `The Secret ${toKey(secret)} now leads to another cluster than the VM's, which was at ${location.server}. Put that cluster's kubeconfig back.`;
  throw new CredentialsError("ClusterChanged", message);
}

async function clusterIdOf(client: Client): Promise<string | undefined> {
  try {
    return (await client.get(Namespaces, { name: "kube-system" }))?.metadata.uid;
  } catch (error) {
    if (hasCode(error, 403)) return undefined;
    throw error;
  }
}

/** Puts a 401 into words that say which credentials to renew. */
export function explained(error: unknown, { secret }: Site): unknown {
  if (!secret || !hasCode(error, 401)) return error;
  const message = `The cluster rejects the kubeconfig in the Secret ${toKey(secret)} (401). It may have expired: renew it there, and it is used at once.`;
  return new CredentialsError("CredentialsRejected", message);
}
