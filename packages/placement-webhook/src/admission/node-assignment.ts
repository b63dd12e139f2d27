import { formatSelector, matchesSelector, type Node } from "@nodeyard/types";
import type { Policy } from "../policy/policy.ts";
import { truncate, type Violation } from "./violation.ts";

/** A node that was chosen without the scheduler, so nothing has checked it against the pod's selector. */
export interface NodeAssignment {
  source: "spec.nodeName" | "the binding";
  nodeName: string;
  node: Node | undefined;
}

export function checkNodeAssignment({ source, nodeName, node }: NodeAssignment, policies: Policy[]): Violation[] {
  return policies.flatMap((policy) => {
    if (policy.pool.length === 0 || (node && matchesSelector(policy.pool, node.metadata.labels))) return [];
    // One text for both cases, so that a tenant cannot probe for the names of the host's nodes.
    const cause = `${source} names "${truncate(nodeName)}", which is outside the pool ${formatSelector(policy.pool)} or does not exist.`;
    return [{ policy, message: `${cause} Name a node in the pool, or leave the choice to the scheduler.` }];
  });
}
