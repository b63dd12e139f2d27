// A claim's price is decided once. It then stays, whatever happens to its type.
import { hasFinalizer, saveStatus } from "@nodeyard/kube";
import {
  computeDefaultCost,
  hasOwnRecord,
  isConditionTrue,
  listDeclaredTypes,
  type MachineClaim,
  MachineClaims,
  type NodeProvider,
  readRecord,
} from "@nodeyard/types";
import type { Context, NamedBackEnd } from "../context.ts";
import { getFinalizerName } from "./finalizer.ts";
import { saveRecord } from "./record.ts";

/** What an hour of a type costs by the provider's present spec. Undefined if that cannot be told. Never rejects. */
export async function findPrice(
  provider: NodeProvider,
  typeName: string,
  owner: NamedBackEnd,
): Promise<number | undefined> {
  const { metadata, status } = provider;
  const isWanted = ({ name }: { name: string }): boolean => name === typeName;
  const written = listDeclaredTypes(provider, owner.kind).find(isWanted)?.cost;
  if (written !== undefined) return written;

  // The published types lag behind an edit, and stay as they were while the back end fails.
  const isCurrent = status?.phase === "Available" && status.observedGeneration === metadata.generation;
  const types = isCurrent ? status.nodeTypes : await owner.backEnd.offers(provider, []).catch(() => undefined);
  const type = types?.find(isWanted);
  // A type whose template cannot be read has no resources, which does not make it free.
  if (!type || Object.keys(type.resources).length === 0) return undefined;
  return type.cost ?? computeDefaultCost(type.resources);
}

/** A restore may have dropped the status, and release 0.1 recorded no price. */
export async function findClaimPrice(
  { providers }: Context,
  claim: MachineClaim,
  owner: NamedBackEnd,
): Promise<number | undefined> {
  const provider = providers.get(claim.spec.providerRef);
  return claim.status?.cost ?? readRecord(claim)?.cost ?? (provider && findPrice(provider, claim.spec.typeRef, owner));
}

/** For a claim that was admitted without one. A failure holds nothing up, and the next reconcile tries again. */
export async function addMissingPrice(
  context: Context,
  claim: MachineClaim,
  owner: NamedBackEnd,
): Promise<MachineClaim> {
  const finalizer = getFinalizerName(owner);
  if (claim.status?.cost !== undefined || !isConditionTrue(claim, "Admitted") || !hasFinalizer(claim, finalizer))
    return claim;
  const cost = await findClaimPrice(context, claim, owner);
  if (cost === undefined) return claim;

  const record = hasOwnRecord(claim) ? readRecord(claim) : undefined;
  const recorded = record
    ? await saveRecord(context.host, claim, finalizer, { ...record, cost }).catch(() => claim)
    : claim;
  return saveStatus(context.host, MachineClaims, recorded, { cost }).catch(() => recorded);
}
