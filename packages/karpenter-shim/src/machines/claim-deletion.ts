// Deletes a MachineClaim. Its provider then keeps the machine until the drain's timeout, or until skipDrain is set.
import type { AnnotationKey } from "@nodeyard/auto-nodes/pools";
import type { Pool } from "@nodeyard/config/karpenter-shim";
import type { Client } from "@nodeyard/kube";
import {
  ClaimAnnotation,
  DRAINED_TIMEOUT,
  isDeleting,
  isMarkedToKeep,
  type MachineClaim,
  MachineClaims,
  parseDuration,
} from "@nodeyard/types";
import { annotateClaim } from "./claim.ts";

/** After a pool's grace period, Karpenter still has to remove the pods that are left. */
const GRACE_MARGIN_MS = 60_000;

export function formatSeconds(milliseconds: number): string {
  return `${Math.ceil(milliseconds / 1000)}s`;
}

/** A pool's longer grace period raises the timeout. */
export function computeDrainTimeout(timeoutMs: number, pool?: Pick<Pool, "terminationGracePeriod">): string {
  const grace = pool?.terminationGracePeriod ?? "Never";
  return formatSeconds(Math.max(timeoutMs, grace === "Never" ? 0 : parseDuration(grace) + GRACE_MARGIN_MS));
}

/** Starts the drain's deadline. A claim that is already deleted keeps the one that it has. */
export async function deleteAfterDrain(host: Client, claim: MachineClaim, drainTimeout: string): Promise<void> {
  if (isDeleting(claim)) return;
  await annotateClaim(host, claim, { drainTimeout });
  await host.delete(MachineClaims, claim.metadata);
}

/** For a machine that has nothing left to drain. Its provider destroys it now, unless its pool keeps it. */
export async function deleteDrained(host: Client, claim: MachineClaim): Promise<void> {
  await annotateClaim(host, claim, isMarkedToKeep(claim) ? { drainTimeout: DRAINED_TIMEOUT } : { skipDrain: "true" });
  if (!isDeleting(claim)) await host.delete(MachineClaims, claim.metadata);
}

export async function removeAnnotations(host: Client, claim: MachineClaim, keys: AnnotationKey[]): Promise<void> {
  const annotations = Object.fromEntries(keys.map((key) => [ClaimAnnotation[key], null]));
  await host.patch(MachineClaims, claim.metadata, { metadata: { uid: claim.metadata.uid, annotations } });
}
