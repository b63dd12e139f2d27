// Which Cluster, and which of its failure domains, a claim's Machine goes into.
import { CLAIM_NAMESPACE_LABEL, PermanentFailure } from "@nodeyard/provider";
import {
  type CapiCluster,
  findCondition,
  isConditionTrue,
  isDeleting,
  type Labels,
  type MachineClaim,
  NodeLabel,
  type NodeProvider,
  NodeyardLabel,
  toKey,
} from "@nodeyard/types";

/** Its controllers talk to one workload cluster, and some copy credentials there. */
function hasWorkloadCluster(cluster: CapiCluster): boolean {
  const { controlPlaneRef, topology } = cluster.spec ?? {};
  const isConnected = ["ControlPlaneInitialized", "RemoteConnectionProbe"].some((type) =>
    isConditionTrue(cluster, type),
  );
  return isConnected || controlPlaneRef !== undefined || topology !== undefined;
}

function isReserved({ metadata: { labels = {} } }: CapiCluster): boolean {
  return CLAIM_NAMESPACE_LABEL in labels;
}

/** A tenant's name is unique only within its claim namespace. */
function isReservedFor({ metadata: { labels = {} } }: CapiCluster, { metadata, spec }: MachineClaim): boolean {
  const tenant = labels[NodeyardLabel.tenant] ?? spec.tenant;
  return labels[CLAIM_NAMESPACE_LABEL] === metadata.namespace && tenant === spec.tenant;
}

function isShared(cluster: CapiCluster): boolean {
  return (
    !isReserved(cluster) && !(NodeyardLabel.tenant in (cluster.metadata.labels ?? {})) && !hasWorkloadCluster(cluster)
  );
}

/** The tenant's own Cluster, or else the one that tenants share. */
export function selectCluster(clusters: CapiCluster[], namespace: string, claim: MachineClaim): CapiCluster {
  const own = clusters.filter((cluster) => isReservedFor(cluster, claim));
  const candidates = own.length > 0 ? own : clusters.filter(isShared);
  const [cluster] = candidates;
  if (!cluster) throw buildNotFound(clusters, namespace, claim.metadata.namespace);
  const problem = findAmbiguity(candidates) ?? findProblem(cluster);
  if (problem) throw problem;
  return cluster;
}

/** A Cluster that some tenant can use. Throws if there is none. */
export function selectAnyCluster(clusters: CapiCluster[], namespace: string): CapiCluster {
  const shared = clusters.filter(isShared);
  const ambiguity = findAmbiguity(shared);
  const candidates = [...(ambiguity ? [] : shared), ...clusters.filter(isReserved)];
  const usable = candidates.find((cluster) => !findProblem(cluster));
  if (usable) return usable;
  throw ambiguity ?? (candidates[0] && findProblem(candidates[0])) ?? buildNotFound(clusters, namespace);
}

/** It names no other Cluster: the message is in the claim's namespace. */
function buildNotFound(
  clusters: CapiCluster[],
  namespace: string,
  claimNamespace = "CLAIM_NAMESPACE",
): PermanentFailure {
  const create = "Create one with an infrastructureRef and no control plane, which all tenants then share";
  const message =
    clusters.length === 0
      ? `The namespace ${namespace} has no Cluster. ${create}. See docs/cluster-api.md.`
      : `No Cluster in ${namespace} is open to this use. ${create}, or label a tenant's own with ${CLAIM_NAMESPACE_LABEL}=${claimNamespace}. One with a control plane or a kubeconfig is never shared.`;
  return new PermanentFailure("ClusterNotFound", message);
}

function findAmbiguity(clusters: CapiCluster[]): PermanentFailure | undefined {
  if (clusters.length < 2) return undefined;
  const names = clusters.map(({ metadata }) => toKey(metadata)).join(", ");
  return new PermanentFailure(
    "ClusterAmbiguous",
    `A Machine could go into any of the Clusters ${names}. Keep one in that namespace, or label each for its tenant with ${CLAIM_NAMESPACE_LABEL} and ${NodeyardLabel.tenant}.`,
  );
}

/** Why a Machine in this Cluster would not be provisioned. */
export function findProblem(cluster: CapiCluster): PermanentFailure | undefined {
  const { metadata, spec, status } = cluster;
  const reject = (problem: string): PermanentFailure =>
    new PermanentFailure("ClusterNotReady", `The Cluster ${toKey(metadata)} ${problem}`);
  if (isDeleting(cluster)) return reject("is being deleted. Create another.");
  if (spec?.paused) return reject("is paused. Remove its spec.paused.");
  if (status?.initialization?.infrastructureProvisioned) return undefined;
  if (!status?.conditions) return reject("has no status. Check that Cluster API's core controller runs.");
  const { kind = "infrastructure", name = "" } = spec?.infrastructureRef ?? {};
  const { reason = "no reason yet" } = findCondition(cluster, "InfrastructureReady") ?? {};
  return reject(`waits for its ${kind} ${name} (${reason}). See the conditions of that object.`);
}

/** The node is labelled with its zone, so the machine must be there. A type's only zone may be fixed by its template instead. */
export function selectFailureDomain(
  cluster: CapiCluster,
  provider: NodeProvider,
  { spec }: MachineClaim,
): string | undefined {
  const getZone = (properties: Labels = {}): string | undefined => properties[NodeLabel.zone] ?? properties.zone;
  const type = provider.spec.clusterAPI?.nodeTypes.find(({ name }) => name === spec.typeRef);
  const declared = getZone(type?.properties) ?? getZone(provider.spec.properties);
  const zone = getZone(spec.properties) ?? declared;
  const domains = cluster.status?.failureDomains?.map(({ name }) => name) ?? [];
  if (zone !== undefined && domains.includes(zone)) return zone;
  if (zone === declared) return undefined;
  throw new PermanentFailure(
    "UnknownZone",
    `The zone ${zone} is no failure domain of the Cluster ${toKey(cluster.metadata)}, which has ${domains.join(", ") || "none"}. List only those as zones, or give each zone a node type.`,
  );
}
