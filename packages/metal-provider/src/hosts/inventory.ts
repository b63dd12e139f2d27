import { isDeepStrictEqual } from "node:util";
import type { Client } from "@nodeyard/kube";
import { computeDigest, ConfigMaps, NodeyardLabel, type ObjectRef, readSecretText, Secrets } from "@nodeyard/types";
import { HostError } from "../ssh/host-error.ts";
import { parseHostKey } from "../ssh/host-key.ts";
import {
  getAddress,
  getHostKey,
  getRecordName,
  type Host,
  HostLabel,
  parseHost,
  type StoredHost,
  toConfigMap,
} from "./record.ts";

/** The records of hosts, and the join scripts that wait for them. Every read is live. */
export class Inventory {
  constructor(
    readonly client: Client,
    readonly namespace: string,
  ) {}

  async get(name: string): Promise<StoredHost | undefined> {
    const record = await this.client.get(ConfigMaps, { namespace: this.namespace, name });
    return record && parseHost(record);
  }

  /** All of them, or those that are allocated to one claim. */
  async list(claimUid?: string): Promise<StoredHost[]> {
    const labelSelector =
      claimUid === undefined ? HostLabel.state : `${HostLabel.state},${NodeyardLabel.claimUid}=${claimUid}`;
    return (await this.client.list(ConfigMaps, { namespace: this.namespace, labelSelector })).map(parseHost);
  }

  async add(name: string, host: Host): Promise<void> {
    await this.client.ensure(ConfigMaps, toConfigMap({ ...host, metadata: { namespace: this.namespace, name } }));
  }

  /** Fails with a conflict if anyone has changed the record since it was read. */
  async save(host: StoredHost, changes: Partial<StoredHost>): Promise<StoredHost> {
    const record = toConfigMap({ ...host, ...changes });
    const isSame = isDeepStrictEqual(record.metadata.finalizers, host.metadata.finalizers ?? []);
    return isSame && JSON.stringify(record) === JSON.stringify(toConfigMap(host))
      ? host
      : parseHost(await this.client.update(ConfigMaps, record));
  }

  /** Notes that the host has been allocated, permanently and outside its record. */
  async markUsed(host: StoredHost): Promise<void> {
    for (const ref of this.getUsedRefs(host)) {
      if (!(await this.client.get(Secrets, ref))) await this.client.ensure(Secrets, { metadata: ref });
    }
  }

  async wasUsed(host: StoredHost): Promise<boolean> {
    return (await Promise.all(this.getUsedRefs(host).map((ref) => this.client.get(Secrets, ref)))).some(Boolean);
  }

  /** By address and by key, because a host can change either. They are Secrets, so that they survive the loss of all ConfigMaps. */
  private getUsedRefs(host: StoredHost): ObjectRef[] {
    // BCM's hosts may share their image's key. They are noted under the name that they would have if listed under ssh.
    const names = host.access.bcm
      ? [getRecordName({ address: getAddress(host), port: host.access.port })]
      : [host.metadata.name, `key-${computeDigest([parseHostKey(getHostKey(host))?.fingerprint])}`];
    return names.map((name) => ({ namespace: this.namespace, name: `used-${name}` }));
  }

  async remove({ metadata }: StoredHost): Promise<void> {
    await this.client.delete(ConfigMaps, metadata, { resourceVersion: metadata.resourceVersion });
  }

  /** A key of one of the operator's Secrets. */
  async readSecretKey({ name, key }: { name: string; key?: string }, defaultKey: string): Promise<string> {
    const { namespace } = this;
    const secret = await this.client.get(Secrets, { namespace, name });
    const text = secret && readSecretText(secret, key ?? defaultKey);
    if (text) return text;
    throw new HostError(
      "CredentialsMissing",
      `the Secret ${namespace}/${name} is missing, or has no key ${key ?? defaultKey}. Create it.`,
    );
  }

  async saveScript(claimUid: string, script: string): Promise<void> {
    const metadata = { ...this.getScriptRef(claimUid), labels: { [NodeyardLabel.claimUid]: claimUid } };
    await this.client.ensure(Secrets, { metadata, stringData: { script } });
  }

  async getScript(claimUid: string): Promise<string | undefined> {
    const secret = await this.client.get(Secrets, this.getScriptRef(claimUid));
    return secret && readSecretText(secret, "script");
  }

  deleteScript(claimUid: string): Promise<void> {
    return this.client.delete(Secrets, this.getScriptRef(claimUid));
  }

  private getScriptRef(claimUid: string): ObjectRef {
    return { namespace: this.namespace, name: `join-${computeDigest(claimUid)}` };
  }
}
