// The shim's side of a deleted claim. Its provider keeps the machine until the drain's timeout, or until skipDrain is set.
import type { Pool } from "@nodeyard/config/karpenter-shim";
import { ClaimAnnotation, isDeleting, type MachineClaim, MachineClaims, parseDuration } from "@nodeyard/types";
import type { Context } from "../informers.ts";
import { getAnnotation } from "./claim.ts";

type Host = Pick<Context, "host">;
export type Annotations = Partial<Record<keyof typeof ClaimAnnotation, string>>;

/** After a pool's grace period, Karpenter still has to remove the pods that are left. */
const GRACE_MARGIN_MS = 60_000;

export function formatSeconds(milliseconds: number): string {
  return `${Math.ceil(milliseconds / 1000)}s`;
}

/** A pool that gives its pods longer is not cut short. */
export function computeDrainTimeout(timeoutMs: number, pool?: Pick<Pool, "terminationGracePeriod">): string {
  const grace = pool?.terminationGracePeriod ?? "Never";
  return formatSeconds(Math.max(timeoutMs, grace === "Never" ? 0 : parseDuration(grace) + GRACE_MARGIN_MS));
}

/** Writes those that differ. */
export async function annotateClaim({ host }: Host, claim: MachineClaim, wanted: Annotations): Promise<void> {
  const changed = (Object.entries(wanted) as [keyof Annotations, string | undefined][])
    .filter(([key, value]) => value !== undefined && getAnnotation(claim, key) !== value)
    .map(([key, value]) => [ClaimAnnotation[key], value]);
  if (changed.length === 0) return;
  const annotations = Object.fromEntries(changed) as Record<string, string>;
  await host.patch(MachineClaims, claim.metadata, { metadata: { uid: claim.metadata.uid, annotations } });
}

/** Starts the drain's deadline. A claim that is already deleted keeps the one that it has. */
export async function deleteAfterDrain(context: Host, claim: MachineClaim, drainTimeout: string): Promise<void> {
  if (isDeleting(claim)) return;
  await annotateClaim(context, claim, { drainTimeout });
  await context.host.delete(MachineClaims, claim.metadata);
}

/** For a machine that has nothing left to drain. */
export async function deleteDrained(context: Host, claim: MachineClaim): Promise<void> {
  await annotateClaim(context, claim, { skipDrain: "true" });
  if (!isDeleting(claim)) await context.host.delete(MachineClaims, claim.metadata);
}
