// The labels and annotations that tie objects in a cluster to their claim, for back ends whose machines are such objects.
import {
  GROUP,
  type KubeObject,
  type Labels,
  type MachineClaim,
  type NodeProvider,
  NodeyardLabel,
  parseKey,
  toKey,
} from "@nodeyard/types";
import type { Known, Machine } from "./back-end.ts";

export const CLAIM_NAMESPACE_LABEL = `${GROUP}/claim-namespace`;

export function getOwnerLabels({ claim: { metadata } }: Machine): Labels {
  const { namespace = "", name, uid = "" } = metadata;
  return { [NodeyardLabel.claimUid]: uid, [NodeyardLabel.claim]: name, [CLAIM_NAMESPACE_LABEL]: namespace };
}

export function getClaimKey({ metadata: { labels = {} } }: KubeObject): string | undefined {
  const name = labels[NodeyardLabel.claim];
  return name && toKey({ namespace: labels[CLAIM_NAMESPACE_LABEL], name });
}

/** A name is not enough: someone else may have used it. Nor is a UID, which a restored claim supplies itself. */
export function isOwned(object: KubeObject, { claim }: Machine): boolean {
  const { labels = {} } = object.metadata;
  return labels[NodeyardLabel.claimUid] === claim.metadata.uid && getClaimKey(object) === toKey(claim.metadata);
}

/** The name is not enough: two host clusters may share a namespace of machines, and give their providers the same name. */
const PROVIDER_UID = `${GROUP}/provider-uid`;
const PROVIDER = `${GROUP}/provider`;
const NODE_TYPE = `${GROUP}/node-type`;

export function buildOriginAnnotations({ metadata }: NodeProvider, { claim }: Machine): Labels {
  return { [PROVIDER_UID]: metadata.uid ?? "", [PROVIDER]: metadata.name, [NODE_TYPE]: claim.spec.typeRef };
}

/**
 * The provider's machines that are not known. A restored NodeProvider has a new UID, and its known machines carry its earlier
 * ones.
 */
export function selectUnknown(objects: KubeObject[], { metadata }: NodeProvider, known: Known): KubeObject[] {
  const isKnown = (object: KubeObject): boolean =>
    known.hasMachine(object.metadata.labels?.[NodeyardLabel.claimUid] ?? "");
  const isClaimed = (object: KubeObject): boolean => known.hasClaim(getClaimKey(object) ?? "");
  const getProviderUid = (object: KubeObject): string | undefined => object.metadata.annotations?.[PROVIDER_UID];
  const candidates = objects.filter(
    (object) => (object.metadata.annotations?.[PROVIDER] ?? metadata.name) === metadata.name,
  );
  // A clone of a machine has its labels, but not its name.
  const unknown = candidates.filter(
    (object) => !isKnown(object) && object.metadata.labels?.[NodeyardLabel.claim] === object.metadata.name,
  );
  if (unknown.length === 0) return [];
  const uids = new Set([
    metadata.uid,
    ...candidates.filter((object) => isKnown(object) || isClaimed(object)).map(getProviderUid),
  ]);
  uids.delete(undefined);
  return unknown.filter((object) => isClaimed(object) || uids.has(getProviderUid(object)));
}

/** The claim of a machine that was found by its marks. */
export function readClaim(object: KubeObject, provider: NodeProvider): MachineClaim {
  const { name, labels = {}, annotations = {} } = object.metadata;
  return {
    metadata: { ...parseKey(getClaimKey(object) ?? ""), uid: labels[NodeyardLabel.claimUid] },
    spec: {
      providerRef: provider.metadata.name,
      typeRef: annotations[NODE_TYPE] ?? "",
      tenant: labels[NodeyardLabel.tenant] ?? "",
      pool: labels[NodeyardLabel.pool] ?? "",
      joinSecretRef: { name },
    },
  };
}
