import type { Client, KeyedLock, Ledger } from "@nodeyard/kube";
import { isDeleting, MachineClaims, toKey } from "@nodeyard/types";
import type { ClaimLister } from "../../informers.ts";
import type { Settings } from "../../settings.ts";
import type { Admission } from "./admission.ts";
import type { ClaimCreator } from "./claim-creator.ts";
import { computeClaimName, isLaunchFailure, type LaunchRequest, type LaunchResult } from "./request.ts";

interface Dependencies {
  host: Client;
  settings: Settings;
  claims: ClaimLister;
  ledger: Pick<Ledger, "isKnownAbsent">;
  locks: KeyedLock;
  creator: Pick<ClaimCreator, "create">;
  admission: Pick<Admission, "wait">;
}

/** Finds the claim that an earlier call created, or creates it, and then waits for its provider's answer. */
export function attemptLaunch(deps: Dependencies, request: LaunchRequest): Promise<LaunchResult> {
  const { host, settings, claims, ledger, locks, creator, admission } = deps;
  const ref = { namespace: settings.claimNamespace, name: computeClaimName(request) };
  return locks.hold(ref.name, async () => {
    // The entry is made before the claim, so without one the cache cannot be behind.
    const existing =
      claims.get(toKey(ref)) ?? (ledger.isKnownAbsent(ref.name) ? undefined : await host.get(MachineClaims, ref));
    const claim = existing ?? (await creator.create(request));
    if (isLaunchFailure(claim)) return claim;
    const result = isDeleting(claim)
      ? { cause: { reason: "Terminating" } }
      : await admission.wait(claim, request.nodeClaim);
    return isLaunchFailure(result)
      ? { ...result, isNameTaken: true, isFromEarlierCall: existing !== undefined }
      : result;
  });
}
