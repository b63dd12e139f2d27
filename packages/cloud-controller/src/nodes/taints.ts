import { isConditionTrue, type MachineClaim, type Node, type Taint, UNINITIALIZED_TAINT } from "@nodeyard/types";

const UNINITIALIZED = UNINITIALIZED_TAINT.key;
const SHUTDOWN = { key: "node.cloudprovider.kubernetes.io/shutdown", effect: "NoSchedule" };

export function isUninitialized(node: Node): boolean {
  return hasTaint(node, UNINITIALIZED);
}

/** All the taints that the Node should have once it is initialized, or undefined if they need no change. */
export function computeTaints(node: Node, claim: MachineClaim): Taint[] | undefined {
  const wasShutDown = hasTaint(node, SHUTDOWN.key);
  const isShutDown = !isConditionTrue(node, "Ready") && (wasShutDown || claim.status?.power === "Off");
  if (!isUninitialized(node) && isShutDown === wasShutDown) return undefined;
  const others = (node.spec?.taints ?? []).filter(({ key }) => key !== UNINITIALIZED && key !== SHUTDOWN.key);
  return isShutDown ? [...others, SHUTDOWN] : others;
}

function hasTaint({ spec }: Node, key: string): boolean {
  return spec?.taints?.some((taint) => taint.key === key) ?? false;
}
