// The three places that a policy can come from.
import {
  findNumbers,
  formatPath,
  getTextPaths,
  type Problem,
  toProblems,
  UNQUOTED_NUMBER_MESSAGE,
} from "@nodeyard/config";
import { checkPolicy, hasScope, policyShape, type PolicySpec, scopeShape } from "@nodeyard/config/placement-webhook";
import { getErrorMessage, type Namespace, parseSelector, type PlacementPolicy } from "@nodeyard/types";
import * as z from "zod";
import { buildPolicy, type Policy } from "./policy.ts";

/** The one that Kubernetes' PodNodeSelector plugin reads. */
export const NODE_SELECTOR_ANNOTATION = "scheduler.alpha.kubernetes.io/node-selector";

export interface ParsedPolicy {
  /** As much of it as can be applied. */
  policy: Policy;
  /** What is wrong with it, and the fix. */
  problem?: string;
}

const specSchema = z.object(policyShape);
const scopeSchema = z.object(scopeShape);
const textPaths = getTextPaths(specSchema);

function formatProblems(problems: Problem[]): string {
  return problems.map(({ path, message }) => `${formatPath(["spec", ...path])}: ${message}`).join(" ");
}

/** Only on create and update: a policy that is already stored with a number stays in force. */
export function checkUnquotedNumbers({ spec }: PlacementPolicy): string | undefined {
  const problems = findNumbers(textPaths, spec).map((path) => ({ path, message: UNQUOTED_NUMBER_MESSAGE }));
  return formatProblems(problems) || undefined;
}

export function buildValuesPolicy(values: PolicySpec): Policy | undefined {
  return hasScope(values) ? buildPolicy("values", "the policy in placement-webhook's values", values) : undefined;
}

export function parsePolicyObject({ metadata: { name }, spec }: PlacementPolicy, ownNamespace: string): ParsedPolicy {
  const displayName = `PlacementPolicy "${name}"`;
  const result = specSchema.safeParse(spec, { reportInput: true });
  if (result.success) {
    return {
      policy: buildPolicy(name, displayName, result.data),
      problem: formatProblems(checkPolicy(result.data, ownNamespace)) || undefined,
    };
  }
  const problem = formatProblems(toProblems(specSchema, result.error.issues));
  return {
    policy: { ...buildPolicy(name, displayName, scopeSchema.safeParse(spec).data ?? {}), parseError: problem },
    problem,
  };
}

export function parseAnnotationPolicy({ metadata: { name, annotations } }: Namespace): Policy | undefined {
  const selector = annotations?.[NODE_SELECTOR_ANNOTATION];
  if (!selector?.trim()) return undefined;
  const policy = buildPolicy("namespace-annotation", `the node-selector annotation of namespace ${name}`, {
    namespaces: [name],
  });
  try {
    return { ...policy, pool: parseSelector(selector) };
  } catch (error) {
    return { ...policy, parseError: getErrorMessage(error) };
  }
}

/** Keeps what a policy can depend on. */
export function trimNamespace({ metadata: { name, uid, resourceVersion, labels, annotations } }: Namespace): Namespace {
  const selector = annotations?.[NODE_SELECTOR_ANNOTATION];
  const kept = selector === undefined ? undefined : { [NODE_SELECTOR_ANNOTATION]: selector };
  return { metadata: { name, uid, resourceVersion, labels, annotations: kept } };
}
