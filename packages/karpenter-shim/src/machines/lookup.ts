// Finds the claim that Karpenter asks about. NotFound makes it skip a drain, so only a live read shows that there is none.
import { getAnnotation } from "@nodeyard/auto-nodes/pools";
import type { Client } from "@nodeyard/kube";
import {
  formatProviderId,
  getNativeId,
  getNodeyardId,
  type MachineClaim,
  MachineClaims,
  NodeyardLabel,
  parseProviderId,
} from "@nodeyard/types";
import type { MachineRef } from "../bridge/protocol.ts";
import type { ClaimLister, NodeClaimLister } from "../informers.ts";
import type { Settings } from "../settings.ts";
import { getNodeClaim, parseClaimName } from "./claim.ts";

interface Dependencies {
  host: Client;
  settings: Settings;
  claims: ClaimLister;
  nodeClaims: NodeClaimLister;
}

/** Never by a native ID: the NodeClaim of a machine that has gone must not delete the next one that has its ID. */
export function findClaimName({ providerID, annotations }: MachineRef, settings: Settings): string | undefined {
  return parseClaimName(getNodeyardId({ metadata: { annotations }, status: { providerID } }), settings);
}

export async function fetchClaim({ host, settings }: Dependencies, name?: string): Promise<MachineClaim | undefined> {
  const claim = name ? await host.get(MachineClaims, { namespace: settings.claimNamespace, name }) : undefined;
  return claim?.spec.tenant === settings.tenant ? claim : undefined;
}

export async function* fetchClaims({ host, settings }: Dependencies): AsyncGenerator<MachineClaim> {
  const scope = { namespace: settings.claimNamespace, labelSelector: `${NodeyardLabel.tenant}=${settings.tenant}` };
  for await (const { items } of host.listPages(MachineClaims, { ...scope, pageSize: 200 })) yield* items;
}

export async function fetchClaimOfNode(deps: Dependencies, providerId: string): Promise<MachineClaim | undefined> {
  const { settings, claims, nodeClaims } = deps;
  if (parseProviderId(providerId)) return fetchClaim(deps, parseClaimName(providerId, settings));
  const known = await fetchClaim(deps, claims.byIndex("providerId", providerId)[0]?.metadata.name);
  if (known) return known;
  for await (const claim of fetchClaims(deps))
    if (listProviderIds(claim, nodeClaims).includes(providerId)) return claim;
  return undefined;
}

/** Every ID under which Karpenter may know a machine. A restored claim lacks its native one until it is reported again. */
export function listProviderIds(claim: MachineClaim, nodeClaims: NodeClaimLister): string[] {
  const nodeClaim = claim.spec.nativeProviderID ? getNodeClaim(nodeClaims, claim) : undefined;
  const held =
    nodeClaim?.metadata.uid === getAnnotation(claim, "nodeClaimUid") ? nodeClaim?.status?.providerID : undefined;
  return [...new Set([formatProviderId(claim.metadata), getNativeId(claim), held].flatMap((id) => id ?? []))];
}
