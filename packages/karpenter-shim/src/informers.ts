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
import type { OfferingBackoffs } from "./instance-types/backoff.ts";
import {
  type CapacityLookup,
  createCapacityLookup,
  getPoolUsage,
  withSilentProvider,
} from "./instance-types/capacity.ts";
import type { Measurements } from "./instance-types/measurements.ts";
import type { InstanceTypeResolver } from "./instance-types/resolver.ts";
import type { JoinCheck } from "./join/join-check.ts";
import { getAnnotation } from "./machines/claim.ts";
import type { ShimMetrics } from "./metrics.ts";
import type { Settings } from "./settings.ts";
import { REPAIR_ANNOTATIONS } from "./workarounds/repair-hold.ts";

export interface HostInformers {
  providers: Informer<NodeProvider>;
  claims: Informer<MachineClaim, "nodeClaimUid" | "pool">;
  ledgers: Informer<ConfigMap>;
  measured: Informer<ConfigMap>;
}

export interface TenantInformers {
  nodeClaims: Informer<NodeClaim, "class" | "claim">;
  nodePools: Informer<NodePool>;
  classes: Informer<MachineClass>;
  nodes: Informer<Node, "claim">;
}

/** What the parts of a leading shim share. */
export interface Context extends Clusters, HostInformers, TenantInformers {
  settings: Settings;
  catalogue: InstanceTypeResolver;
  measurements: Measurements;
  resting: OfferingBackoffs;
  joinCheck: JoinCheck;
  karpenter: KarpenterHandle;
  ledger: Ledger;
  /** By claim name: a launch and a clean-up of one machine never overlap. */
  locks: KeyedLock;
  tenantEvents: EventRecorder;
  log: Log;
  metrics: Metrics;
  instruments: ShimMetrics;
}

export function createHostInformers(
  service: Service,
  { tenant, claimNamespace, ledger, measurements }: Settings,
): HostInformers {
  const configMap = ({ namespace, name }: ObjectRef): Informer<ConfigMap> =>
    service.cache(service.host, ConfigMaps, { namespace, fieldSelector: `metadata.name=${name}` });
  return {
    providers: service.cache(service.host, NodeProviders, {
      trim: ({ metadata, spec, status }) => ({
        metadata: trimMetadata(metadata),
        // Of ssh, only its presence matters here.
        spec: { allowedNamespaces: spec.allowedNamespaces, ssh: spec.ssh && { ...spec.ssh, nodeTypes: [] } },
        status: { phase: status?.phase, heartbeatTime: status?.heartbeatTime, nodeTypes: status?.nodeTypes },
      }),
    }),
    claims: service.cache(service.host, MachineClaims, {
      namespace: claimNamespace,
      labelSelector: `${NodeyardLabel.tenant}=${tenant}`,
      indexes: { nodeClaimUid: (claim) => [getAnnotation(claim, "nodeClaimUid")], pool: ({ spec }) => [spec.pool] },
    }),
    ledgers: configMap(ledger),
    measured: configMap(measurements),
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
        metadata: trimMetadata(metadata),
        spec: { nodeClassRef: spec.nodeClassRef, requirements: [] },
        status: {
          providerID,
          conditions: conditions?.map(({ type, status, lastTransitionTime }) => ({ type, status, lastTransitionTime })),
        },
      }),
      indexes: {
        class: ({ spec }) => [spec.nodeClassRef.name],
        claim: ({ status }) => [parseClaimName(status?.providerID, settings)],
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
      indexes: { claim: (node) => [parseClaimName(node.spec?.providerID, settings)] },
    }),
  };
}

const KEPT_LABELS = [NODE_POOL_LABEL, CAPACITY_TYPE_LABEL, RESERVATION_LABEL, VClusterLabel.nodeProvider];

function trimMetadata({ name, uid, resourceVersion, deletionTimestamp, labels, annotations }: ObjectMeta): ObjectMeta {
  const only = (keys: string[], all: Record<string, string> = {}): Record<string, string> =>
    Object.fromEntries(Object.entries(all).filter(([key]) => keys.includes(key)));
  const kept = { labels: only(KEPT_LABELS, labels), annotations: only(REPAIR_ANNOTATIONS, annotations) };
  return { name, uid, resourceVersion, deletionTimestamp, ...kept };
}

/** The room that a pool has by the cached ledger. */
export function roomsOf(
  { ledgers, settings, resting, catalogue, ledger: { problem } }: Context,
  pool: Pool,
): CapacityLookup {
  // Nothing is deleted first while no successor could be reserved.
  if (problem) return () => ({ count: 0, isHealthy: false, cause: problem.reason });
  const isLimited = Object.keys(pool.limits).length > 0;
  const ledger = isLimited ? ledgers.get(toKey(settings.ledger)) : undefined;
  const rooms = createCapacityLookup(pool, ledger ? getPoolUsage(ledger, pool.name) : {}, resting);
  return pool.deleteFirst && catalogue.heartbeats.remainingMs(pool.provider) === 0 ? withSilentProvider(rooms) : rooms;
}

export function isRemovedPool({ pools, drainsOtherPools }: Settings, name: string): boolean {
  return drainsOtherPools && !pools.has(name);
}

/** The tenant can write any provider ID. One outside its own namespace is not its machine. */
export function parseClaimName(providerId: string | undefined, { claimNamespace }: Settings): string | undefined {
  const ref = parseProviderId(providerId ?? "");
  return ref?.namespace === claimNamespace ? ref.name : undefined;
}
