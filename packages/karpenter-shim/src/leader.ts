import { computeBackoffMs, repeat, retry, runTogether } from "@nodeyard/kube";
import type { Term } from "@nodeyard/service";
import { type CustomResourceDefinition, getErrorMessage } from "@nodeyard/types";
import { readKarpenterDefinitions } from "./bridge/process.ts";
import { runControllers, type Session, type Shim } from "./controllers.ts";
import { BackoffStore } from "./instance-types/backoff-store.ts";
import { OfferingBackoffs } from "./instance-types/backoff.ts";
import { findClaimNamespaceMismatch } from "./ledger/reservation.ts";
import { PoolReports } from "./pools/reports.ts";
import { TenantConnection } from "./tenant/connection.ts";
import { installTenantDefinition, listTenantDefinitions } from "./tenant/definitions.ts";
import type { OwnershipConflict } from "./tenant/owner.ts";
import { Ownership } from "./tenant/ownership.ts";
import { TenantProbe } from "./tenant/probe.ts";
import { findRenamed, readRecords } from "./tenant/records.ts";
import { applyTaintsWithoutDrift } from "./workarounds/nodepool-hash.ts";

const RETRY = { initialMs: 500, maxMs: 10_000 };

type Reporting = Pick<Session, "reports" | "probe">;

/** One term as the leader. It reports its pools on the host throughout, whatever the tenant does. */
export async function runLeader(shim: Shim, term: Term): Promise<void> {
  const { service, settings, hostInformers, readiness } = shim;
  const { log, metrics } = service;
  await checkClaimNamespace(shim, term);
  const definitions = listTenantDefinitions(await readKarpenterDefinitions(shim.bridgeProgram));
  const reports = new PoolReports({ host: term.host, settings, claims: hostInformers.claims, log, metrics });
  const probe = new TenantProbe(term.tenant, (outage) => {
    readiness.setOutage(outage);
    reports.setOutage(outage);
  });
  await runTogether(term.signal, [
    (signal) => reports.run(signal),
    (signal) => probe.run(signal),
    (signal) => serveTenant(shim, { ...term, signal }, definitions, { reports, probe }),
  ]);
  readiness.set(undefined);
  readiness.setOutage(undefined);
}

/** The tenant may not be up yet, or be another shim's, so this keeps trying. */
async function serveTenant(
  shim: Shim,
  term: Term,
  definitions: CustomResourceDefinition[],
  { reports, probe }: Reporting,
): Promise<void> {
  const { service, settings, hostInformers, readiness } = shim;
  const ownership = new Ownership(settings, hostInformers.claims, service.log);
  let failures = 0;
  const getDelayMs = (): number => computeBackoffMs(RETRY, ++failures);
  await repeat(term.signal, getDelayMs, async () => {
    const opened = await openSession(shim, term, ownership, definitions).catch((error: unknown) => {
      if (term.signal.aborted) return;
      service.log.warn({ error: getErrorMessage(error) }, "cannot install the tenant's CRDs and NodePools, retrying");
      for (const name of settings.pools.keys()) reports.setError(name, error);
    });
    if (!opened) return;
    const conflict = "reason" in opened ? opened : undefined;
    readiness.set(conflict);
    reports.reset(conflict);
    if ("reason" in opened) return;
    probe.clear();
    await runControllers(shim, term, { ...opened, reports, probe }).finally(() => {
      probe.target = undefined;
      reports.reset();
      opened.connection.client.close();
    });
    failures = 0;
  });
}

/** Rejects only if the ledger has machines in another namespace, and not when it cannot be read. */
async function checkClaimNamespace({ settings, service }: Shim, { host, signal }: Term): Promise<void> {
  const onRetry = (error: unknown): void =>
    service.log.warn({ error: getErrorMessage(error) }, "cannot read the ledger, retrying");
  const check = retry(() => findClaimNamespaceMismatch(host, settings), { backoff: RETRY, signal, onRetry });
  // Every error is retried, so a rejection means that the term has ended.
  const mismatch = await check.catch(() => undefined);
  if (mismatch) throw new Error(mismatch);
}

/** Resolves with the conflict if the shim may not serve the tenant. It writes there only once the tenant is its own. */
async function openSession(
  shim: Shim,
  term: Term,
  ownership: Ownership,
  definitions: CustomResourceDefinition[],
): Promise<Omit<Session, keyof Reporting> | OwnershipConflict> {
  const { service, settings, hostInformers } = shim;
  const { host } = term;
  await hostInformers.claims.waitForSync(term.signal);
  const records = await readRecords(host, settings);
  const renamed = findRenamed(records, settings.tenant);
  if (renamed) return renamed;
  const connection = await TenantConnection.open(term.tenant, service.log);
  const tenant = connection.client;
  let session: Omit<Session, keyof Reporting> | undefined;
  try {
    const mark = await ownership.acquire({ host, tenant }, connection.cluster, records);
    if (typeof mark !== "string") return mark;
    await Promise.all(definitions.map((definition) => installTenantDefinition(tenant, definition)));
    await applyTaintsWithoutDrift(tenant, settings);
    const backoffs = new OfferingBackoffs();
    const backoffStore = new BackoffStore(host, settings, backoffs, service.log);
    await backoffStore.load();
    session = { connection, mark, backoffs, backoffStore };
    return session;
  } finally {
    if (!session) tenant.close();
  }
}
