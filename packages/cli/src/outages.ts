// Whether a pool's shim, Karpenter, tenant or provider is out. Every time here is the API server's, never this computer's.
import type { CallOptions, Client } from "@nodeyard/kube";
import {
  ConfigMaps,
  type KubeObject,
  type NodeProvider,
  NodeProviders,
  quoteShell,
  SHIM_OUTAGE_REASONS,
} from "@nodeyard/types";
import { listIfServed } from "./connection.ts";
import { parsePoolReports, type ReportedPool, REPORTS_SELECTOR, type Shim } from "./pool-reports.ts";

/** Three missed heartbeats, which outlasts a change of leader. */
export const STALE_AFTER_MS = 60_000;

export interface Outage {
  /** ShimNotResponding, ProviderNotResponding, or one of SHIM_OUTAGE_REASONS. */
  reason: string;
  message: string;
  since?: string;
  fix: string;
}

export interface HostState {
  pools: ReportedPool[];
  providers: NodeProvider[];
  /** By the API server's clock. */
  nowMs: number;
}

/** It needs only the permission to list the pools' reports. */
export async function fetchHostTime(host: Client, call?: CallOptions): Promise<number> {
  return (await host.fetchServerTime(ConfigMaps, { ...REPORTS_SELECTOR, ...call })) ?? Date.now();
}

export async function fetchHostState(host: Client): Promise<HostState> {
  const [configMaps, providers, nowMs] = await Promise.all([
    host.list(ConfigMaps, REPORTS_SELECTOR),
    listIfServed(host, NodeProviders),
    fetchHostTime(host),
  ]);
  return { pools: parsePoolReports(configMaps), providers, nowMs };
}

/** The first that is out of its shim, its tenant, its Karpenter and its provider. */
export function findPoolOutage(pool: ReportedPool, { providers, nowMs }: Omit<HostState, "pools">): Outage | undefined {
  const provider = providers.find(({ metadata }) => metadata.name === pool.provider);
  return (
    findShimOutage(pool.shim, nowMs) ?? findReportedOutage(pool) ?? (provider && findProviderOutage(provider, nowMs))
  );
}

/** While there is one, nothing that the shim has written is current. */
export function findShimOutage(shim: Shim, nowMs: number): Outage | undefined {
  const since = shim.reportedAt ?? shim.installedAt;
  if (!isStale(since, nowMs)) return undefined;
  const state = shim.reportedAt ? "has stopped reporting" : "has never reported";
  return {
    reason: "ShimNotResponding",
    message: `The karpenter-shim of tenant ${shim.tenant} ${state}, so no node is added or removed.`,
    since,
    fix: `Check its pods: ${formatGetPods(shim.namespace)}`,
  };
}

export function findProviderOutage(provider: NodeProvider, nowMs: number): Outage | undefined {
  const { metadata, status: { servedBy, heartbeatTime } = {} } = provider;
  const reason = "ProviderNotResponding";
  if (!servedBy) {
    const kind = provider.spec.custom ? ` of the kind ${provider.spec.custom.kind}` : "";
    const message = `No provider${kind} has seen the NodeProvider ${metadata.name}.`;
    const since = metadata.creationTimestamp;
    return isStale(since, nowMs)
      ? { reason, message, since, fix: "Check that one is installed, and runs." }
      : undefined;
  }
  const since = findHeartbeatStamp(provider) ?? heartbeatTime;
  // A provider that is told to stop withdraws its heartbeat.
  if (heartbeatTime && !isStale(since, nowMs)) return undefined;
  const state = heartbeatTime ? "has stopped reporting" : "has stopped";
  const message = `The service of the NodeProvider ${metadata.name} ${state}, so no machine is built or destroyed.`;
  return { reason, message, since, fix: `Check its pods: ${formatGetPods(servedBy)}` };
}

function findReportedOutage({ reason = "", message, since, shim }: ReportedPool): Outage | undefined {
  if (!SHIM_OUTAGE_REASONS.some((each) => each === reason)) return undefined;
  const fix =
    reason === "TenantUnreachable"
      ? `Check the tenant's API server, and the kubeconfig that karpenter-shim has for it in the namespace ${shim.namespace}.`
      : `Read the log of karpenter-shim's pod: ${formatGetPods(shim.namespace)}`;
  return { reason, message, since, fix };
}

/** When the API server took the last heartbeat. One that was withdrawn has no writer, so the last status stands in. */
function findHeartbeatStamp({ metadata: { managedFields = [] } }: KubeObject): string | undefined {
  const writers = managedFields.filter(({ subresource }) => subresource === "status");
  const findWriter = (field: string): string | undefined =>
    writers.find(({ fieldsV1 }) => JSON.stringify(fieldsV1 ?? {}).includes(`"f:${field}"`))?.time;
  return findWriter("heartbeatTime") ?? findWriter("servedBy");
}

export function isStale(time: string | undefined, nowMs: number): boolean {
  return !(nowMs - Date.parse(time ?? "") <= STALE_AFTER_MS);
}

export function formatGetPods(namespace: string): string {
  return `kubectl get pods --namespace ${quoteShell(namespace)}`;
}
