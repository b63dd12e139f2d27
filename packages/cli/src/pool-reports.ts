import type { ConfigMap, PoolReport } from "@nodeyard/types";

export function parsePoolReports(configMaps: ConfigMap[]): PoolReport[] {
  return configMaps.flatMap(({ data = {} }) => Object.values(data).map((text) => JSON.parse(text) as PoolReport));
}
