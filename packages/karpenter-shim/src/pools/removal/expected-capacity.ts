import { getCapacityState } from "@nodeyard/auto-nodes/pools";
import type { Pool } from "@nodeyard/config/karpenter-shim";
import { isConditionTrue, isDeleting } from "@nodeyard/types";
import type { KarpenterHandle } from "../../bridge/handle.ts";
import type { NodeClaimLister } from "../../informers.ts";
import type { CapacityTracker } from "../../instance-types/capacity-tracker.ts";
import type { Heartbeats } from "../../instance-types/heartbeats.ts";
import type { InstanceTypeResolver } from "../../instance-types/resolver.ts";
import type { JoinCheck } from "../../join/join-check.ts";
import type { Settings } from "../../settings.ts";
import type { NodeCounter } from "../node-counter.ts";

interface Dependencies {
  settings: Settings;
  nodeClaims: NodeClaimLister;
  resolver: Pick<InstanceTypeResolver, "resolve">;
  capacity: Pick<CapacityTracker, "createLookup">;
  heartbeats: Pick<Heartbeats, "getRemainingMs">;
  counter: Pick<NodeCounter, "countMissingStaticNodes">;
  joinCheck: Pick<JoinCheck, "target">;
  karpenter: Pick<KarpenterHandle, "uptimeMs">;
}

/** Whether a replacement for a removed pool's nodes may yet come: a machine is starting, or something is down. */
export function isCapacityExpected(deps: Dependencies, removedPool: string): boolean {
  const { settings, nodeClaims, joinCheck, karpenter } = deps;
  const isReplacing = nodeClaims
    .byIndex("class", removedPool)
    .some((nodeClaim) => isConditionTrue(nodeClaim, "DisruptionReason") && !isDeleting(nodeClaim));
  if (isReplacing || !joinCheck.target || karpenter.uptimeMs === 0) return true;
  return [...settings.pools.values()].some((pool) => isDownOrGrowing(deps, pool));
}

function isDownOrGrowing({ nodeClaims, resolver, capacity, heartbeats, counter }: Dependencies, pool: Pool): boolean {
  const poolTypes = resolver.resolve(pool);
  if ("reason" in poolTypes || heartbeats.getRemainingMs(pool.provider) === 0) return true;
  const state = getCapacityState(poolTypes.types, capacity.createLookup(pool));
  return (
    state === "unavailable" ||
    (state === "available" && counter.countMissingStaticNodes(pool.name) > 0) ||
    nodeClaims.byIndex("class", pool.name).some((each) => !isConditionTrue(each, "Initialized") && !isDeleting(each))
  );
}
