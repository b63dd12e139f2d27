// The Node that the shim creates for a machine whose native ID is known before its kubelet has registered. A cloud's
// controller looks up a Node that has no ID by its name, and some delete it when no machine has that name.
import {
  buildOwnerReference,
  type Labels,
  type Node,
  type NodeClaim,
  NodeClaims,
  NodeLabel,
  NodeyardLabel,
  parseGceName,
  parseProviderId,
  UNINITIALIZED_TAINT,
} from "@nodeyard/types";
import { getRegistrationTaints } from "../join/kubelet.ts";
import type { Settings } from "../settings.ts";

/** A kubelet that finds its Node adds no taints and none of its --node-labels, so they are here. */
export function buildEarlyNode(claimName: string, providerID: string, owner: NodeClaim, settings: Settings): Node {
  const name = parseGceName(providerID) ?? claimName;
  const given = settings.joinNode.nodeRegistration.kubeletExtraArgs
    .filter((flag) => flag.name === "node-labels")
    .flatMap(({ value }) => value.split(",").filter(Boolean))
    .map((pair) => pair.split("=").map((part) => part.trim()))
    .map(([key, value = ""]) => [key, value]);
  return {
    metadata: {
      name,
      labels: {
        [NodeLabel.hostname]: name,
        [NodeyardLabel.claim]: claimName,
        ...(Object.fromEntries(given) as Labels),
      },
      // A kubelet sets it only when it registers, which one whose Node was deleted does not do again.
      annotations: { "volumes.kubernetes.io/controller-managed-attach-detach": "true" },
      ownerReferences: [buildOwnerReference(NodeClaims, owner)],
    },
    spec: {
      providerID,
      taints: [
        ...getRegistrationTaints({ settings }),
        ...(settings.join.externalCloudProvider ? [UNINITIALIZED_TAINT] : []),
      ],
    },
  };
}

/** Such a Node does not show that its machine has joined. */
export function isAwaitingKubelet({ spec, status }: Node): boolean {
  return !status?.nodeInfo?.kubeletVersion && !parseProviderId(spec?.providerID ?? "");
}
