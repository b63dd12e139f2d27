import type { NodeClaim } from "@nodeyard/types";
import type { ClaimLister } from "../informers.ts";
import type { Settings } from "../settings.ts";
import { getNodeClaimKey } from "./claim.ts";

/** The claim that serves a NodeClaim, and every claim that was created for it. Both controllers of machines use these keys. */
export function listClaimNames(nodeClaim: NodeClaim, claims: ClaimLister, settings: Settings): (string | undefined)[] {
  return [
    getNodeClaimKey(nodeClaim, settings),
    ...claims.byIndex("nodeClaimUid", nodeClaim.metadata.uid ?? "").map(({ metadata }) => metadata.name),
  ];
}
