// Reads and annotates the MachineClaim that the shim creates for each of Karpenter's NodeClaims.
import { type AnnotationKey, getAnnotation, getNodeLabels, sanitizeReason } from "@nodeyard/auto-nodes/pools";
import type { Client } from "@nodeyard/kube";
import {
  ClaimAnnotation,
  findCondition,
  getNativeClaimName,
  getNodeyardId,
  isRefused,
  type MachineClaim,
  MachineClaims,
  type Node,
  type NodeClaim,
  NodeLabel,
  parseProviderId,
} from "@nodeyard/types";
import type { Offering } from "../instance-types/backoff.ts";
import type { Settings } from "../settings.ts";

export function getOffering(claim: MachineClaim): Offering {
  return { provider: claim.spec.providerRef, type: claim.spec.typeRef, zone: getNodeLabels(claim)[NodeLabel.zone] };
}

/** The provider's one-word reason. Its message may name hosts, so that stays on the claim. */
export function getFailureReason(claim: MachineClaim): string {
  return sanitizeReason(isRefused(claim) ? findCondition(claim, "Admitted")?.reason : claim.status?.reason, "Failed");
}

/** By name alone: `getMachinePhase` tells whether it is still this claim's. */
export function getNodeClaim(
  nodeClaims: { get(name: string): NodeClaim | undefined },
  claim: MachineClaim,
): NodeClaim | undefined {
  return nodeClaims.get(getAnnotation(claim, "nodeClaim") ?? "");
}

/** The tenant can write any provider ID. One outside its own namespace is not its machine. */
export function parseClaimName(
  providerId: string | undefined,
  { claimNamespace }: Pick<Settings, "claimNamespace">,
): string | undefined {
  const ref = parseProviderId(providerId ?? "");
  return ref?.namespace === claimNamespace ? ref.name : undefined;
}

/** The name of the claim that a NodeClaim says it has. */
export function getNodeClaimKey(nodeClaim: NodeClaim, settings: Pick<Settings, "claimNamespace">): string | undefined {
  return parseClaimName(getNodeyardId(nodeClaim), settings);
}

/** The name of the claim that a Node may belong to. */
export function getNodeKey(node: Node, settings: Pick<Settings, "claimNamespace">): string | undefined {
  const id = node.spec?.providerID ?? "";
  return parseProviderId(id) ? parseClaimName(id, settings) : getNativeClaimName(node);
}

/** Writes only the annotations that differ. */
export async function annotateClaim(
  host: Client,
  claim: MachineClaim,
  wanted: Partial<Record<AnnotationKey, string>>,
): Promise<void> {
  const changed = (Object.entries(wanted) as [AnnotationKey, string | undefined][])
    .filter(([key, value]) => value !== undefined && getAnnotation(claim, key) !== value)
    .map(([key, value]) => [ClaimAnnotation[key], value]);
  if (changed.length === 0) return;
  const annotations = Object.fromEntries(changed) as Record<string, string>;
  await host.patch(MachineClaims, claim.metadata, { metadata: { uid: claim.metadata.uid, annotations } });
}
