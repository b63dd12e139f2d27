import { type Clusters, firstFew } from "@nodeyard/service";
import { GROUP, isRefused, MachineClaims, NodeClaims, NodeyardLabel } from "@nodeyard/types";
import { strandedMachines } from "./machines/reservation.ts";
import type { Settings } from "./settings.ts";

/** Without the shim, nothing would ever give these machines back. */
export async function machinesInUse(
  { host, tenant: cluster }: Clusters,
  settings: Settings,
): Promise<string | undefined> {
  const stranded = await strandedMachines(host, settings);
  if (stranded) return stranded;
  const { tenant, claimNamespace } = settings;
  const labelSelector = `${NodeyardLabel.tenant}=${tenant}`;
  const claims = await host.list(MachineClaims, { namespace: claimNamespace, labelSelector });
  const names = claims.flatMap((claim) => (isRefused(claim) ? [] : claim.metadata.name));
  if (names.length === 0) {
    // A tenant that is gone holds nothing up.
    const left = await cluster.list(NodeClaims, { timeoutMs: 10_000 }).catch(() => []);
    const isClearing = left.some(({ spec }) => spec.nodeClassRef.group === GROUP);
    return isClearing
      ? `Karpenter has yet to remove its NodeClaims from the tenant ${tenant}. Try again in a minute.`
      : undefined;
  }
  return `The tenant ${tenant} still has machines: ${firstFew(names)}.
Upgrade with privateNodes.autoNodes set to [], which drains them, and wait until they are gone.
If the tenant itself is gone, run: kubectl delete machineclaims --namespace ${claimNamespace} --selector ${labelSelector}`;
}
