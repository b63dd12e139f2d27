import type { Pool } from "@nodeyard/config/karpenter-shim";
import { type EventRecorder, Informer, type KeyedLock, type Ledger, type Log } from "@nodeyard/kube";
import type { Clusters, Metrics, Service } from "@nodeyard/service";
import {
  CAPACITY_TYPE_LABEL,
  type ConfigMap,
  ConfigMaps,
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
  NodeyardLabel,
  type ObjectMeta,
  type ObjectRef,
  parseProviderId,
  RESERVATION_LABEL,
  toKey,
  VClusterLabel,
} from "@nodeyard/types";
import type { KarpenterHandle } from "./bridge/process.ts";
import type { Catalogue } from "./catalogue/catalogue.ts";
import type { Measurements } from "./catalogue/measurements.ts";
import type { RestingOfferings } from "./catalogue/resting.ts";
import { type Rooms, roomsIn, usageIn, withoutEvidence } from "./catalogue/room.ts";
import type { Instruments } from "./instruments.ts";
import type { JoinCheck } from "./join/join-check.ts";
import { annotationOf } from "./machines/claim.ts";
import { REPAIR_ANNOTATIONS } from "./machines/repair-hold.ts";
import type { Settings } from "./settings.ts";

export interface HostCaches {
  providers: Informer<NodeProvider>;
  claims: Informer<MachineClaim, "nodeClaimUid" | "pool">;
  ledgers: Informer<ConfigMap>;
  measured: Informer<ConfigMap>;
}

export interface TenantCaches {
  nodeClaims: Informer<NodeClaim, "class" | "claim">;
  nodePools: Informer<NodePool>;
  classes: Informer<MachineClass>;
  nodes: Informer<Node, "claim">;
}

/** What the parts of a leading shim share. */
export interface Context extends Clusters, HostCaches, TenantCaches {
  settings: Settings;
  catalogue: Catalogue;
  measurements: Measurements;
  resting: RestingOfferings;
  joinCheck: JoinCheck;
  karpenter: KarpenterHandle;
  ledger: Ledger;
  /** By claim name: a launch and a clean-up of one machine never overlap. */
  locks: KeyedLock;
  tenantEvents: EventRecorder;
  log: Log;
  metrics: Metrics;
  instruments: Instruments;
}

export function hostCaches(service: Service, { tenant, claimNamespace, ledger, measurements }: Settings): HostCaches {
  const configMap = ({ namespace, name }: ObjectRef): Informer<ConfigMap> =>
    service.cache(service.host, ConfigMaps, { namespace, fieldSelector: `metadata.name=${name}` });
  return {
    providers: service.cache(service.host, NodeProviders, {
      trim: ({ metadata, spec, status }) => ({
        metadata: essenceOf(metadata),
        // Of ssh, only its presence matters here.
        spec: { allowedNamespaces: spec.allowedNamespaces, ssh: spec.ssh && { ...spec.ssh, nodeTypes: [] } },
        status: { phase: status?.phase, heartbeatTime: status?.heartbeatTime, nodeTypes: status?.nodeTypes },
      }),
    }),
    claims: service.cache(service.host, MachineClaims, {
      namespace: claimNamespace,
      labelSelector: `${NodeyardLabel.tenant}=${tenant}`,
      indexes: { nodeClaimUid: (claim) => [annotationOf(claim, "nodeClaimUid")], pool: ({ spec }) => [spec.pool] },
    }),
    ledgers: configMap(ledger),
    measured: configMap(measurements),
  };
}

/** These are the leader's alone, because it installs the CRDs that they need. */
export function tenantCaches({ tenant, log }: Pick<Service, "tenant" | "log">, settings: Settings): TenantCaches {
  return {
    nodeClaims: new Informer(tenant, NodeClaims, {
      log,
      // A claim's requirements name up to 600 types.
      trim: ({ metadata, spec, status: { providerID, conditions } = {} }) => ({
        metadata: essenceOf(metadata),
        spec: { nodeClassRef: spec.nodeClassRef, requirements: [] },
        status: {
          providerID,
          conditions: conditions?.map(({ type, status, lastTransitionTime }) => ({ type, status, lastTransitionTime })),
        },
      }),
      indexes: {
        class: ({ spec }) => [spec.nodeClassRef.name],
        claim: ({ status }) => [claimNameIn(status?.providerID, settings)],
      },
    }),
    nodePools: new Informer(tenant, NodePools, { log }),
    classes: new Informer(tenant, MachineClasses, { log }),
    nodes: new Informer(tenant, Nodes, {
      log,
      trim: ({ metadata, spec, status: { allocatable, addresses, nodeInfo, conditions } = {} }) => ({
        metadata: essenceOf(metadata),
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
      indexes: { claim: (node) => [claimNameIn(node.spec?.providerID, settings)] },
    }),
  };
}

const KEPT_LABELS = [NODE_POOL_LABEL, CAPACITY_TYPE_LABEL, RESERVATION_LABEL, VClusterLabel.nodeProvider];

function essenceOf({ name, uid, resourceVersion, deletionTimestamp, labels, annotations }: ObjectMeta): ObjectMeta {
  const only = (keys: string[], all: Record<string, string> = {}): Record<string, string> =>
    Object.fromEntries(Object.entries(all).filter(([key]) => keys.includes(key)));
  const kept = { labels: only(KEPT_LABELS, labels), annotations: only(REPAIR_ANNOTATIONS, annotations) };
  return { name, uid, resourceVersion, deletionTimestamp, ...kept };
}

/** The room that a pool has by the cached ledger. */
export function roomsOf({ ledgers, settings, resting, catalogue, ledger: { problem } }: Context, pool: Pool): Rooms {
  // Nothing is deleted first while no successor could be reserved.
  if (problem) return () => ({ count: 0, isSound: false, cause: problem.reason });
  const isLimited = Object.keys(pool.limits).length > 0;
  const ledger = isLimited ? ledgers.get(toKey(settings.ledger)) : undefined;
  const rooms = roomsIn(pool, ledger ? usageIn(ledger, pool.name) : {}, resting);
  return pool.deleteFirst && catalogue.heartbeats.remainingMs(pool.provider) === 0 ? withoutEvidence(rooms) : rooms;
}

export function isRemovedPool({ pools, drainsOtherPools }: Settings, name: string): boolean {
  return drainsOtherPools && !pools.has(name);
}

/** The tenant can write any provider ID. One outside its own namespace is not its machine. */
export function claimNameIn(providerId: string | undefined, { claimNamespace }: Settings): string | undefined {
  const ref = parseProviderId(providerId ?? "");
  return ref?.namespace === claimNamespace ? ref.name : undefined;
}
