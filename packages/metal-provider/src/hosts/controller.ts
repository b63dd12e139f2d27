import { type Client, Controller, forwardAbort, type Informer, type Log, type ReconcileResult } from "@nodeyard/kube";
import type { Metrics } from "@nodeyard/service";
import type { ConfigMap, NodeProvider } from "@nodeyard/types";
import { HostTrouble, pinOf } from "../ssh/session.ts";
import type { Inventory } from "./inventory.ts";
import { type Access, ACTION_ANNOTATION, hostIn, hostKeyOf, hostsOf, recordNameOf, type StoredHost } from "./record.ts";
import { AS_NEW, STEPS } from "./steps.ts";
import { Visit } from "./visit.ts";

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
export function hostController(context: Context): Controller {
  const { records, providers, log, metrics } = context;
  const lastVisits = new Map<string, { sight: string; at: number }>();
  return new Controller({
    name: "hosts",
    log,
    metrics,
    workers: WORKERS,
    reconcile: (name) => reconcile(context, name, lastVisits),
  })
    .watch(records, ({ metadata }) => [metadata.name])
    .watch(providers, (provider) => hostsOf(provider).map(recordNameOf));
}

async function reconcile(
  context: Context,
  name: string,
  lastVisits: Map<string, { sight: string; at: number }>,
): Promise<ReconcileResult> {
  const { inventory, records, namespace, checkInterval } = context;
  const cached = records.get(`${namespace}/${name}`);
  const listed = listingOf(context, name, cached && hostIn(cached).access.provider);
  // Its own writes and every change of a catalogue bring a host here, and none of them is a reason to log in.
  const sightOf = (host: StoredHost | undefined): string =>
    JSON.stringify([
      host?.state,
      host?.loan?.claimUid,
      host?.metadata.uid,
      host?.metadata.annotations?.[ACTION_ANNOTATION],
      listed,
    ]);
  const last = lastVisits.get(name);
  const afterMs =
    last && last.sight === sightOf(cached && hostIn(cached)) ? last.at + checkInterval - performance.now() : 0;
  if (afterMs > 0) return { afterMs };

  const host = await inventory.get(name);
  if (!host || (!listed && isForgettable(host))) {
    lastVisits.delete(name);
    if (host) await inventory.remove(host);
    else if (listed) await inventory.add(name, { access: listed, state: "Checking", ...findHistory(context, listed) });
    return undefined;
  }
  await tend(context, host, listed);
  lastVisits.set(name, { sight: sightOf(host), at: performance.now() });
  return { afterMs: checkInterval };
}

/** A host that moves to another address keeps its key, and is no cleaner for the move. */
function findHistory({ records }: Context, { hostKey }: Access): Pick<StoredHost, "lastTenant" | "seals"> {
  const fingerprint = pinOf(hostKey)?.fingerprint;
  const used = records
    .list()
    .map(hostIn)
    .filter(({ lastTenant }) => lastTenant !== undefined);
  const { lastTenant, seals } = used.find((host) => pinOf(hostKeyOf(host))?.fingerprint === fingerprint) ?? {};
  return { lastTenant, seals };
}

/** The provider that has it keeps it, if two list it. */
function listingOf({ providers, namespace }: Context, name: string, current: string | undefined): Access | undefined {
  const served = providers.list().filter(({ status }) => status?.servedBy === namespace);
  const listings = served.flatMap((provider) => listingsOf(provider).get(name) ?? []);
  return listings.find(({ provider }) => provider === current) ?? listings[0];
}

const indexes = new WeakMap<NodeProvider, Map<string, Access>>();

function listingsOf(provider: NodeProvider): Map<string, Access> {
  const index = indexes.get(provider) ?? new Map(hostsOf(provider).map((access) => [recordNameOf(access), access]));
  indexes.set(provider, index);
  return index;
}

/** Taking a host off the list and putting it back must not hide who has had root on it. */
function isForgettable({ loan, lastTenant }: StoredHost): boolean {
  return !loan && lastTenant === undefined;
}

async function tend(context: Context, host: StoredHost, listed: Access | undefined): Promise<void> {
  const { inventory, records, namespace, log } = context;
  const key = `${namespace}/${host.metadata.name}`;
  const stop = new AbortController();
  const release = forwardAbort(stop, context.signal);
  const visit = new Visit(host, inventory, context.host, stop.signal);
  // A join that hangs must not hold up the end of its claim.
  const unsubscribe = records.onKey(key, () => {
    const record = records.get(key);
    if (visit.host.state === "Joining" && record && hostIn(record).state === "Resetting") stop.abort();
  });
  try {
    await visit.save({ access: listed ?? host.access, ...orderedBy(host) });
    // For the hosts that release 0.1 has lent, and for one that has a new address or key.
    if (visit.host.lastTenant !== undefined) await inventory.markUsed(visit.host);
    // One that is off the list is left alone, once it has been given back.
    if (listed ?? visit.host.loan) await STEPS[visit.host.state](visit);
  } catch (error) {
    if (stop.signal.aborted) return;
    if (!(error instanceof HostTrouble)) throw error;
    const trouble = { reason: error.reason, message: error.message };
    const { loan, state, quarantine, access } = visit.host;
    if (quarantine?.reason !== trouble.reason) log.warn({ host: access.name, state, ...trouble }, "host quarantined");
    await visit.save({ quarantine: trouble, loan: loan && state === "Joining" ? { ...loan, failure: trouble } : loan });
  } finally {
    unsubscribe();
    release();
  }
}

/** What the operator's annotation changes. A loan that is in use is never ended by it. */
function orderedBy({ metadata, state }: StoredHost): Partial<StoredHost> {
  const { [ACTION_ANNOTATION]: action, ...annotations } = metadata.annotations ?? {};
  if (action === undefined) return {};
  const done = { metadata: { ...metadata, annotations } };
  if (state === "Joining" || state === "Lent") return done;
  if (action === "reimaged") return { ...done, ...AS_NEW };
  return action === "abandon" ? { ...done, state: "Checking", loan: undefined, reimageId: undefined } : done;
}
