// The ConfigMaps of one provider's usage. Every write is a compare-and-swap.
import type { Client } from "@nodeyard/kube";
import {
  type ConfigMap,
  ConfigMaps,
  getUsageIndexName,
  parseUsageIndex,
  toKey,
  USAGE_LABEL,
  USAGE_SELECTOR,
  type UsageIndex,
  type UsageRecord,
} from "@nodeyard/types";

export class UsageStore {
  readonly indexName: string;

  constructor(
    private readonly host: Client,
    readonly namespace: string,
    readonly service: string,
  ) {
    this.indexName = getUsageIndexName(service);
  }

  get(name: string): Promise<ConfigMap | undefined> {
    return this.host.get(ConfigMaps, { namespace: this.namespace, name });
  }

  async getIndex(): Promise<{ stored?: ConfigMap; index?: UsageIndex }> {
    const stored = await this.get(this.indexName);
    return { stored, index: stored && parseStored(stored, parseUsageIndex) };
  }

  /** A few at a time, since each may hold a megabyte. */
  async *listRecords(): AsyncGenerator<ConfigMap> {
    const labelSelector = `${USAGE_SELECTOR},${USAGE_LABEL}=${this.service}`;
    for await (const { items } of this.host.listPages(ConfigMaps, {
      namespace: this.namespace,
      labelSelector,
      pageSize: 10,
    }))
      yield* items.filter(({ metadata }) => metadata.name !== this.indexName);
  }

  /** They have no owner and none of Helm's labels, so they outlast an uninstall. */
  async save(name: string, stored: ConfigMap | undefined, value: UsageRecord | UsageIndex): Promise<void> {
    const data = { usage: JSON.stringify(value) };
    const metadata = { namespace: this.namespace, name, labels: { [USAGE_LABEL]: this.service } };
    if (!stored) await this.host.create(ConfigMaps, { metadata, data });
    else if (stored.data?.usage !== data.usage) await this.host.update(ConfigMaps, { ...stored, data });
  }

  delete({ metadata }: ConfigMap): Promise<void> {
    return this.host.delete(ConfigMaps, metadata, { resourceVersion: metadata.resourceVersion });
  }
}

/** What cannot be read is never overwritten: it may be the only copy of a bill, or come from a later release. */
export function parseStored<T>(stored: ConfigMap, parse: (stored: ConfigMap) => T | undefined): T {
  const value = parse(stored);
  if (value) return value;
  throw new Error(
    `the ConfigMap ${toKey(stored.metadata)} is not a usage record that this release can read. Restore it, or delete it`,
  );
}
