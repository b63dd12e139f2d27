import { ClaimAnnotation, type MachineClaim } from "./resources/machine-claim.ts";

/** A pod that keeps a node's drain from finishing. Its names are the tenant's text. */
export interface DrainBlocker {
  /** NAMESPACE/NAME. */
  pod: string;
  reason: "PodDisruptionBudget" | "DoNotDisrupt" | "Terminating";
  /** The PodDisruptionBudgets, in the pod's namespace, that refuse its eviction. */
  budgets?: string[];
}

/** As the shim last saw them. */
export function getDrainBlockers(claim: MachineClaim): DrainBlocker[] {
  return JSON.parse(claim.metadata.annotations?.[ClaimAnnotation.drainBlockers] ?? "[]") as DrainBlocker[];
}

export function describeDrainBlocker({ pod, reason, budgets = [] }: DrainBlocker): string {
  switch (reason) {
    case "PodDisruptionBudget":
      return `the pod ${pod} is held by the PodDisruptionBudget ${budgets.join(" and ")}`;
    case "DoNotDisrupt":
      return `the pod ${pod} has the annotation karpenter.sh/do-not-disrupt`;
    case "Terminating":
      return `the pod ${pod} is still terminating`;
  }
}
