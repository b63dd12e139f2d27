import { computeBackoffMs, repeat, retry } from "@nodeyard/kube";
import type { Term } from "@nodeyard/service";
import { type CustomResourceDefinition, getErrorMessage } from "@nodeyard/types";
import { readKarpenterDefinitions } from "./bridge/process.ts";
import { runControllers, type Session, type Shim } from "./controllers.ts";
import { BackoffStore } from "./instance-types/backoff-store.ts";
import { OfferingBackoffs } from "./instance-types/backoff.ts";
import { findClaimNamespaceMismatch } from "./ledger/reservation.ts";
import { reportAllFailed } from "./pools/reports.ts";
import { TenantConnection } from "./tenant/connection.ts";
import { installTenantDefinition, listTenantDefinitions } from "./tenant/definitions.ts";
import type { OwnershipConflict } from "./tenant/owner.ts";
import { Ownership } from "./tenant/ownership.ts";
import { findRenamed, readRecords } from "./tenant/records.ts";
import { applyTaintsWithoutDrift } from "./workarounds/nodepool-hash.ts";

const RETRY = { initialMs: 500, maxMs: 10_000 };

/** One term as the leader. The tenant may not be up yet, or be another shim's, so this keeps trying. */
export async function runLeader(shim: Shim, term: Term): Promise<void> {
  const { service, settings, hostInformers, readiness } = shim;
  await checkClaimNamespace(shim, term);
  const definitions = listTenantDefinitions(await readKarpenterDefinitions(shim.bridgeProgram));
  const ownership = new Ownership(settings, hostInformers.claims, service.log);

  let failures = 0;
  const getDelayMs = (): number => computeBackoffMs(RETRY, ++failures);
  await repeat(term.signal, getDelayMs, async () => {
    const session = await openSession(shim, term, ownership, definitions).catch((error: unknown) => {
      if (term.signal.aborted) return;
      service.log.warn({ error: getErrorMessage(error) }, "cannot install the tenant's CRDs and NodePools, retrying");
    });
    if (!session) return;
    readiness.set(undefined);
    await runControllers(shim, term, session).finally(() => session.connection.client.close());
    failures = 0;
  });
  readiness.set(undefined);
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

/** Resolves with nothing if the shim may not serve the tenant. It writes there only once the tenant is its own. */
async function openSession(
  shim: Shim,
  term: Term,
  ownership: Ownership,
  definitions: CustomResourceDefinition[],
): Promise<Session | undefined> {
  const { service, settings, hostInformers } = shim;
  const { host } = term;
  const refuse = async (conflict: OwnershipConflict): Promise<undefined> => {
    shim.readiness.set(conflict);
    await reportAllFailed(host, settings, conflict.message);
  };
  await hostInformers.claims.waitForSync(term.signal);
  const records = await readRecords(host, settings);
  const renamed = findRenamed(records, settings.tenant);
  if (renamed) return refuse(renamed);
  const connection = await TenantConnection.open(term.tenant, service.log);
  const tenant = connection.client;
  let session: Session | undefined;
  try {
    const mark = await ownership.acquire({ host, tenant }, connection.cluster, records);
    if (typeof mark !== "string") return await refuse(mark);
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
