import { Controller, hasFinalizer, type Fairness, type ReconcileResult, waitForObject } from "@nodeyard/kube";
import {
  findCondition,
  isConditionTrue,
  isDeleting,
  type MachineClaim,
  MachineClaims,
  type NodeProvider,
  parseKey,
  toKey,
} from "@nodeyard/types";
import { type Context, findBackEnd, type NamedBackEnd } from "../context.ts";
import { recordMissedChanges } from "../usage/life-cycle.ts";
import { admit } from "./admit.ts";
import { adopt } from "./adopt.ts";
import { canAdopt } from "./adoption-rules.ts";
import { build } from "./build.ts";
import { destroy } from "./destroy.ts";
import { getFinalizerName, isMachineFinalizer } from "./finalizer.ts";
import { observe } from "./observe.ts";
import { addMissingPrice } from "./price.ts";
import { findOwner, isMissingEntry, restoreEntry } from "./rebuild-ledger.ts";
import { updateStatus } from "./status.ts";

const RESTORE_POLL_MS = 5000;
const CACHE_WAIT_MS = 1000;
const WORKERS_PER_TENANT = 16;

/** Takes each claim through adopt, admit, build, observe and destroy. Each step is saved on the claim before the next starts. */
export function createClaimController(context: Context): Controller {
  const { claims, providers, ledgers, log, metrics } = context;
  const listUnbuiltClaims = ({ metadata }: NodeProvider): string[] =>
    claims
      .byIndex("provider", metadata.name)
      .flatMap((claim) => (isConditionTrue(claim, "Provisioned") ? [] : toKey(claim.metadata)));
  const listUnreservedClaims = (): string[] =>
    claims
      .list()
      .filter((claim) => !isDeleting(claim) && isMissingEntry(context, claim) && findOwner(context, claim))
      .map(({ metadata }) => toKey(metadata));
  const fairness: Fairness = {
    getGroup: (key) => `${parseKey(key).namespace}/${claims.get(key)?.spec.tenant}`,
    workersPerGroup: WORKERS_PER_TENANT,
  };
  const options = { name: "claims", log, metrics, workers: 2 * WORKERS_PER_TENANT, fairness };
  return new Controller({ ...options, reconcile: (key) => reconcile(context, key) })
    .watch(claims)
    .watch(providers, listUnbuiltClaims)
    .watch(ledgers, listUnreservedClaims);
}

async function reconcile(context: Context, key: string): Promise<ReconcileResult> {
  const cached = context.claims.get(key);
  if (!cached) return;
  const provider = context.providers.get(cached.spec.providerRef);
  const servedBy = provider?.status?.servedBy;
  if (servedBy !== undefined && servedBy !== context.install) return;

  const candidate = findOwner(context, cached) ?? (provider && servedBy ? findBackEnd(context, provider) : undefined);
  const adopted = candidate && canAdopt(cached) ? await adopt(context, cached, candidate) : cached;
  const claim = adopted && candidate ? await addMissingPrice(context, adopted, candidate) : adopted;
  return claim ? advance(context, claim, provider, candidate) : { afterMs: RESTORE_POLL_MS };
}

async function advance(
  context: Context,
  claim: MachineClaim,
  provider: NodeProvider | undefined,
  candidate: NamedBackEnd | undefined,
): Promise<ReconcileResult> {
  const owner = candidate && hasFinalizer(claim, getFinalizerName(candidate)) ? candidate : undefined;
  if (owner) await restoreEntry(context, claim, owner);
  if (owner) await recordMissedChanges(context, claim, owner.backEnd);
  if (isDeleting(claim)) return owner && destroy(context, claim, owner);
  if (claim.status?.phase === "Failed") return;
  if (isConditionTrue(claim, "Provisioned")) return owner && observe(context, claim, owner);
  if (provider) return provision(context, claim, provider);
  // Every kind of provider sees this claim, and one of the others may be adopting it.
  if (!candidate && claim.metadata.finalizers?.some(isMachineFinalizer)) return;

  const message = `NodeProvider ${claim.spec.providerRef} does not exist. Create it, or delete this claim.`;
  await updateStatus(context, claim, { phase: "Pending", reason: "ProviderNotFound", message });
  return undefined;
}

async function provision(context: Context, cached: MachineClaim, provider: NodeProvider): Promise<ReconcileResult> {
  const owner = findBackEnd(context, provider);
  if (!owner || provider.status?.servedBy !== context.install) return;
  // The cache may not show yet that this machine was built, or even destroyed. A claim without the finalizer needs no
  // live read, because the write that adds it would conflict.
  let claim = hasFinalizer(cached, getFinalizerName(owner))
    ? await context.host.get(MachineClaims, cached.metadata)
    : cached;
  if (!claim || claim.metadata.uid !== cached.metadata.uid) return;
  if (isDeleting(claim) || claim.status?.phase === "Failed" || isConditionTrue(claim, "Provisioned")) return;

  if (!isConditionTrue(claim, "Admitted")) claim = await admit(context, claim, provider, owner);
  const location = claim.status?.location;
  if (!location || !hasFinalizer(claim, getFinalizerName(owner))) return undefined;
  const result = await build(context, { claim, location }, provider, owner.backEnd);
  // These writes have queued the claim again, and a cache that is still behind would cost that live read.
  const findBuilt = (seen?: MachineClaim): true | undefined =>
    !seen || findCondition(seen, "Provisioned") ? true : undefined;
  await waitForObject(context.claims, toKey(claim.metadata), findBuilt, CACHE_WAIT_MS);
  return result;
}
