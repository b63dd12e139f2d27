// The MachineClaim that the shim writes for one of Karpenter's NodeClaims.
import { createHash } from "node:crypto";
import type { Pool } from "@nodeyard/config/karpenter-shim";
import {
  ClaimAnnotation,
  findCondition,
  isRefused,
  type Labels,
  type MachineClaim,
  type NodeClaim,
  NodeLabel,
  NodeyardLabel,
} from "@nodeyard/types";
import type { Offering } from "../instance-types/backoff.ts";
import type { Candidate } from "../instance-types/candidates.ts";
import { sanitizeReason } from "../instance-types/capacity.ts";
import type { JoinTarget } from "../join/join-check.ts";
import type { Settings } from "../settings.ts";

export interface LaunchRequest extends Candidate {
  nodeClaim: NodeClaim;
  pool: Pool;
  target: JoinTarget;
  attempt: number;
}

/** It leaves out the type, so that a repeated call finds the machine that it has claimed, whichever type it would now choose. It is also the node's name. */
export function computeClaimName({ nodeClaim, pool, attempt }: LaunchRequest): string {
  const digest = createHash("sha256").update(`${nodeClaim.metadata.uid}/${attempt}`).digest("hex");
  return `${pool.name.slice(0, 40).replace(/-+$/, "")}-${digest.slice(0, 12)}`;
}

export function buildClaim(request: LaunchRequest, { tenant, claimNamespace }: Settings): MachineClaim {
  const { nodeClaim, pool, type, target, labels, properties } = request;
  const name = computeClaimName(request);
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
        [ClaimAnnotation.version]: target.version,
        ...(type.templateHash && { [ClaimAnnotation.templateHash]: type.templateHash }),
      },
    },
    spec: {
      providerRef: pool.provider,
      typeRef: type.name,
      tenant,
      pool: pool.name,
      joinSecretRef: { name },
      ...(Object.keys(properties).length > 0 && { properties }),
    },
  };
}

export function getAnnotation(claim: MachineClaim, key: keyof typeof ClaimAnnotation): string | undefined {
  return claim.metadata.annotations?.[ClaimAnnotation[key]];
}

export function getNodeLabels(claim: MachineClaim): Labels {
  return JSON.parse(getAnnotation(claim, "nodeLabels") ?? "{}") as Labels;
}

export function getOffering(claim: MachineClaim): Offering {
  return { provider: claim.spec.providerRef, type: claim.spec.typeRef, zone: getNodeLabels(claim)[NodeLabel.zone] };
}

/** The provider's one word for what went wrong. Its message may name hosts, and stays on the claim. */
export function getFailureReason(claim: MachineClaim): string {
  return sanitizeReason(isRefused(claim) ? findCondition(claim, "Admitted")?.reason : claim.status?.reason, "Failed");
}
