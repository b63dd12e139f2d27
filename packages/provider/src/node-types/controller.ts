import { isDeepStrictEqual } from "node:util";
import { Controller, readReservations, type ReconcileResult, saveStatus } from "@nodeyard/kube";
import {
  buildStatus,
  computeDefaultCost,
  findUnitMistake,
  getErrorMessage,
  type NodeProvider,
  NodeProviders,
  PROVIDER_HEARTBEAT_MS,
  type PublishedType,
  type StatusUpdate,
  toKey,
} from "@nodeyard/types";
import { type Offer, PermanentFailure, type Refusal } from "../back-end.ts";
import { listAdmitted } from "../claims/reservation.ts";
import { type Context, findBackEnd } from "../context.ts";

const RETRY_MS = 5000;
/** A write must not cause the next one. */
const MIN_HEARTBEAT_INTERVAL_MS = 1000;
const WITHDRAWAL_TIMEOUT_MS = 2000;

/** Publishes each NodeProvider's node types in its status, which is all that a shim reads. */
export function createNodeTypesController(context: Context): Controller {
  const { providers, ledgers, log, metrics } = context;
  const renewedAt = new Map<string, number>();
  return new Controller({ name: "catalogue", log, metrics, reconcile: (name) => reconcile(context, name, renewedAt) })
    .watch(providers)
    .watch(ledgers, () => providers.list().map(({ metadata }) => metadata.name));
}

/** For a provider that is stopping, so that no shim counts on it until its heartbeat has run out. Never rejects. */
export async function withdrawHeartbeats(context: Context): Promise<void> {
  const { host, install, log } = context;
  try {
    // The cache may not show the last heartbeat yet.
    const all = await host.list(NodeProviders, { timeoutMs: WITHDRAWAL_TIMEOUT_MS });
    const own = all.filter((each) => each.status?.servedBy === install && findBackEnd(context, each));
    await Promise.all(own.map((each) => saveStatus(host, NodeProviders, each, { heartbeatTime: undefined })));
  } catch (error) {
    log.warn({ error: getErrorMessage(error) }, "cannot withdraw the heartbeat, so it will run out instead");
  }
}

async function reconcile(context: Context, name: string, renewedAt: Map<string, number>): Promise<ReconcileResult> {
  const { host, install, providers, ledgers, ledger, events } = context;
  const provider = providers.get(name);
  const owner = provider && findBackEnd(context, provider);
  if (!provider || !owner) return;

  const { servedBy = install } = provider.status ?? {};
  if (servedBy !== install) {
    const message = `The install in namespace ${install} leaves this provider to the one in ${servedBy}. To hand it over, uninstall that one and remove status.servedBy.`;
    await events.record(NodeProviders, provider, { type: "Warning", reason: "ServedByAnother", message });
    return;
  }

  // After a failure the last catalogue stays: Karpenter replaces the nodes of a type that goes missing.
  let nodeTypes = provider.status?.nodeTypes;
  let summary: StatusUpdate;
  try {
    const admitted = listAdmitted(context, readReservations(ledgers.get(toKey(ledger.ref))));
    const offers = await owner.backEnd.offers(provider, admitted);
    const machines = new Map<string, number>();
    for (const { spec } of admitted.map(({ claim }) => claim)) {
      if (spec.providerRef === name) machines.set(spec.typeRef, (machines.get(spec.typeRef) ?? 0) + 1);
    }
    nodeTypes = offers.map((offer) => buildPublishedType(provider, offer, machines.get(offer.name) ?? 0));
    summary = summarizeNodeTypes(nodeTypes);
  } catch (error) {
    const reason = error instanceof PermanentFailure ? error.reason : "Unreachable";
    summary = { phase: "Failed", reason, message: getErrorMessage(error) };
  }
  const status = { ...buildStatus(provider, summary), servedBy, nodeTypes };
  // Every shim is sent each write, so the heartbeat goes with other changes, and alone only when it is due.
  const ageMs = (): number => performance.now() - (renewedAt.get(name) ?? -Infinity);
  const isChanged = !isDeepStrictEqual(JSON.parse(JSON.stringify({ ...provider.status, ...status })), provider.status);
  const isRenewed = ageMs() >= (isChanged ? MIN_HEARTBEAT_INTERVAL_MS : PROVIDER_HEARTBEAT_MS);
  await saveStatus(
    host,
    NodeProviders,
    provider,
    isRenewed ? { ...status, heartbeatTime: new Date().toISOString() } : status,
  );
  if (isRenewed) renewedAt.set(name, performance.now());
  // What a back end can offer depends on things that no watch shows, so each heartbeat also asks it again.
  return { afterMs: Math.min(PROVIDER_HEARTBEAT_MS - ageMs() + 1, summary.phase === "Failed" ? RETRY_MS : Infinity) };
}

export function buildPublishedType(
  provider: NodeProvider,
  { maxCapacity, ...offer }: Offer,
  machines: number,
): PublishedType {
  const properties = { ...provider.spec.properties, ...offer.properties };
  const type = { ...offer, properties, cost: offer.cost ?? computeDefaultCost(offer.resources) };
  const [unitError] = Object.entries(offer.resources).flatMap(([name, amount]) => findUnitMistake(name, amount) ?? []);
  if (unitError)
    return {
      ...type,
      available: 0,
      full: false,
      // A slip of the pen must not replace the type's nodes.
      templateHash: undefined,
      reason: "InvalidResources",
      message: `Node type ${offer.name}: ${unitError}`,
    };
  if (maxCapacity === undefined || offer.available === 0) return type;
  const available = Math.min(offer.available ?? Infinity, Math.max(0, maxCapacity - machines));
  return {
    ...type,
    available,
    ...(available === 0 && { full: true, ...buildMaxCapacityRefusal(offer.name, maxCapacity) }),
  };
}

export function buildMaxCapacityRefusal(typeName: string, maxCapacity: number): Refusal {
  const message = `Node type ${typeName} has reached its maxCapacity of ${maxCapacity}. Raise it, or wait for a machine to go.`;
  return { reason: "MaxCapacityReached", message };
}

function summarizeNodeTypes(types: PublishedType[]): StatusUpdate {
  if (types.length === 0) return { phase: "Failed", reason: "NoNodeTypes", message: "Add at least one of nodeTypes." };
  const unavailable = types.filter(({ available }) => available === 0);
  const message = `${types.length - unavailable.length} of ${types.length} node types can be built. ${unavailable[0]?.message ?? ""}`;
  return { phase: "Available", reason: "Ready", message: message.trim() };
}
