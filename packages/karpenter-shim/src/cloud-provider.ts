import { type DriftReason, getNodeLabels, isRemovedPool, type PoolInstanceTypes } from "@nodeyard/auto-nodes/pools";
import { STARTUP_TAINT_PREFIXES } from "@nodeyard/config/karpenter-shim";
import type { Client } from "@nodeyard/kube";
import {
  computeDigest,
  formatProviderId,
  getKeepDeadline,
  type MachineClaim,
  NODEYARD_ID_ANNOTATION,
  RESERVATION_LABEL,
} from "@nodeyard/types";
import { type CloudProvider, type Instance, ProviderError, type RepairPolicy } from "./bridge/protocol.ts";
import type { ClaimLister, NodeClaimLister, NodeLister } from "./informers.ts";
import type { CapacityTracker } from "./instance-types/capacity-tracker.ts";
import { buildInstanceTypes, computeRevision } from "./instance-types/offerings.ts";
import type { InstanceTypeResolver } from "./instance-types/resolver.ts";
import type { Launcher } from "./machines/launch/launcher.ts";
import { fetchClaim, fetchClaimOfNode, fetchClaims, findClaimName, listProviderIds } from "./machines/lookup.ts";
import type { Settings } from "./settings.ts";
import { addCloudZones, listCloudZones } from "./workarounds/cloud-zones.ts";
import { buildUnavailableTypes } from "./workarounds/removed-pool.ts";

interface Dependencies {
  host: Client;
  settings: Settings;
  claims: ClaimLister;
  nodeClaims: NodeClaimLister;
  nodes: NodeLister;
  resolver: InstanceTypeResolver;
  capacity: Pick<CapacityTracker, "createLookup">;
  launcher: Pick<Launcher, "launch">;
  findDrift: (claim: MachineClaim) => DriftReason | undefined;
  deleteOnceDrained: (claim: MachineClaim) => Promise<void>;
}

/** Karpenter's CloudProvider interface, answered from the host. */
export function createCloudProvider(deps: Dependencies): CloudProvider {
  const { settings, claims, nodeClaims, nodes, resolver, capacity, launcher, findDrift, deleteOnceDrained } = deps;
  return {
    Settings: () => ({
      labelKeys: [...resolver.getLabelKeys()],
      reservationLabel: RESERVATION_LABEL,
      startupTaintPrefixes: STARTUP_TAINT_PREFIXES,
      repairPolicies: buildRepairPolicies(settings.repair.after),
    }),
    GetInstanceTypes: (query) => {
      if (isRemovedPool(settings, query.nodeClass)) {
        const names = [...new Set(claims.byIndex("pool", query.nodeClass).map(({ spec }) => spec.typeRef))].sort();
        if (names.length > 0) return { revision: computeDigest(names), types: buildUnavailableTypes(names) };
      }
      const poolTypes = resolveClass(deps, query.nodeClass);
      const getCapacity = capacity.createLookup(poolTypes.pool);
      // A type must not deny a label that the NodePool gives its nodes.
      const labelKeys = [...resolver.getLabelKeys()].filter((key) => !query.labelKeys.includes(key));
      const zones = listCloudZones(claims.byIndex("pool", query.nodeClass), nodes);
      const revision = [computeRevision(poolTypes, getCapacity, labelKeys), ...zones].join();
      const types = revision === query.revision ? undefined : buildInstanceTypes(poolTypes, getCapacity, labelKeys);
      return { revision, types: types?.map((type) => addCloudZones(type, zones)) };
    },
    Create: async (nodeClaim) =>
      toInstance(resolver, await launcher.launch(nodeClaim, resolveClass(deps, nodeClaim.spec.nodeClassRef.name))),
    Get: async (machine) =>
      toInstance(resolver, await requireClaim(fetchClaimOfNode(deps, machine.providerID)), machine.providerID),
    // Karpenter deletes the unready nodes that are missing from this list, so it never comes from a cache.
    List: async () => {
      const instances: Instance[] = [];
      for await (const claim of fetchClaims(deps)) {
        instances.push(...listProviderIds(claim, nodeClaims).map((id) => toInstance(resolver, claim, id)));
      }
      return instances;
    },
    Delete: async (machine) => {
      const claim = await requireClaim(fetchClaim(deps, findClaimName(machine, settings)));
      await deleteOnceDrained(claim);
      // Karpenter keeps the NodeClaim and its Node until it is told that the machine is gone.
      if (getKeepDeadline(claim) !== undefined) throw new ProviderError("NotFound", "the machine has left the cluster");
    },
    IsDrifted: (machine) => {
      const claim = claims.get(`${settings.claimNamespace}/${findClaimName(machine, settings)}`);
      return (claim && findDrift(claim)) ?? "";
    },
  };
}

/** They set no grace period, so PodDisruptionBudgets hold. Karpenter wants exactly one without a pattern. */
function buildRepairPolicies(afterMs: number): RepairPolicy[] {
  const policy = {
    conditionType: "Ready",
    tolerationDuration: Math.round(afterMs) * 1e6,
    action: "ReplaceNode",
  } as const;
  return [
    { ...policy, conditionStatus: "False" },
    { ...policy, conditionStatus: "Unknown", reasonRegex: ".*" },
  ];
}

/** Every NodePool on a class is that class's pool, whoever wrote it. */
function resolveClass({ settings, resolver }: Dependencies, className: string): PoolInstanceTypes {
  const pool = settings.pools.get(className);
  if (!pool) throw new ProviderError("NodeClassNotReady", `the host has no pool named ${className} for this tenant`);
  const poolTypes = resolver.resolve(pool);
  if ("reason" in poolTypes) throw new ProviderError("NodeClassNotReady", poolTypes.message);
  return poolTypes;
}

async function requireClaim(lookup: Promise<MachineClaim | undefined>): Promise<MachineClaim> {
  const claim = await lookup;
  if (!claim) throw new ProviderError("NotFound", "this tenant has no such machine");
  return claim;
}

/** Create answers with the nodeyard:// ID even if the native one is known, which may be another machine's too. */
function toInstance(
  resolver: InstanceTypeResolver,
  claim: MachineClaim,
  providerID = formatProviderId(claim.metadata),
): Instance {
  const annotations = claim.spec.nativeProviderID
    ? { [NODEYARD_ID_ANNOTATION]: formatProviderId(claim.metadata) }
    : undefined;
  const { name, deletionTimestamp } = claim.metadata;
  const type = resolver.findType(claim);
  return {
    metadata: { name, labels: getNodeLabels(claim), annotations, deletionTimestamp },
    status: { providerID, capacity: type?.capacity, allocatable: type?.allocatable },
  };
}
