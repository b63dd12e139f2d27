import { type Client, Controller, forwardAbort, type Informer, type Log, type ReconcileResult } from "@nodeyard/kube";
import type { Metrics } from "@nodeyard/service";
import type { ConfigMap, NodeProvider } from "@nodeyard/types";
import { HostError, parseHostKey } from "../ssh/session.ts";
import type { Inventory } from "./inventory.ts";
import {
  ACTION_ANNOTATION,
  getHostKey,
  getRecordName,
  type HostAccess,
  listHosts,
  parseHost,
  type StoredHost,
} from "./record.ts";
import { HostScope } from "./scope.ts";
import { REIMAGED, STEPS } from "./steps.ts";

export interface Context {
  host: Client;
  namespace: string;
  inventory: Inventory;
  records: Informer<ConfigMap>;
  providers: Informer<NodeProvider>;
  checkInterval: number;
  signal: AbortSignal;
  log: Log;
  metrics: Metrics;
}

/** A join or a re-image keeps its worker for minutes. */
const WORKERS = 256;

/** Takes each host through its states. It is keyed by the name of the host's record. */
export function createHostController(context: Context): Controller {
  const { records, providers, log, metrics } = context;
  const lastChecks = new Map<string, { sight: string; at: number }>();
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

async function reconcile(
  context: Context,
  name: string,
  lastChecks: Map<string, { sight: string; at: number }>,
): Promise<ReconcileResult> {
  const { inventory, records, namespace, checkInterval } = context;
  const cached = records.get(`${namespace}/${name}`);
  const listed = findListing(context, name, cached && parseHost(cached).access.provider);
  // Its own writes and every change of a catalogue bring a host here, and none of them is a reason to log in.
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
    last && last.sight === computeFingerprint(cached && parseHost(cached))
      ? last.at + checkInterval - performance.now()
      : 0;
  if (afterMs > 0) return { afterMs };

  const host = await inventory.get(name);
  if (!host || (!listed && canDeleteRecord(host))) {
    lastChecks.delete(name);
    if (host) await inventory.remove(host);
    else if (listed) await inventory.add(name, { access: listed, state: "Checking", ...findHistory(context, listed) });
    return undefined;
  }
  await runStep(context, host, listed);
  lastChecks.set(name, { sight: computeFingerprint(host), at: performance.now() });
  return { afterMs: checkInterval };
}

/** A host that moves to another address keeps its key, and is no cleaner for the move. */
function findHistory({ records }: Context, { hostKey }: HostAccess): Pick<StoredHost, "lastTenant" | "seals"> {
  const fingerprint = parseHostKey(hostKey)?.fingerprint;
  const used = records
    .list()
    .map(parseHost)
    .filter(({ lastTenant }) => lastTenant !== undefined);
  const { lastTenant, seals } = used.find((host) => parseHostKey(getHostKey(host))?.fingerprint === fingerprint) ?? {};
  return { lastTenant, seals };
}

/** The provider that has it keeps it, if two list it. */
function findListing(
  { providers, namespace }: Context,
  name: string,
  current: string | undefined,
): HostAccess | undefined {
  const served = providers.list().filter(({ status }) => status?.servedBy === namespace);
  const listings = served.flatMap((provider) => indexListings(provider).get(name) ?? []);
  return listings.find(({ provider }) => provider === current) ?? listings[0];
}

const indexes = new WeakMap<NodeProvider, Map<string, HostAccess>>();

function indexListings(provider: NodeProvider): Map<string, HostAccess> {
  const index = indexes.get(provider) ?? new Map(listHosts(provider).map((access) => [getRecordName(access), access]));
  indexes.set(provider, index);
  return index;
}

/** Taking a host off the list and putting it back must not hide who has had root on it. */
function canDeleteRecord({ loan, lastTenant }: StoredHost): boolean {
  return !loan && lastTenant === undefined;
}

async function runStep(context: Context, host: StoredHost, listed: HostAccess | undefined): Promise<void> {
  const { inventory, records, namespace, log } = context;
  const key = `${namespace}/${host.metadata.name}`;
  const stop = new AbortController();
  const release = forwardAbort(stop, context.signal);
  const scope = new HostScope(host, inventory, context.host, stop.signal);
  // A join that hangs must not hold up the end of its claim.
  const unsubscribe = records.onKey(key, () => {
    const record = records.get(key);
    if (scope.host.state === "Joining" && record && parseHost(record).state === "Resetting") stop.abort();
  });
  try {
    await scope.save({ access: listed ?? host.access, ...applyAction(host) });
    // For the hosts that release 0.1 has lent, and for one that has a new address or key.
    if (scope.host.lastTenant !== undefined) await inventory.markUsed(scope.host);
    // One that is off the list is left alone, once it has been given back.
    if (listed ?? scope.host.loan) await STEPS[scope.host.state](scope);
  } catch (error) {
    if (stop.signal.aborted) return;
    if (!(error instanceof HostError)) throw error;
    const trouble = { reason: error.reason, message: error.message };
    const { loan, state, quarantine, access } = scope.host;
    if (quarantine?.reason !== trouble.reason) log.warn({ host: access.name, state, ...trouble }, "host quarantined");
    await scope.save({ quarantine: trouble, loan: loan && state === "Joining" ? { ...loan, failure: trouble } : loan });
  } finally {
    unsubscribe();
    release();
  }
}

/** What the operator's annotation changes. A loan that is in use is never ended by it. */
function applyAction({ metadata, state }: StoredHost): Partial<StoredHost> {
  const { [ACTION_ANNOTATION]: action, ...annotations } = metadata.annotations ?? {};
  if (action === undefined) return {};
  const done = { metadata: { ...metadata, annotations } };
  if (state === "Joining" || state === "Lent") return done;
  if (action === "reimaged") return { ...done, ...REIMAGED };
  return action === "abandon" ? { ...done, state: "Checking", loan: undefined, reimageId: undefined } : done;
}
