import {
  type ConfigMap,
  getUsageIndexName,
  getUsageRecordName,
  groupBy,
  parseUsageIndex,
  parseUsageRecord,
  toKey,
  USAGE_LABEL,
  type UsageIndex,
  type UsageRecord,
  type UsageTenant,
} from "@nodeyard/types";

/** What one provider service has stored in its namespace. */
export interface Install {
  namespace: string;
  service: string;
  index?: UsageIndex;
  records: UsageRecord[];
  /** ConfigMaps that cannot be read or that the index lists in vain, with their tenant if the index tells it. */
  faults: { reason: "RecordUnreadable" | "RecordMissing"; configMap: string; tenant?: UsageTenant }[];
}

export function parseInstalls(configMaps: ConfigMap[]): Install[] {
  const groups = groupBy(configMaps, ({ metadata }) => `${metadata.namespace}/${metadata.labels?.[USAGE_LABEL]}`);
  return [...groups].map(([key, group]) => {
    const [namespace = "", service = ""] = key.split("/");
    const stored = new Map(group.map((configMap) => [configMap.metadata.name, configMap]));
    const indexName = getUsageIndexName(service);
    const storedIndex = stored.get(indexName);
    const index = storedIndex && parseUsageIndex(storedIndex);
    const tenants = new Map(index?.tenants.map((tenant) => [getUsageRecordName(service, tenant), tenant]));

    const install: Install = { namespace, service, index, records: [], faults: [] };
    for (const name of new Set([indexName, ...tenants.keys(), ...stored.keys()])) {
      const configMap = stored.get(name);
      const record = configMap && parseUsageRecord(configMap);
      if (record) install.records.push(record);
      else if (name !== indexName || !index) {
        const reason = configMap ? "RecordUnreadable" : "RecordMissing";
        install.faults.push({ reason, configMap: toKey({ namespace, name }), tenant: tenants.get(name) });
      }
    }
    return install;
  });
}
