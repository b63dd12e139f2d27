import { type CloudConfig, parseCloudConfig, USER_DATA_PROPERTY } from "@nodeyard/config/karpenter-shim";
import { hasCode, isConflict, LedgerError } from "@nodeyard/kube";
import {
  buildOwnerReference,
  formatProviderId,
  getErrorMessage,
  type JoinData,
  limitReached,
  type MachineClaim,
  MachineClaims,
  NodeClaims,
  Secrets,
} from "@nodeyard/types";
import type { Context } from "../../informers.ts";
import { buildJoinData } from "../../join/join-data.ts";
import { issueToken } from "../../join/token.ts";
import { ignoreLedgerError } from "../../ledger/ledger.ts";
import { buildReservation } from "../../ledger/reservation.ts";
import { buildClaim, getOffering, type LaunchRequest } from "../claim.ts";
import { deleteDependents } from "../dependents.ts";

export interface Refusal {
  cause: string;
  /** Set if it was this limit of the pool that refused. */
  limit?: string;
}

export const TOKEN_TAKEN = "TokenTaken";

/** The token must not be what ends a slow machine's join. */
const TOKEN_MARGIN_MS = 5 * 60_000;

/** Makes, in this order, the reservation, the token, the join Secret and the claim. Each is found again after a crash. */
export async function makeClaim(context: Context, request: LaunchRequest): Promise<MachineClaim | Refusal> {
  const { ledger, locks, settings, resting, log } = context;
  const { pool, type } = request;
  const claim = buildClaim(request, settings);
  const { name } = claim.metadata;

  const refuse = async (cause: string, error: unknown, offering = getOffering(claim)): Promise<Refusal> => {
    log.warn({ claim: name, type: type.name, reason: cause, detail: getErrorMessage(error) }, "machine not claimed");
    resting.recordFailure(offering, cause);
    await deleteDependents(context, claim.metadata).catch(ignoreLedgerError);
    return { cause };
  };
  let userData: CloudConfig;
  try {
    userData = parseCloudConfig(type.choices.find(({ keys }) => keys.includes(USER_DATA_PROPERTY))?.values[0] ?? {});
  } catch (error) {
    return refuse("InvalidUserData", `the property ${USER_DATA_PROPERTY} ${getErrorMessage(error)}`);
  }

  try {
    const limit = await ledger.reserve(name, buildReservation(settings, pool.name, type.charge), pool.limits);
    if (limit) return { cause: limitReached(limit), limit };
    // Join data is large, so a burst makes only a few at a time.
    const made = await locks.hold(`lane/${name.at(-1)}`, () => write(context, request, claim, userData));
    return made ?? (await refuse(TOKEN_TAKEN, "the tenant has another token with this ID"));
  } catch (error) {
    // A definite no must not be passed on as an error, because Karpenter would hold up every pool while it retries.
    if (error instanceof LedgerError) return { cause: error.reason };
    if (!hasCode(error, 400, 403, 404, 413, 422)) throw error;
    const cause = /exceeded quota|unknown for quota/.test(error.message) ? "QuotaExceeded" : "WriteRefused";
    return refuse(cause, error, { provider: pool.provider });
  }
}

async function write(
  context: Context,
  request: LaunchRequest,
  claim: MachineClaim,
  userData: CloudConfig,
): Promise<MachineClaim | undefined> {
  const { host, tenant, settings, log } = context;
  const { name, namespace, labels } = claim.metadata;
  const lifetimeMs = request.pool.joinTimeout + TOKEN_MARGIN_MS;
  // The token and the Secret have owners, so that they go even if the ledger is lost while no shim runs.
  const owner = buildOwnerReference(NodeClaims, request.nodeClaim);
  const token = await issueToken(tenant, claim.metadata, { method: settings.join.method, lifetimeMs, owner });
  if (!token) return undefined;

  const join = {
    ...request.target,
    settings,
    pool: request.pool.name,
    token,
    instanceType: request.type,
    nodeName: name,
    providerId: formatProviderId(claim.metadata),
  };
  // The Secret comes first, because providers cannot watch for it.
  const secret = { metadata: { name, namespace, labels }, data: encode(buildJoinData(join, userData)) };
  await host
    .create(Secrets, secret)
    .catch((error: unknown) => (isConflict(error) ? host.update(Secrets, secret) : Promise.reject(error)));
  const made = await host.create(MachineClaims, claim);
  await host
    .patch(Secrets, made.metadata, { metadata: { ownerReferences: [buildOwnerReference(MachineClaims, made)] } })
    .catch((error: unknown) =>
      log.warn({ claim: name, error: getErrorMessage(error) }, "cannot set the join Secret's owner"),
    );
  return made;
}

function encode({ userdata, script }: JoinData): Record<string, string> {
  return { userdata: Buffer.from(userdata).toString("base64"), script: Buffer.from(script).toString("base64") };
}
