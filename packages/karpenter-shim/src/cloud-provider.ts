import { type DriftReason, getNodeLabels, isRemovedPool, type PoolInstanceTypes } from "@nodeyard/auto-nodes/pools";
import { STARTUP_TAINT_PREFIXES } from "@nodeyard/config/karpenter-shim";
import type { Client } from "@nodeyard/kube";
import {
  computeDigest,
  formatProviderId,
  getKeepDeadline,
  type MachineClaim,
  MachineClaims,
  NodeyardLabel,
  RESERVATION_LABEL,
} from "@nodeyard/types";
import {
  type CloudProvider,
  type Instance,
  type MachineRef,
  ProviderError,
  type RepairPolicy,
} from "./bridge/protocol.ts";
import type { ClaimLister } from "./informers.ts";
import type { CapacityTracker } from "./instance-types/capacity-tracker.ts";
import { buildInstanceTypes, computeRevision } from "./instance-types/offerings.ts";
import type { InstanceTypeResolver } from "./instance-types/resolver.ts";
import { parseClaimName } from "./machines/claim.ts";
import type { Launcher } from "./machines/launch/launcher.ts";
import type { Settings } from "./settings.ts";
import { buildUnavailableTypes } from "./workarounds/removed-pool.ts";

interface Dependencies {
  host: Client;
  settings: Settings;
  claims: ClaimLister;
  resolver: InstanceTypeResolver;
  capacity: Pick<CapacityTracker, "createLookup">;
  launcher: Pick<Launcher, "launch">;
  findDrift: (claim: MachineClaim) => DriftReason | undefined;
  deleteOnceDrained: (claim: MachineClaim) => Promise<void>;
}

/** Karpenter's CloudProvider interface, answered from the host. */
export function createCloudProvider(deps: Dependencies): CloudProvider {
  const { host, settings, claims, resolver, capacity, launcher, findDrift, deleteOnceDrained } = deps;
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
      const revision = computeRevision(poolTypes, getCapacity, labelKeys);
      const types = revision === query.revision ? undefined : buildInstanceTypes(poolTypes, getCapacity, labelKeys);
      return { revision, types };
    },
    Create: async (nodeClaim) =>
      toInstance(resolver, await launcher.launch(nodeClaim, resolveClass(deps, nodeClaim.spec.nodeClassRef.name))),
    Get: async (machine) => toInstance(resolver, await fetchClaim(deps, machine)),
    // Karpenter deletes the unready nodes that are missing from this list, so it never comes from a cache.
    List: async () => {
      const scope = { namespace: settings.claimNamespace, labelSelector: `${NodeyardLabel.tenant}=${settings.tenant}` };
      const instances: Instance[] = [];
      for await (const { items } of host.listPages(MachineClaims, { ...scope, pageSize: 200 })) {
        instances.push(...items.map((claim) => toInstance(resolver, claim)));
      }
      return instances;
    },
    Delete: async (machine) => {
      const claim = await fetchClaim(deps, machine);
      await deleteOnceDrained(claim);
      // Karpenter keeps the NodeClaim and its Node until it is told that the machine is gone.
      if (getKeepDeadline(claim) !== undefined) throw new ProviderError("NotFound", "the machine has left the cluster");
    },
    IsDrifted: ({ providerID }) => {
      const claim = claims.get(`${settings.claimNamespace}/${parseClaimName(providerID, settings)}`);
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

/** NotFound makes Karpenter skip the drain, so only a live read counts. */
async function fetchClaim({ host, settings }: Dependencies, { providerID }: MachineRef): Promise<MachineClaim> {
  const name = parseClaimName(providerID, settings);
  const claim = name ? await host.get(MachineClaims, { namespace: settings.claimNamespace, name }) : undefined;
  if (claim?.spec.tenant !== settings.tenant) throw new ProviderError("NotFound", "this tenant has no such machine");
  return claim;
}

function toInstance(resolver: InstanceTypeResolver, claim: MachineClaim): Instance {
  const { name, deletionTimestamp } = claim.metadata;
  const type = resolver.findType(claim);
  return {
    metadata: { name, labels: getNodeLabels(claim), deletionTimestamp },
    status: { providerID: formatProviderId(claim.metadata), capacity: type?.capacity, allocatable: type?.allocatable },
  };
}
