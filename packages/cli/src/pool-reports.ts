// Reads what the shims report about their pools. Before a report is shown as current, ask `findPoolOutage` about it.
import {
  type ConfigMap,
  excludeTenantCopies,
  parseJson,
  parsePoolReport,
  POOL_REPORTS_LABEL,
  type PoolReport,
  PoolReportsAnnotation,
} from "@nodeyard/types";
import * as z from "zod";

export const REPORTS_SELECTOR = { labelSelector: excludeTenantCopies(POOL_REPORTS_LABEL) };
const SHIM_MANAGER = "nodeyard-karpenter-shim";

export interface Shim {
  tenant: string;
  /** Where it is installed. */
  namespace: string;
  /** When it last reported, by the API server's clock. Absent if it never has. */
  reportedAt?: string;
  installedAt?: string;
}

export interface ReportedPool extends PoolReport {
  shim: Shim;
}

const configuredSchema = z.array(z.object({ name: z.string(), provider: z.string(), claimNamespace: z.string() }));

/** The reports that can be read. */
export function parsePoolReports(configMaps: ConfigMap[]): ReportedPool[] {
  return configMaps.flatMap((configMap) => {
    const shim = parseShim(configMap);
    const reports = Object.values(configMap.data ?? {}).flatMap((text) => parsePoolReport(text) ?? []);
    return reports.map((report) => ({ ...report, shim }));
  });
}

/** Every pool: also one whose report cannot be read, and one that the chart lists and no shim has reported. */
export function listPools(configMaps: ConfigMap[]): ReportedPool[] {
  return configMaps.flatMap((configMap) => {
    const { metadata, data = {} } = configMap;
    const shim = parseShim(configMap);
    const reports = new Map(Object.entries(data).map(([name, text]) => [name, parsePoolReport(text)]));
    const configured = parseJson(metadata.annotations?.[PoolReportsAnnotation.pools] ?? "[]", configuredSchema) ?? [];
    return [...new Set([...reports.keys(), ...configured.map(({ name }) => name)])].map((name): ReportedPool => {
      const report = reports.get(name);
      if (report) return { ...report, shim };
      const { provider = "", claimNamespace = "" } = configured.find((pool) => pool.name === name) ?? {};
      const known = { shim, tenant: shim.tenant, name, provider, claimNamespace, limits: {} };
      if (!reports.has(name))
        return { ...known, phase: "Pending", reason: "NotReported", message: "Its shim has not reported it yet." };
      const message = `The key ${name} of the ConfigMap ${shim.namespace}/${metadata.name} is not a pool's report. A running shim writes its own again. Remove any other.`;
      return { ...known, phase: "Pending", reason: "InvalidReport", message };
    });
  });
}

export function parseShim({ metadata, data = {} }: ConfigMap): Shim {
  const { namespace = "", labels, annotations, managedFields = [], creationTimestamp: installedAt } = metadata;
  // The API server stamps each writer's last change, so the shim's clock does not matter, and nor does another's edit.
  const stamp = managedFields.find(({ manager }) => manager === SHIM_MANAGER)?.time;
  const written = annotations?.[PoolReportsAnnotation.heartbeat] ?? (Object.keys(data).length > 0 && installedAt);
  return {
    tenant: labels?.[POOL_REPORTS_LABEL] ?? "",
    namespace,
    installedAt,
    reportedAt: stamp ?? (written || undefined),
  };
}
