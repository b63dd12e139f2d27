// A node that is none of nodeyard's machines: a host's own, or a shared node in a tenant.
import {
  type DrainBlocker,
  EVACUATING,
  findCondition,
  isConditionTrue,
  isFinished,
  type MachineClaim,
  type Node,
  type Pod,
  VClusterLabel,
  VirtualMachineInstances,
} from "@nodeyard/types";
import type { Diagnosis } from "../diagnosis.ts";
import { diagnoseBlockers } from "./machine.ts";
import { describePods } from "./pod-list.ts";

export function isSharedNode({ metadata }: Node): boolean {
  return metadata.labels?.[VClusterLabel.controlledBy] === "nodeyard";
}

export function diagnoseSharedNode(node: Node, allPods: Pod[]): Diagnosis {
  const pods = allPods.filter((pod) => !isFinished(pod));
  if (findCondition(node, "Ready")?.reason === "NodeLost")
    return {
      reason: "NodeLost",
      cause: `The tenant no longer has this node of the host. It stays while a pod names it${allPods.length > 0 ? `: ${describePods(allPods)}` : ""}.`,
      fix: "Delete those pods. If it stays, see node-syncer's log.",
    };
  return {
    reason: "SharedNode",
    cause: `It is node-syncer's copy of a node of the host, and runs ${pods.length > 0 ? describePods(pods) : "none of the tenant's pods"}.`,
    fix: "It stays while it runs the tenant's pods, or node-syncer's mode shows it. Change the node itself on the host.",
  };
}

/** The machines that must leave this host, found by their VMs' launcher pods. */
export function listEvacuatingClaims(pods: Pod[], claims: MachineClaim[]): MachineClaim[] {
  const runsHere = ({ status }: MachineClaim): boolean =>
    pods.some(
      ({ metadata: { namespace, ownerReferences = [] } }) =>
        namespace === status?.location?.namespace &&
        ownerReferences.some(
          ({ kind, name }) => kind === VirtualMachineInstances.kind && name === status?.location?.name,
        ),
    );
  return claims.filter((claim) => isConditionTrue(claim, EVACUATING) && runsHere(claim));
}

export function diagnoseUnmanagedNode(node: Node, blockers: DrainBlocker[]): Diagnosis {
  // Only Karpenter heeds do-not-disrupt.
  const held = node.spec?.unschedulable ? blockers.filter(({ reason }) => reason !== "DoNotDisrupt") : [];
  return (
    diagnoseBlockers("DrainBlocked", "It is cordoned, and a drain would not finish.", held) ?? {
      reason: "NotManaged",
      cause: "It is none of nodeyard's machines, so nodeyard neither replaces nor removes it.",
      fix: "Drain and delete it with the tool that added it.",
    }
  );
}
