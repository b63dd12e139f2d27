import type { Policy } from "@nodeyard/config/placement-webhook";
import { formatSelector, matchesSelector, type Node } from "@nodeyard/types";
import { truncate, type Violation } from "./violation.ts";

/** A node that was chosen without the scheduler, which is all that reads a selector before the pod is there. */
export interface NodeAssignment {
  source: "spec.nodeName" | "the binding";
  nodeName: string;
  node: Node | undefined;
}

export function checkNodeAssignment({ source: by, nodeName, node }: NodeAssignment, policies: Policy[]): Violation[] {
  return policies.flatMap((policy) => {
    if (policy.pool.length === 0 || (node && matchesSelector(policy.pool, node.metadata.labels))) return [];
    // One text for both cases, so that a tenant cannot probe for the names of the host's nodes.
    const cause = `${by} names "${truncate(nodeName)}", which is outside the pool ${formatSelector(policy.pool)} or does not exist.`;
    return [{ policy, message: `${cause} Name a node in the pool, or leave the choice to the scheduler.` }];
  });
}
