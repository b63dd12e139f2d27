import type { Pool } from "@nodeyard/config/karpenter-shim";
import {
  getAmount,
  isDeleting,
  isRefused,
  limitReached,
  type MachineClaim,
  MachineClaims,
  type NodeClaim,
  NodeClaims,
  type ResourceList,
  toKey,
} from "@nodeyard/types";
import { ProviderError } from "../../bridge/protocol.ts";
import type { Context } from "../../informers.ts";
import { type Candidate, listCandidates } from "../../instance-types/candidates.ts";
import { formatCauses, sanitizeReason } from "../../instance-types/capacity.ts";
import type { PoolInstanceTypes } from "../../instance-types/resolver.ts";
import { getLedgerNotReadyReason, ignoreLedgerError } from "../../ledger/ledger.ts";
import { computeClaimName, getFailureReason, getOffering, type LaunchRequest } from "../claim.ts";
import { deleteDependents } from "../dependents.ts";
import { admission } from "./admission.ts";
import { makeClaim, type Refusal, TOKEN_TAKEN } from "./claim-creator.ts";

/** While one of its claims has no answer, Karpenter does nothing for any pool. A slower provider is taken to agree. */
const ADMISSION_WAIT_MS = 3000;
const LAUNCH_DEADLINE_MS = 5000;

/** Claims the cheapest type that fits and is to be had. A repeated call returns the same machine. */
export async function launch(context: Context, nodeClaim: NodeClaim, stock: PoolInstanceTypes): Promise<MachineClaim> {
  const { claims, catalogue, joinCheck, locks, karpenter } = context;
  const { pool } = stock;
  const earlier = claims.byIndex("nodeClaimUid", nodeClaim.metadata.uid ?? "");
  const launched = earlier.find((claim) => !isRefused(claim) && !isDeleting(claim));
  if (launched) return launched;
  const target = joinCheck.result;
  // Karpenter keeps a claim that meets a plain error, and asks again.
  if (!target) throw new Error("the tenant has not been checked yet");
  if ("reason" in target) throw new ProviderError("NodeClassNotReady", target.message);

  const deadline = performance.now() + LAUNCH_DEADLINE_MS;
  const causes = new Map<string, string>();
  const tooLarge: ResourceList = {};
  let attempt = 0;
  let wasRefused = false;
  for (const candidate of listCandidates(nodeClaim, stock, catalogue.getLabelKeys())) {
    const { name, charge } = candidate.type;
    for (;;) {
      const known = knownCause(context, pool, candidate, tooLarge);
      if (known) causes.set(name, causes.get(name) ?? known);
      if (known || performance.now() > deadline) break;

      const request = { ...candidate, nodeClaim, pool, target, attempt };
      const result = await locks.hold(computeClaimName(request), () => tryOrder(context, request));
      if ("metadata" in result) return result;
      // Only a name that is taken is passed over, so that a repeated call comes to the same names in the same order.
      if (result.isNameTaken) attempt++;
      const obstacle = getLedgerNotReadyReason(context.ledger);
      if (obstacle?.reason === result.cause) throw new ProviderError("InsufficientCapacity", obstacle.message);
      if (result.limit) tooLarge[result.limit] = charge[result.limit] ?? 0;
      else wasRefused = true;
      // An earlier call's claim may be of another type, so this one has not had its turn.
      if (result.isEarlier) continue;
      causes.set(name, result.cause);
      break;
    }
  }
  // What was refused now rests, so Karpenter can go straight on to another pool.
  if (wasRefused) karpenter.wakeOnceGone(nodeClaim.metadata.name);
  const message = formatCauses(causes) || "none fits";
  throw new ProviderError("InsufficientCapacity", `pool ${pool.name} has no node type to launch (${message})`);
}

/** Why it is not worth asking for. `tooLarge` holds the amounts that the pool's limits have refused in this launch. */
function knownCause(
  { resting }: Context,
  pool: Pool,
  { type, zone }: Candidate,
  tooLarge: ResourceList,
): string | undefined {
  if (type.available === 0) return sanitizeReason(type.reason, "NoCapacity");
  const limit = Object.keys(tooLarge).find((name) => getAmount(type.charge, name) >= getAmount(tooLarge, name));
  return limit ? limitReached(limit) : resting.getReason({ provider: pool.provider, type: type.name, zone });
}

interface FailedAttempt extends Refusal {
  isNameTaken: boolean;
  /** The claim that has the name was made by an earlier call. */
  isEarlier?: boolean;
}

async function tryOrder(context: Context, request: LaunchRequest): Promise<MachineClaim | FailedAttempt> {
  const { host, claims, settings } = context;
  const ref = { namespace: settings.claimNamespace, name: computeClaimName(request) };
  const earlier = claims.get(toKey(ref)) ?? (await host.get(MachineClaims, ref));
  const made = earlier ?? (await makeClaim(context, request));
  if (!("metadata" in made)) return { ...made, isNameTaken: made.cause === TOKEN_TAKEN };
  const result = isDeleting(made) ? { cause: "Terminating" } : await awaitProvider(context, request, made);
  return "metadata" in result ? result : { ...result, isNameTaken: true, isEarlier: earlier !== undefined };
}

async function awaitProvider(
  context: Context,
  request: LaunchRequest,
  made: MachineClaim,
): Promise<MachineClaim | Refusal> {
  const { claims, resting, tenantEvents, instruments, log } = context;
  const claim = await admission(claims, made, ADMISSION_WAIT_MS);
  const { pool, typeRef: type } = claim.spec;
  const fields = { claim: claim.metadata.name, pool, type };
  instruments.machines.inc({ pool, outcome: isRefused(claim) ? "Refused" : "Claimed" });
  if (!isRefused(claim)) {
    log.info(fields, "machine claimed");
    return claim;
  }
  const cause = getFailureReason(claim);
  log.warn({ ...fields, reason: cause, detail: claim.status?.message }, "machine refused");
  resting.recordFailure(getOffering(claim), cause, claim.status?.inCatalogue);
  const message = `The provider refused a machine of type ${type} (${cause}).`;
  await Promise.all([
    tenantEvents.record(NodeClaims, request.nodeClaim, { type: "Warning", reason: "MachineRefused", message }),
    deleteDependents(context, claim.metadata).catch(ignoreLedgerError),
  ]);
  return { cause };
}
