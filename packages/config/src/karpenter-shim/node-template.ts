// A pool's labels and taints, limited to what Karpenter can use.
import { CAPACITY_TYPE_LABEL, field, type Labels, NodeLabel, RESERVATION_LABEL, type Taint } from "@nodeyard/types";
import * as z from "zod";
import { isKnownStartupTaint, isSameTaint, omitEmptyValue } from "./taints.ts";

/** Each becomes one of a NodeClaim's 100 requirements, among which Karpenter's own and the pods' must fit too. */
const MAX_LABELS = 90;
const SET_FOR_EACH_NODE = [NodeLabel.hostname, RESERVATION_LABEL, "nodeyard.dev/machineclass"];

/** Karpenter's CRD refuses every prefix that ends in its domain, with a dot before it or not. */
function isRestricted(key: string): boolean {
  return SET_FOR_EACH_NODE.includes(key) || (/^[^/]*karpenter\.sh(\/|$)/.test(key) && key !== CAPACITY_TYPE_LABEL);
}

export const nodeLabels = field.labels.superRefine((labels, context) => {
  const keys = Object.keys(labels);
  for (const key of keys.filter(isRestricted)) {
    context.addIssue({ code: "custom", path: [key], message: "is reserved for Karpenter. Use another key." });
  }
  if (keys.length > MAX_LABELS) {
    context.addIssue({ code: "custom", message: `has more than Karpenter can use. Keep at most ${MAX_LABELS}.` });
  }
});

const taint = field.taint.transform(omitEmptyValue);

export const startupTaints = z.array(
  taint.refine(({ key }) => !key.startsWith("karpenter.sh/"), "is Karpenter's own taint. Remove it."),
);

export const taints = z.array(
  startupTaints.element.refine(
    (each) => each.key.startsWith("karpenter.sh/") || !isKnownStartupTaint(each),
    "is a start-up taint, which Karpenter waits for a node to lose. Move it to startupTaints.",
  ),
);

interface NodeTemplate {
  nodeLabels: Labels;
  taints: Taint[];
  startupTaints: Taint[];
  deleteFirst: boolean;
  quantity?: number;
}

/** The rules that span several of a pool's keys. */
export function checkNodeTemplate(pool: NodeTemplate, context: z.RefinementCtx): void {
  const seen: Taint[] = [];
  for (const list of ["taints", "startupTaints"] as const) {
    pool[list].forEach((each, index) => {
      const message = `repeats ${each.key}:${each.effect}, which a node can have only once. Remove one.`;
      if (seen.some((other) => isSameTaint(each, other)))
        context.addIssue({ code: "custom", path: [list, index], message });
      seen.push(each);
    });
  }
  const actual = pool.deleteFirst && pool.quantity === undefined ? "reserved" : "on-demand";
  const written = pool.nodeLabels[CAPACITY_TYPE_LABEL] ?? actual;
  if (written !== actual) {
    const message =
      written === "spot"
        ? "does not choose spot machines. Move it to requirements, and the nodes get the label."
        : `matches no machine, because this pool's are all ${actual}. Remove it.`;
    context.addIssue({ code: "custom", path: ["nodeLabels", CAPACITY_TYPE_LABEL], message });
  }
}
