import { isDeepStrictEqual } from "node:util";
import { Client, fetchClusterId, type Identity, type Log } from "@nodeyard/kube";

const NAME = "nodeyard-karpenter-shim";
const PROBE_TIMEOUT_MS = 5000;

/**
 * A client that stays with one cluster. It follows the kubeconfig only once the new one is seen to lead to the same.
 * Unlike `pinToCluster`, it keeps working with the old credentials until then, and exposes them for Karpenter.
 */
export class TenantConnection {
  readonly client: Client;
  /** Whether the kubeconfig now leads to another cluster. */
  hasMoved = false;

  private constructor(
    private readonly source: Client,
    /** The address and credentials in use. */
    public identity: Identity,
    readonly cluster: string,
    private readonly log: Log,
  ) {
    this.client = source.shareFenceWith(Client.open(() => this.follow(), { name: NAME, log }));
  }

  /** `source` reads the kubeconfig, and has the leader's fence. */
  static async open(source: Client, log: Log): Promise<TenantConnection> {
    const identity = await readIdentity(source);
    return new TenantConnection(source, identity, await probeCluster(identity, log), log);
  }

  /** When this rejects, the client keeps its credentials. */
  private async follow(): Promise<Identity> {
    const next = await readIdentity(this.source);
    if (this.hasMoved || isDeepStrictEqual(next, this.identity)) return this.identity;
    this.hasMoved = (await probeCluster(next, this.log)) !== this.cluster;
    if (!this.hasMoved) this.identity = next;
    return this.identity;
  }
}

async function readIdentity(client: Client): Promise<Identity> {
  const { server, proxyUrl, tls, headers } = await client.route();
  return { server, proxyUrl, tls, headers };
}

async function probeCluster(identity: Identity, log: Log): Promise<string> {
  const client = Client.open(() => Promise.resolve(identity), { name: NAME, log, timeoutMs: PROBE_TIMEOUT_MS });
  try {
    return await fetchClusterId(client);
  } finally {
    client.close();
  }
}
