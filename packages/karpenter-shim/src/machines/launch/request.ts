import { createHash } from "node:crypto";
import { buildNodePoolTemplate, computeTemplateDigests, type UnavailableCause } from "@nodeyard/auto-nodes/pools";
import type { Pool } from "@nodeyard/config/karpenter-shim";
import { ClaimAnnotation, type MachineClaim, type NodeClaim, NodeyardLabel } from "@nodeyard/types";
import type { Candidate } from "../../instance-types/candidates.ts";
import type { JoinTarget } from "../../join/join-check.ts";
import type { Settings } from "../../settings.ts";

/** One attempt to launch a machine for a NodeClaim. */
export interface LaunchRequest extends Candidate {
  nodeClaim: NodeClaim;
  pool: Pool;
  target: JoinTarget;
  attempt: number;
}

export interface LaunchFailure {
  cause: UnavailableCause;
  /** The next attempt needs another name for its claim. */
  isNameTaken?: boolean;
  /** The claim that has the name was created by an earlier call, perhaps for another type. */
  isFromEarlierCall?: boolean;
}

export type LaunchResult = MachineClaim | LaunchFailure;

export function isLaunchFailure(result: LaunchResult): result is LaunchFailure {
  return !("metadata" in result);
}

/** Also the node's name. It leaves out the type, so that a repeated call finds its claim, whichever type it would now choose. */
export function computeClaimName({ nodeClaim, pool, attempt }: LaunchRequest): string {
  const digest = createHash("sha256").update(`${nodeClaim.metadata.uid}/${attempt}`).digest("hex");
  return `${pool.name.slice(0, 40).replace(/-+$/, "")}-${digest.slice(0, 12)}`;
}

export function buildClaim(request: LaunchRequest, { tenant, claimNamespace, joinNode }: Settings): MachineClaim {
  const { nodeClaim, pool, type, target, labels, properties } = request;
  const name = computeClaimName(request);
  const nodePool = buildNodePoolTemplate(pool, joinNode.nodeRegistration.taints);
  return {
    metadata: {
      name,
      namespace: claimNamespace,
      labels: { [NodeyardLabel.tenant]: tenant, [NodeyardLabel.pool]: pool.name },
      annotations: {
        [ClaimAnnotation.nodeClaim]: nodeClaim.metadata.name,
        [ClaimAnnotation.nodeClaimUid]: nodeClaim.metadata.uid ?? "",
        [ClaimAnnotation.cluster]: target.cluster,
        [ClaimAnnotation.capacity]: JSON.stringify(type.charge),
        [ClaimAnnotation.nodeLabels]: JSON.stringify(labels),
        [ClaimAnnotation.shape]: type.shape,
        [ClaimAnnotation.nodePoolTemplate]: computeTemplateDigests(nodePool),
        [ClaimAnnotation.version]: target.version,
        ...(target.publishedEndpoint && { [ClaimAnnotation.endpoint]: target.publishedEndpoint }),
        ...(type.templateHash && { [ClaimAnnotation.templateHash]: type.templateHash }),
      },
    },
    spec: {
      providerRef: pool.provider,
      typeRef: type.name,
      tenant,
      pool: pool.name,
      capacityType: type.capacityType,
      joinSecretRef: { name },
      ...(Object.keys(properties).length > 0 && { properties }),
    },
  };
}
