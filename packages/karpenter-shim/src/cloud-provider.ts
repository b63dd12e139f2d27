import { STARTUP_TAINT_PREFIXES } from "@nodeyard/config/karpenter-shim";
import {
  computeDigest,
  formatProviderId,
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
import { type Context, isRemovedPool, parseClaimName, roomsOf } from "./informers.ts";
import { buildInstanceTypes, buildUnavailableTypes, computeRevision } from "./instance-types/offerings.ts";
import type { PoolInstanceTypes } from "./instance-types/resolver.ts";
import { getNodeLabels } from "./machines/claim.ts";
import { findDrift, typeOf } from "./machines/drift.ts";
import { launch } from "./machines/launch/launcher.ts";
import { deleteOnceDrained } from "./machines/node-drain.ts";

/** Karpenter's questions, answered from the host. */
export function cloudProvider(context: Context): CloudProvider {
  const { host, settings, catalogue, claims } = context;
  return {
    Settings: () => ({
      labelKeys: [...catalogue.getLabelKeys()],
      reservationLabel: RESERVATION_LABEL,
      startupTaintPrefixes: STARTUP_TAINT_PREFIXES,
      repairPolicies: repairPolicies(settings.repair.after),
    }),
    GetInstanceTypes: (query) => {
      if (isRemovedPool(settings, query.nodeClass)) {
        const names = [...new Set(claims.byIndex("pool", query.nodeClass).map(({ spec }) => spec.typeRef))].sort();
        if (names.length > 0) return { revision: computeDigest(names), types: buildUnavailableTypes(names) };
      }
      const stock = stockOf(context, query.nodeClass);
      const rooms = roomsOf(context, stock.pool);
      // A type must not deny a label that the NodePool gives its nodes.
      const labelKeys = [...catalogue.getLabelKeys()].filter((key) => !query.labelKeys.includes(key));
      const revision = computeRevision(stock, rooms, labelKeys);
      return { revision, types: revision === query.revision ? undefined : buildInstanceTypes(stock, rooms, labelKeys) };
    },
    Create: async (nodeClaim) =>
      instanceOf(context, await launch(context, nodeClaim, stockOf(context, nodeClaim.spec.nodeClassRef.name))),
    Get: async (machine) => instanceOf(context, await findMachine(context, machine)),
    // Karpenter deletes the unready nodes that are missing from this list, so it never comes from a cache.
    List: async () => {
      const scope = { namespace: settings.claimNamespace, labelSelector: `${NodeyardLabel.tenant}=${settings.tenant}` };
      const instances: Instance[] = [];
      for await (const { items } of host.listPages(MachineClaims, { ...scope, pageSize: 200 })) {
        instances.push(...items.map((claim) => instanceOf(context, claim)));
      }
      return instances;
    },
    Delete: async (machine) => deleteOnceDrained(context, await findMachine(context, machine)),
    IsDrifted: ({ providerID }) => {
      const claim = claims.get(`${settings.claimNamespace}/${parseClaimName(providerID, settings)}`);
      return (claim && findDrift(context, claim)) ?? "";
    },
  };
}

/** They set no grace period, so PodDisruptionBudgets hold. Karpenter wants exactly one without a pattern. */
function repairPolicies(afterMs: number): RepairPolicy[] {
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
function stockOf({ settings, catalogue }: Context, className: string): PoolInstanceTypes {
  const pool = settings.pools.get(className);
  if (!pool) throw new ProviderError("NodeClassNotReady", `the host has no pool named ${className} for this tenant`);
  const stock = catalogue.resolve(pool);
  if ("reason" in stock) throw new ProviderError("NodeClassNotReady", stock.message);
  return stock;
}

/** NotFound makes Karpenter skip the drain, so only the API server's own word counts. */
async function findMachine({ host, settings }: Context, { providerID }: MachineRef): Promise<MachineClaim> {
  const name = parseClaimName(providerID, settings);
  const claim = name ? await host.get(MachineClaims, { namespace: settings.claimNamespace, name }) : undefined;
  if (claim?.spec.tenant !== settings.tenant) throw new ProviderError("NotFound", "this tenant has no such machine");
  return claim;
}

function instanceOf(context: Context, claim: MachineClaim): Instance {
  const { name, deletionTimestamp } = claim.metadata;
  const type = typeOf(context, claim);
  return {
    metadata: { name, labels: getNodeLabels(claim), deletionTimestamp },
    status: { providerID: formatProviderId(claim.metadata), capacity: type?.capacity, allocatable: type?.allocatable },
  };
}
