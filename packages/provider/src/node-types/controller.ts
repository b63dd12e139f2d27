import { Controller, readReservations, type ReconcileResult, saveStatus } from "@nodeyard/kube";
import { buildStatus, getErrorMessage, NodeProviders, PROVIDER_HEARTBEAT_MS, type StatusUpdate } from "@nodeyard/types";
import { PermanentFailure } from "../back-end.ts";
import { getCachedLedger, listAdmitted } from "../claims/reservation.ts";
import { type Context, findBackEnd } from "../context.ts";
import { buildPublishedTypes, isHeartbeatDue, summarizeNodeTypes } from "./status.ts";

const RETRY_MS = 5000;
const WITHDRAWAL_TIMEOUT_MS = 2000;

/** Publishes each NodeProvider's node types in its status, which is all that a shim reads. */
export function createNodeTypesController(context: Context): Controller {
  const { providers, ledgers, log, metrics } = context;
  const renewedAt = new Map<string, number>();
  // The name is a label of the metrics.
  return new Controller({ name: "catalogue", log, metrics, reconcile: (name) => reconcile(context, name, renewedAt) })
    .watch(providers)
    .watch(ledgers, () => providers.list().map(({ metadata }) => metadata.name));
}

/** For a provider that is stopping, so that no shim relies on it until its heartbeat expires. Never rejects. */
export async function withdrawHeartbeats(context: Context): Promise<void> {
  const { host, install, log } = context;
  try {
    // The cache may not show the last heartbeat yet.
    const all = await host.list(NodeProviders, { timeoutMs: WITHDRAWAL_TIMEOUT_MS });
    const own = all.filter((each) => each.status?.servedBy === install && findBackEnd(context, each));
    await Promise.all(own.map((each) => saveStatus(host, NodeProviders, each, { heartbeatTime: undefined })));
  } catch (error) {
    log.warn({ error: getErrorMessage(error) }, "cannot withdraw the heartbeat, so it will expire instead");
  }
}

async function reconcile(context: Context, name: string, renewedAt: Map<string, number>): Promise<ReconcileResult> {
  const { host, install, providers, events } = context;
  const provider = providers.get(name);
  const owner = provider && findBackEnd(context, provider);
  if (!provider || !owner) return;

  const { servedBy = install } = provider.status ?? {};
  if (servedBy !== install) {
    const message = `The install in namespace ${install} leaves this provider to the one in ${servedBy}. To hand it over, uninstall that one and remove status.servedBy.`;
    await events.record(NodeProviders, provider, { type: "Warning", reason: "ServedByAnother", message });
    return;
  }

  // After a failure the last node types stay: Karpenter replaces the nodes of a type that goes missing.
  let nodeTypes = provider.status?.nodeTypes;
  let summary: StatusUpdate;
  try {
    const admitted = listAdmitted(context, readReservations(getCachedLedger(context)));
    const offers = await owner.backEnd.offers(provider, admitted);
    nodeTypes = buildPublishedTypes(provider, offers, admitted);
    summary = summarizeNodeTypes(nodeTypes);
  } catch (error) {
    const reason = error instanceof PermanentFailure ? error.reason : "Unreachable";
    summary = { phase: "Failed", reason, message: getErrorMessage(error) };
  }
  const status = { ...buildStatus(provider, summary), servedBy, nodeTypes };
  const getAgeMs = (): number => performance.now() - (renewedAt.get(name) ?? -Infinity);
  const isRenewed = isHeartbeatDue(provider.status, status, getAgeMs());
  await saveStatus(
    host,
    NodeProviders,
    provider,
    isRenewed ? { ...status, heartbeatTime: new Date().toISOString() } : status,
  );
  if (isRenewed) renewedAt.set(name, performance.now());
  // What a back end can offer depends on things that no watch shows, so each heartbeat also asks it again.
  return {
    afterMs: Math.min(PROVIDER_HEARTBEAT_MS - getAgeMs() + 1, summary.phase === "Failed" ? RETRY_MS : Infinity),
  };
}
