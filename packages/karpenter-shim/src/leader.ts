import { computeBackoffMs, pause } from "@nodeyard/kube";
import type { Term } from "@nodeyard/service";
import { type CustomResourceDefinition, getErrorMessage } from "@nodeyard/types";
import { readKarpenterDefinitions } from "./bridge/process.ts";
import { serveTenant, type Session, type Shim } from "./controllers.ts";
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
  const { service, settings, caches, blockage } = shim;
  await checkClaimNamespace(shim, term);
  const definitions = listTenantDefinitions(await readKarpenterDefinitions(shim.bridge));
  const ownership = new Ownership(settings, caches.claims, service.log);

  for (let failures = 1; !term.signal.aborted; failures++) {
    const session = await openSession(shim, term, ownership, definitions).catch((error: unknown) => {
      if (term.signal.aborted) return;
      service.log.warn({ error: getErrorMessage(error) }, "cannot install the tenant's CRDs and NodePools, retrying");
    });
    if (session) {
      blockage.set(undefined);
      await serveTenant(shim, term, session).finally(() => session.connection.client.close());
      failures = 1;
    }
    await pause(computeBackoffMs(RETRY, failures), term.signal);
  }
  blockage.set(undefined);
}

/** Rejects only if the ledger has machines in another namespace, and not when it cannot be read. */
async function checkClaimNamespace({ settings, service }: Shim, { host, signal }: Term): Promise<void> {
  for (let failures = 1; !signal.aborted; failures++) {
    let stranded: string | undefined;
    try {
      stranded = await findClaimNamespaceMismatch(host, settings);
    } catch (error) {
      service.log.warn({ error: getErrorMessage(error) }, "cannot read the ledger, retrying");
      await pause(computeBackoffMs(RETRY, failures), signal);
      continue;
    }
    if (stranded) throw new Error(stranded);
    return;
  }
}

/** Resolves with nothing if the shim may not serve the tenant. It writes there only once the tenant is its own. */
async function openSession(
  shim: Shim,
  term: Term,
  ownership: Ownership,
  definitions: CustomResourceDefinition[],
): Promise<Session | undefined> {
  const { service, settings, caches } = shim;
  const { host } = term;
  const refuse = async (refusal: OwnershipConflict): Promise<undefined> => {
    shim.blockage.set(refusal);
    await reportAllFailed(host, settings, refusal.message);
  };
  await caches.claims.waitForSync(term.signal);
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
    const resting = new OfferingBackoffs();
    const backoffs = new BackoffStore(host, settings, resting, service.log);
    await backoffs.load();
    session = { connection, mark, resting, backoffs };
    return session;
  } finally {
    if (!session) tenant.close();
  }
}
