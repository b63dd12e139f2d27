import type { Client } from "@nodeyard/kube";
import { ConfigMaps, digestOf, NodeyardLabel, type ObjectRef, Secrets, secretText } from "@nodeyard/types";
import { type Host, hostIn, HostLabel, recordOf, type StoredHost } from "./record.ts";

/** The records of hosts, and the join scripts that wait for them. Every read is live. */
export class Inventory {
  constructor(
    private readonly client: Client,
    readonly namespace: string,
  ) {}

  async get(name: string): Promise<StoredHost | undefined> {
    const record = await this.client.get(ConfigMaps, { namespace: this.namespace, name });
    return record && hostIn(record);
  }

  /** All of them, or those that are lent to one claim. */
  async list(claimUid?: string): Promise<StoredHost[]> {
    const labelSelector =
      claimUid === undefined ? HostLabel.state : `${HostLabel.state},${NodeyardLabel.claimUid}=${claimUid}`;
    return (await this.client.list(ConfigMaps, { namespace: this.namespace, labelSelector })).map(hostIn);
  }

  async add(name: string, host: Host): Promise<void> {
    await this.client.ensure(ConfigMaps, recordOf({ ...host, metadata: { namespace: this.namespace, name } }));
  }

  /** Fails with a conflict if anyone has changed the record since it was read. */
  async save(host: StoredHost, changes: Partial<StoredHost>): Promise<StoredHost> {
    const record = recordOf({ ...host, ...changes });
    return JSON.stringify(record) === JSON.stringify(recordOf(host))
      ? host
      : hostIn(await this.client.update(ConfigMaps, record));
  }

  async remove({ metadata }: StoredHost): Promise<void> {
    await this.client.delete(ConfigMaps, metadata, { resourceVersion: metadata.resourceVersion });
  }

  async keepScript(claimUid: string, script: string): Promise<void> {
    const metadata = { ...this.scriptRef(claimUid), labels: { [NodeyardLabel.claimUid]: claimUid } };
    await this.client.ensure(Secrets, { metadata, stringData: { script } });
  }

  async scriptOf(claimUid: string): Promise<string | undefined> {
    const secret = await this.client.get(Secrets, this.scriptRef(claimUid));
    return secret && secretText(secret, "script");
  }

  dropScript(claimUid: string): Promise<void> {
    return this.client.delete(Secrets, this.scriptRef(claimUid));
  }

  private scriptRef(claimUid: string): ObjectRef {
    return { namespace: this.namespace, name: `join-${digestOf(claimUid)}` };
  }
}
