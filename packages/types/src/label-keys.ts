export const GROUP = "nodeyard.dev";
export const API_VERSION = `${GROUP}/v1alpha1`;

export const NodeyardLabel = {
  /** The tenant that an object was made for. */
  tenant: `${GROUP}/tenant`,
  pool: `${GROUP}/pool`,
  /** The name of the MachineClaim that an object belongs to. */
  claim: `${GROUP}/claim`,
  /** The UID of that MachineClaim: proof of ownership where an owner reference cannot reach. */
  claimUid: `${GROUP}/claim-uid`,
} as const;

/** The API server puts it on every namespace, and nobody can change it. */
export const NAMESPACE_NAME_LABEL = "kubernetes.io/metadata.name";

export const NodeLabel = {
  arch: "kubernetes.io/arch",
  hostname: "kubernetes.io/hostname",
  instanceType: "node.kubernetes.io/instance-type",
  os: "kubernetes.io/os",
  region: "topology.kubernetes.io/region",
  zone: "topology.kubernetes.io/zone",
} as const;

export const VClusterLabel = {
  /** On a host pod: the vCluster that wrote it. */
  managedBy: "vcluster.loft.sh/managed-by",
  /** On a tenant Node: any value makes vCluster leave the Node alone. */
  controlledBy: "vcluster.loft.sh/controlled-by",
  fakeNode: "vcluster.loft.sh/fake-node",
  /** On a private node: its NodeProvider. The add-ons of vCluster's cloud modules select nodes by it. */
  nodeProvider: "vcluster.loft.sh/node-provider",
} as const;

/**
 * vCluster and k3k copy a tenant's objects to the host with their labels. So a selector that finds nodeyard's own objects
 * across namespaces must leave those out, or a tenant could forge them.
 */
export function excludeTenantCopies(labelSelector: string): string {
  return `${labelSelector},!${VClusterLabel.managedBy},!k3k.io/clusterName`;
}

export const VClusterAnnotation = {
  objectName: "vcluster.loft.sh/object-name",
  objectNamespace: "vcluster.loft.sh/object-namespace",
  objectUid: "vcluster.loft.sh/object-uid",
  ownerSetKind: "vcluster.loft.sh/owner-set-kind",
} as const;
