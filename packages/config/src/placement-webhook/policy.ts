// The schema of a placement policy, and the checks that the webhook and `nodeyard validate` share.
import {
  field,
  formatSelector,
  NAMESPACE_NAME_LABEL,
  type Requirement,
  satisfies,
  type Selector,
} from "@nodeyard/types";
import * as z from "zod";
import type { Problem } from "../problem.ts";

/** Kubernetes selects namespaces and pods without `>` and `<`. */
const labelSelector = field.selector.refine(
  (selector) => selector.every(({ operator }) => operator !== "Gt" && operator !== "Lt"),
  "compares numbers, which only a nodeSelector can. List the values: key in (1,2).",
);

export const scopeShape = {
  namespaces: z.array(field.text.pipe(field.dnsLabel)).optional().describe("The namespaces whose pods are governed."),
  namespaceSelector: labelSelector.optional().describe("In place of namespaces. The empty selector means all."),
  podSelector: labelSelector.optional().describe("Governs only the pods with these labels."),
  vclusterName: field.dnsLabel.optional().describe("Governs only this vCluster's workloads, not its control plane."),
  mode: z.enum(["Enforce", "Warn"]).default("Enforce"),
};

export const policyShape = {
  ...scopeShape,
  nodeSelector: field.selector.optional().describe("The pool: a kubectl selector, or a map of labels."),
  tolerations: z.array(field.toleration).default([]).describe("Added to each pod."),
  allowedTolerations: z
    .array(field.toleration)
    .optional()
    .describe("If set, the only other tolerations that a pod may have."),
  onConflict: z.enum(["Deny", "Override"]).default("Deny"),
};

export type PolicySpec = z.infer<z.ZodObject<typeof policyShape>>;

export function hasScope({ namespaces, namespaceSelector }: PolicySpec): boolean {
  return !!namespaces?.length || !!namespaceSelector;
}

export function hasRules({ nodeSelector, tolerations, allowedTolerations }: PolicySpec): boolean {
  return !!nodeSelector?.length || tolerations.length > 0 || !!allowedTolerations;
}

/** Finds the ways in which a policy that passes the schema would silently have less effect than it states. */
export function checkPolicy(spec: PolicySpec, ownNamespace: string): Problem[] {
  const { namespaces = [], namespaceSelector, nodeSelector = [] } = spec;
  const problems: Problem[] = [];
  const add = (message: string, ...path: (string | number)[]): number => problems.push({ path, message });

  if (!hasScope(spec)) add("is missing. List the namespaces to govern, or set namespaceSelector.", "namespaces");
  if (!hasRules(spec)) add("is missing, so nothing is enforced. Name the pool, such as pool=a.", "nodeSelector");
  if (namespaces.length > 0 && namespaceSelector)
    add("cannot be set together with namespaces. Keep one.", "namespaceSelector");
  const selectedNames = namespaceSelector?.flatMap((r) =>
    r.key === NAMESPACE_NAME_LABEL && r.operator === "In" ? (r.values ?? []) : [],
  );
  const named = [
    ...namespaces.map((name, index) => ({ name, path: ["namespaces", index] })),
    ...(selectedNames ?? []).map((name) => ({ name, path: ["namespaceSelector"] })),
  ];
  for (const { name, path } of named) {
    if (name === "kube-system")
      add("kube-system is never governed, so that the cluster can start. Remove it.", ...path);
    else if (name === ownNamespace)
      add(
        `${name} is the webhook's own namespace, which is never governed. Remove it, or install the webhook in another.`,
        ...path,
      );
  }
  const contradiction = findContradiction(nodeSelector);
  if (contradiction)
    add(
      `no node can have ${formatSelector(contradiction)}. Terms must all hold; for either, write key in (a,b).`,
      "nodeSelector",
    );
  return problems;
}

/** The requirements on one key that no value can satisfy together, if there are any. */
export function findContradiction(selector: Selector): Requirement[] | undefined {
  for (const { key, operator, values } of selector) {
    if (operator !== "In" && operator !== "DoesNotExist") continue;
    const related = selector.filter((other) => other.key === key);
    const candidates = operator === "In" ? (values ?? []) : [undefined];
    if (!candidates.some((value) => related.every((requirement) => satisfies(requirement, value)))) return related;
  }
  return undefined;
}
