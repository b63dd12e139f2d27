import { type Client, fetchClusterId, hasCode } from "@nodeyard/kube";
import { type Clusters, formatShortList } from "@nodeyard/service";
import {
  CustomResourceDefinitions,
  getKeepDeadline,
  getNodeyardId,
  GROUP,
  isRefused,
  MachineClaims,
  type NodeClaim,
  NodeClaims,
  NodeyardLabel,
} from "@nodeyard/types";
import { findClaimNamespaceMismatch } from "./ledger/reservation.ts";
import { getNodeClaimKey } from "./machines/claim.ts";
import type { Settings } from "./settings.ts";
import { formatClaimRemoval, formatMark, MARKED_CRD } from "./tenant/owner.ts";
import { readMark } from "./tenant/ownership.ts";
import { findRenamed, identifyShim, readRecords } from "./tenant/records.ts";

/** Without the shim, nothing would ever delete these machines. */
export async function findUninstallBlocker(
  { host, tenant: tenantClient }: Clusters,
  settings: Settings,
): Promise<string | undefined> {
  const mismatch = await findClaimNamespaceMismatch(host, settings);
  if (mismatch) return mismatch;
  const { tenant, claimNamespace } = settings;
  const records = await readRecords(host, settings);
  // A tenant that is gone blocks nothing.
  const found = await inspectTenant(tenantClient).catch(() => undefined);
  const renamed = findRenamed(records, tenant, found);
  if (renamed) return renamed.message;
  const labelSelector = `${NodeyardLabel.tenant}=${tenant}`;
  const claims = await host.list(MachineClaims, { namespace: claimNamespace, labelSelector });
  // Its provider destroys a kept machine on time, with no shim.
  const names = claims.flatMap((claim) => (isRefused(claim) || getKeepDeadline(claim) ? [] : claim.metadata.name));
  if (names.length === 0) {
    const nodeClaims = found?.nodeClaims.filter(({ spec }) => spec.nodeClassRef.group === GROUP) ?? [];
    // Nor does one that another shim serves.
    const hasOwnNodeClaims =
      found?.mark === undefined
        ? nodeClaims.some((nodeClaim) => getNodeClaimKey(nodeClaim, settings))
        : nodeClaims.length > 0 && found.mark === formatMark(await identifyShim(host, settings, records));
    return hasOwnNodeClaims
      ? `Karpenter has yet to remove its NodeClaims from the tenant ${tenant}. Try again in a minute.`
      : undefined;
  }
  return `The tenant ${tenant} still has machines: ${formatShortList(names)}.
Upgrade with privateNodes.autoNodes set to [], which drains them, and wait until they are gone.
If the tenant itself is gone, no node can be drained. Run:
  ${formatClaimRemoval(claimNamespace, tenant).join("\n  ")}`;
}

async function inspectTenant(
  tenant: Client,
): Promise<{ cluster: string; mark?: string; nodeClaims: NodeClaim[]; providerIds: string[] }> {
  const call = { timeoutMs: 10_000 };
  const [cluster, crd, nodeClaims] = await Promise.all([
    fetchClusterId(tenant, call),
    tenant.get(CustomResourceDefinitions, { name: MARKED_CRD }, call),
    tenant.list(NodeClaims, call).catch((error: unknown) => (hasCode(error, 404) ? [] : Promise.reject(error))),
  ]);
  const providerIds = nodeClaims.flatMap((nodeClaim) => getNodeyardId(nodeClaim) ?? []);
  return { cluster, mark: readMark(crd), nodeClaims, providerIds };
}
