import { getAnnotation } from "@nodeyard/auto-nodes/pools";
import { Informer } from "@nodeyard/kube";
import type { Service } from "@nodeyard/service";
import {
  CAPACITY_TYPE_LABEL,
  type ConfigMap,
  ConfigMaps,
  getNativeId,
  DO_NOT_DISRUPT,
  hasNativeProviderIds,
  INTERRUPTION_ANNOTATION,
  type KubeObject,
  type MachineClaim,
  MachineClaims,
  type MachineClass,
  MachineClasses,
  type Node,
  NODE_POOL_LABEL,
  type NodeClaim,
  NodeClaims,
  type NodePool,
  NodePools,
  type NodeProvider,
  NodeProviders,
  Nodes,
  type NodeStatus,
  NODEYARD_ID_ANNOTATION,
  NodeyardLabel,
  type ObjectMeta,
  type ObjectRef,
  RESERVATION_LABEL,
  VClusterLabel,
} from "@nodeyard/types";
import { getNodeClaimKey, getNodeKey } from "./machines/claim.ts";
import { CLOUD_LABEL_PAIRS } from "./machines/cloud-label-keys.ts";
import { isAwaitingKubelet } from "./machines/early-node.ts";
import type { Settings } from "./settings.ts";
import { REPAIR_ANNOTATIONS } from "./workarounds/repair-hold.ts";

export interface HostInformers {
  providers: Informer<NodeProvider>;
  claims: Informer<MachineClaim, "nodeClaimUid" | "pool" | "providerId">;
  ledgers: Informer<ConfigMap>;
  measurements: Informer<ConfigMap>;
}

export interface TenantInformers {
  nodeClaims: Informer<NodeClaim, "class" | "claim" | "providerId">;
  nodePools: Informer<NodePool>;
  classes: Informer<MachineClass>;
  nodes: Informer<Node, "claim" | "providerId">;
}

/** The read-only side of an informer. */
export type Lister<T extends KubeObject, Index extends string = never> = Pick<
  Informer<T, Index>,
  "get" | "list" | "byIndex"
>;
export type ClaimLister = Lister<MachineClaim, "nodeClaimUid" | "pool" | "providerId">;
export type NodeClaimLister = Lister<NodeClaim, "class" | "claim" | "providerId">;
export type NodePoolLister = Lister<NodePool>;
export type NodeLister = Lister<Node, "claim" | "providerId">;

export function createHostInformers(
  service: Service,
  { tenant, claimNamespace, ledger, measurements }: Settings,
): HostInformers {
  const watchConfigMap = ({ namespace, name }: ObjectRef): Informer<ConfigMap> =>
    service.cache(service.host, ConfigMaps, { namespace, fieldSelector: `metadata.name=${name}` });
  return {
    providers: service.cache(service.host, NodeProviders, {
      trim: ({ metadata, spec, status }) => ({
        metadata: trimMetadata(metadata),
        // Of ssh and bcm, only their presence matters here.
        spec: {
          providerID: hasNativeProviderIds({ metadata, spec }) ? "native" : undefined,
          allowedNamespaces: spec.allowedNamespaces,
          ssh: spec.ssh && { ...spec.ssh, nodeTypes: [] },
          bcm: spec.bcm && { ...spec.bcm, nodeTypes: [] },
        },
        status: { phase: status?.phase, heartbeatTime: status?.heartbeatTime, nodeTypes: status?.nodeTypes },
      }),
    }),
    claims: service.cache(service.host, MachineClaims, {
      namespace: claimNamespace,
      labelSelector: `${NodeyardLabel.tenant}=${tenant}`,
      indexes: {
        nodeClaimUid: (claim) => [getAnnotation(claim, "nodeClaimUid")],
        pool: ({ spec }) => [spec.pool],
        providerId: (claim) => [getNativeId(claim)],
      },
    }),
    ledgers: watchConfigMap(ledger),
    measurements: watchConfigMap(measurements),
  };
}

/** These are the leader's alone, because it installs the CRDs that they need. */
export function createTenantInformers(
  { tenant, log }: Pick<Service, "tenant" | "log">,
  settings: Settings,
): TenantInformers {
  return {
    nodeClaims: new Informer(tenant, NodeClaims, {
      log,
      // A claim's requirements name up to 600 types.
      trim: ({ metadata, spec, status: { providerID, conditions } = {} }) => ({
        metadata: { ...trimMetadata(metadata), creationTimestamp: metadata.creationTimestamp },
        spec: { nodeClassRef: spec.nodeClassRef, requirements: [] },
        status: {
          providerID,
          conditions: conditions?.map(({ type, status, reason, lastTransitionTime }) => ({
            type,
            status,
            reason,
            lastTransitionTime,
          })),
        },
      }),
      indexes: {
        class: ({ spec }) => [spec.nodeClassRef.name],
        claim: (nodeClaim) => [getNodeClaimKey(nodeClaim, settings)],
        providerId: ({ status }) => [status?.providerID],
      },
    }),
    nodePools: new Informer(tenant, NodePools, { log }),
    classes: new Informer(tenant, MachineClasses, { log }),
    nodes: new Informer(tenant, Nodes, {
      log,
      trim: ({ metadata, spec, status: { allocatable, addresses, nodeInfo, conditions } = {} }) => ({
        metadata: trimMetadata(metadata),
        spec: { providerID: spec?.providerID },
        status: {
          allocatable,
          addresses: addresses?.filter(({ type }) => type === "InternalIP"),
          nodeInfo: { kubeletVersion: nodeInfo?.kubeletVersion } as NodeStatus["nodeInfo"],
          conditions: conditions?.flatMap(({ type, status, lastTransitionTime }) =>
            type === "Ready" ? { type, status, lastTransitionTime } : [],
          ),
        },
      }),
      indexes: {
        claim: (node) => (isAwaitingKubelet(node) ? [] : [getNodeKey(node, settings)]),
        providerId: ({ spec }) => [spec?.providerID],
      },
    }),
  };
}

const KEPT_LABELS = [
  NODE_POOL_LABEL,
  CAPACITY_TYPE_LABEL,
  NodeyardLabel.claim,
  RESERVATION_LABEL,
  VClusterLabel.nodeProvider,
  ...CLOUD_LABEL_PAIRS.flat(),
];
const KEPT_ANNOTATIONS = [...REPAIR_ANNOTATIONS, DO_NOT_DISRUPT, NODEYARD_ID_ANNOTATION, INTERRUPTION_ANNOTATION];

function trimMetadata({ name, uid, resourceVersion, deletionTimestamp, labels, annotations }: ObjectMeta): ObjectMeta {
  const pick = (keys: string[], all: Record<string, string> = {}): Record<string, string> =>
    Object.fromEntries(Object.entries(all).filter(([key]) => keys.includes(key)));
  const kept = { labels: pick(KEPT_LABELS, labels), annotations: pick(KEPT_ANNOTATIONS, annotations) };
  return { name, uid, resourceVersion, deletionTimestamp, ...kept };
}
