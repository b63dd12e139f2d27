// Which shim a tenant belongs to. The tenant's administrator can write the mark, so it can only ever stop a shim, or
// let in one that was given this tenant's kubeconfig.
import { getAnnotation } from "@nodeyard/auto-nodes/pools";
import { formatShortList } from "@nodeyard/service";
import {
  ClaimAnnotation,
  formatProviderId,
  GROUP,
  isDeleting,
  isRefused,
  type MachineClaim,
  NodeyardLabel,
  parseProviderId,
} from "@nodeyard/types";

/** The mark is on a CRD, which the shim may write already, and which is there before any pool. */
export const OWNER_ANNOTATION = `${GROUP}/owner`;
export const MARKED_CRD = `machineclasses.${GROUP}`;

export interface ShimId {
  namespace: string;
  tenant: string;
  /** The UID that the host's kube-system namespace had when the shim first ran. */
  host: string;
}

export interface OwnershipState {
  self: ShimId;
  /** The tenant's ID. */
  cluster: string;
  mark?: string;
  /** A mark that was on this cluster earlier, and may have gone only with its CRD. */
  earlierMark?: string;
  /** Of the tenant's NodeClaims and Karpenter's Nodes. */
  providerIds: string[];
  hasPools: boolean;
  claims: MachineClaim[];
  /** The cluster that this shim served last. */
  servedCluster?: string;
  /** Earlier values of tenant.name in this Helm release, whose ledgers are empty. */
  formerNames: string[];
}

export interface OwnershipConflict {
  reason: "OtherOwner" | "OtherCluster" | "TenantRenamed";
  message: string;
}

export function formatMark({ namespace, tenant, host }: ShimId): string {
  return `${namespace}/${tenant}@${host}`;
}

function parseMark(mark: string): ShimId | undefined {
  const [, namespace, tenant, host] = /^([a-z0-9-]{1,63})\/([a-z0-9-]{1,63})@([0-9a-f-]{1,36})$/.exec(mark) ?? [];
  return namespace && tenant && host ? { namespace, tenant, host } : undefined;
}

/** Undefined if the shim may mark the tenant as its own, and serve it. */
export function findOwnershipConflict(state: OwnershipState): OwnershipConflict | undefined {
  const { self, cluster } = state;
  const providerIds = new Set(state.providerIds);
  const claims = state.claims.filter((claim) => getAnnotation(claim, "cluster") && !isRefused(claim));
  const hasMachinesHere = claims.some(
    (claim) => getAnnotation(claim, "cluster") === cluster || providerIds.has(formatProviderId(claim.metadata)),
  );
  const owner = findOtherOwner(state, hasMachinesHere);
  if (owner) {
    const message = `The cluster in this shim's kubeconfig belongs to ${owner}, so nothing in it is changed. Fix the kubeconfig. To take the cluster over, delete that shim's machines and uninstall it, then run in the tenant: kubectl annotate --overwrite crd ${MARKED_CRD} ${OWNER_ANNOTATION}=${formatMark(self)}`;
    return { reason: "OtherOwner", message };
  }
  const elsewhere = hasMachinesHere ? [] : claims.filter((claim) => !isDeleting(claim));
  if (!elsewhere[0]) return undefined;
  const names = formatShortList(elsewhere.map(({ metadata }) => metadata.name));
  const commands = formatClaimRemoval(elsewhere[0].metadata.namespace ?? "", self.tenant);
  const message = `This shim's machines (${names}) belong to another cluster than the one in its kubeconfig, so nothing is changed. Fix the kubeconfig. If their cluster is gone or was made again, run on the host: ${commands.join(" && ")}`;
  return { reason: "OtherCluster", message };
}

/** The commands that delete the machines of a cluster that is gone. */
export function formatClaimRemoval(claimNamespace: string, tenant: string): string[] {
  const claims = `machineclaims --namespace ${claimNamespace} --selector ${NodeyardLabel.tenant}=${tenant}`;
  return [`kubectl annotate ${claims} ${ClaimAnnotation.skipDrain}=true`, `kubectl delete ${claims}`];
}

function findOtherOwner(state: OwnershipState, hasMachinesHere: boolean): string | undefined {
  const { self, formerNames } = state;
  const mark = state.mark ?? (hasMachinesHere ? undefined : state.earlierMark);
  if (mark === undefined) {
    return hasMachinesHere || state.servedCluster === state.cluster ? undefined : describeUnmarkedOwner(state);
  }
  const owner = parseMark(mark);
  // The text is the tenant's, and is not repeated.
  if (!owner) return `an unknown shim (its ${OWNER_ANNOTATION} annotation is not valid)`;
  if (owner.namespace === self.namespace) {
    // An empty ledger alone does not show that the former name has no machines: it may have been deleted.
    const isRenamed = formerNames.includes(owner.tenant) && !state.providerIds.some(parseProviderId);
    if (owner.host === self.host && (owner.tenant === self.tenant || isRenamed)) return undefined;
    // The host was restored with the claims, and without the ConfigMap that has its ID.
    if (owner.tenant === self.tenant && hasMachinesHere) return undefined;
  }
  const host = owner.host === self.host ? "this host" : `another host (ID ${owner.host})`;
  return `the shim with tenant.name ${owner.tenant} in the namespace ${owner.namespace} of ${host}`;
}

/** Release 0.1 left no mark. */
function describeUnmarkedOwner({ providerIds, hasPools }: OwnershipState): string | undefined {
  const [claim] = providerIds.flatMap((id) => parseProviderId(id) ?? []);
  if (claim) return `the shim whose claims are in the namespace ${claim.namespace.slice(0, 63)}`;
  return hasPools ? "the shim that wrote its pools" : undefined;
}
