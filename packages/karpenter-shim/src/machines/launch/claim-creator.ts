import { type CloudConfig, parseCloudConfig, USER_DATA_PROPERTY } from "@nodeyard/config/karpenter-shim";
import {
  type Client,
  hasCode,
  isConflict,
  KeyedLock,
  type Ledger,
  LedgerError,
  type Log,
  METADATA_ONLY,
  NO_MANAGED_FIELDS,
} from "@nodeyard/kube";
import {
  buildOwnerReference,
  formatProviderId,
  getErrorMessage,
  hasNativeProviderIds,
  type JoinData,
  type MachineClaim,
  MachineClaims,
  NodeClaims,
  type NodeProvider,
  Secrets,
} from "@nodeyard/types";
import type { Lister } from "../../informers.ts";
import type { OfferingBackoffs } from "../../instance-types/backoff.ts";
import { buildJoinData } from "../../join/join-data.ts";
import { issueToken } from "../../join/token.ts";
import { ignoreLedgerError } from "../../ledger/ledger.ts";
import { buildReservation } from "../../ledger/reservation.ts";
import type { Settings } from "../../settings.ts";
import { getOffering } from "../claim.ts";
import { deleteDependents } from "../dependents.ts";
import { buildClaim, type LaunchFailure, type LaunchRequest, type LaunchResult } from "./request.ts";

/** The token must not be what ends a slow machine's join. */
const TOKEN_MARGIN_MS = 5 * 60_000;

interface Dependencies {
  host: Client;
  tenant: Client;
  settings: Settings;
  providers: Pick<Lister<NodeProvider>, "get">;
  ledger: Pick<Ledger, "reserve" | "release">;
  backoffs: OfferingBackoffs;
  log: Log;
}

/** Creates, in this order, the ledger entry, the token, the join Secret and the claim. Each is found again after a crash. */
export class ClaimCreator {
  /** Join data is large, so a burst writes 16 at a time: one for each last digit of a claim's name. */
  private readonly writeSlots = new KeyedLock();

  constructor(private readonly deps: Dependencies) {}

  async create(request: LaunchRequest): Promise<LaunchResult> {
    const { ledger, settings, providers } = this.deps;
    const { pool, type } = request;
    const claim = buildClaim(request, settings);
    const provider = providers.get(pool.provider);
    if (provider && hasNativeProviderIds(provider)) claim.spec.nativeProviderID = true;
    const { name } = claim.metadata;

    let userData: CloudConfig;
    try {
      userData = parseCloudConfig(type.choices.find(({ keys }) => keys.includes(USER_DATA_PROPERTY))?.values[0] ?? {});
    } catch (error) {
      return this.fail(claim, "InvalidUserData", `the property ${USER_DATA_PROPERTY} ${getErrorMessage(error)}`);
    }

    try {
      const limit = await ledger.reserve(name, buildReservation(settings, pool.name, type.charge), pool.limits);
      if (limit) return { cause: { limit } };
      // A burst's tokens do not wait for a slot, because the tenant signs those that arrive together in one write.
      const token = await this.issueToken(request, claim);
      if (token) return await this.writeSlots.hold(name.slice(-1), () => this.write(request, claim, userData, token));
      return {
        ...(await this.fail(claim, "TokenTaken", "the tenant has another token with this ID")),
        isNameTaken: true,
      };
    } catch (error) {
      // A definite refusal must not be passed on as an error, because Karpenter would block every pool while it retries.
      if (error instanceof LedgerError) return { cause: { reason: error.reason } };
      if (!hasCode(error, 400, 403, 404, 413, 422)) throw error;
      // The API server gives a quota's refusal no reason of its own.
      const reason = /exceeded quota|unknown for quota/.test(error.message) ? "QuotaExceeded" : "WriteRefused";
      return this.fail(claim, reason, getErrorMessage(error), { provider: pool.provider });
    }
  }

  /** Resolves with nothing if another token has this one's ID. */
  private issueToken({ pool, nodeClaim }: LaunchRequest, claim: MachineClaim): Promise<string | undefined> {
    const { tenant, settings } = this.deps;
    const lifetimeMs = pool.joinTimeout + TOKEN_MARGIN_MS;
    // The token and the Secret have owners, so that they go even if the ledger is lost while no shim runs.
    const owner = buildOwnerReference(NodeClaims, nodeClaim);
    return issueToken(tenant, claim.metadata, { method: settings.join.method, lifetimeMs, owner });
  }

  private async write(
    request: LaunchRequest,
    claim: MachineClaim,
    userData: CloudConfig,
    token: string,
  ): Promise<MachineClaim> {
    const { host, settings, log } = this.deps;
    const { name, namespace, labels } = claim.metadata;
    const join = {
      ...request.target,
      settings,
      pool: request.pool.name,
      token,
      instanceType: request.type,
      nodeName: name,
      providerId: claim.spec.nativeProviderID ? undefined : formatProviderId(claim.metadata),
    };
    // The Secret comes first, because providers cannot watch for it.
    const secret = { metadata: { name, namespace, labels }, data: encodeJoinData(buildJoinData(join, userData)) };
    await host
      .create(Secrets, secret, METADATA_ONLY)
      .catch((error: unknown) => (isConflict(error) ? host.update(Secrets, secret) : Promise.reject(error)));
    const created = await host.create(MachineClaims, claim);
    const ownerReferences = [buildOwnerReference(MachineClaims, created)];
    await host
      .patch(Secrets, created.metadata, { metadata: { ownerReferences, ...NO_MANAGED_FIELDS } }, METADATA_ONLY)
      .catch((error: unknown) =>
        log.warn({ claim: name, error: getErrorMessage(error) }, "cannot set the join Secret's owner"),
      );
    return created;
  }

  private async fail(
    claim: MachineClaim,
    reason: string,
    detail: string,
    offering = getOffering(claim),
  ): Promise<LaunchFailure> {
    const { backoffs, log } = this.deps;
    log.warn({ claim: claim.metadata.name, type: claim.spec.typeRef, reason, detail }, "machine not claimed");
    backoffs.recordFailure(offering, reason);
    await deleteDependents(this.deps, claim.metadata).catch(ignoreLedgerError);
    return { cause: { reason } };
  }
}

function encodeJoinData({ userdata, script }: JoinData): Record<string, string> {
  return { userdata: Buffer.from(userdata).toString("base64"), script: Buffer.from(script).toString("base64") };
}
