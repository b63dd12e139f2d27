import { Controller, forwardAbort, type Informer, type Log, type ReconcileResult } from "@nodeyard/kube";
import type { Metrics } from "@nodeyard/service";
import type { ConfigMap, NodeProvider } from "@nodeyard/types";
import type { Inventory } from "./inventory.ts";
import { canDeleteRecord, findHistory, findListing } from "./listing.ts";
import { ACTION_ANNOTATION, getRecordName, type HostAccess, listHosts, parseHost, type StoredHost } from "./record.ts";
import { runStep } from "./run-step.ts";
import { HostScope } from "./scope.ts";

export interface Context {
  namespace: string;
  inventory: Inventory;
  records: Informer<ConfigMap>;
  providers: Informer<NodeProvider>;
  checkInterval: number;
  signal: AbortSignal;
  log: Log;
  metrics: Metrics;
}

interface LastCheck {
  /** When it changes, the host is checked again at once. */
  fingerprint: string;
  at: number;
}

/** A join or a re-image occupies its worker for minutes. */
const WORKERS = 256;

/** Takes each host through its states. It is keyed by the name of the host's record. */
export function createHostController(context: Context): Controller {
  const { records, providers, log, metrics } = context;
  const lastChecks = new Map<string, LastCheck>();
  return new Controller({
    name: "hosts",
    log,
    metrics,
    workers: WORKERS,
    reconcile: (name) => reconcile(context, name, lastChecks),
  })
    .watch(records, ({ metadata }) => [metadata.name])
    .watch(providers, (provider) => listHosts(provider).map(getRecordName));
}

async function reconcile(context: Context, name: string, lastChecks: Map<string, LastCheck>): Promise<ReconcileResult> {
  const { inventory, records, providers, namespace, checkInterval } = context;
  const cached = records.get(`${namespace}/${name}`);
  const served = providers.list().filter(({ status }) => status?.servedBy === namespace);
  const listed = findListing(served, name, cached && parseHost(cached).access.provider);
  // Its own writes and every change of a NodeProvider's status queue a host, and none of them is a reason to log in.
  const computeFingerprint = (host: StoredHost | undefined): string =>
    JSON.stringify([
      host?.state,
      host?.loan?.claimUid,
      host?.metadata.uid,
      host?.metadata.annotations?.[ACTION_ANNOTATION],
      listed,
    ]);
  const last = lastChecks.get(name);
  const afterMs =
    last && last.fingerprint === computeFingerprint(cached && parseHost(cached))
      ? last.at + checkInterval - performance.now()
      : 0;
  if (afterMs > 0) return { afterMs };

  const host = await inventory.get(name);
  if (!host || (!listed && canDeleteRecord(host))) {
    lastChecks.delete(name);
    if (host) await inventory.remove(host);
    else if (listed)
      await inventory.add(name, {
        access: listed,
        state: "Checking",
        ...findHistory(records.list().map(parseHost), listed),
      });
    return undefined;
  }
  await runAbortableStep(context, host, listed);
  lastChecks.set(name, { fingerprint: computeFingerprint(host), at: performance.now() });
  return { afterMs: checkInterval };
}

async function runAbortableStep(context: Context, host: StoredHost, listed: HostAccess | undefined): Promise<void> {
  const { inventory, records, namespace, log } = context;
  const key = `${namespace}/${host.metadata.name}`;
  const stop = new AbortController();
  const release = forwardAbort(stop, context.signal);
  const scope = new HostScope(host, inventory, stop.signal);
  // A join that hangs must not delay the deletion of its claim.
  const unsubscribe = records.onKey(key, () => {
    const record = records.get(key);
    if (scope.host.state === "Joining" && record && parseHost(record).state === "Resetting") stop.abort();
  });
  try {
    await runStep(scope, listed, (failure) =>
      log.warn({ host: host.access.name, state: scope.host.state, ...failure }, "host quarantined"),
    );
  } finally {
    unsubscribe();
    release();
  }
}
