// Computes the changes that confine a pod to its pool, and checks whether a pod is confined.
import { findContradiction } from "@nodeyard/config/placement-webhook";
import {
  formatSelector,
  isSameToleration,
  type Labels,
  type NodeSelectorTerm,
  type PodSpec,
  type Requirement,
  satisfies,
  type Selector,
  type Toleration,
} from "@nodeyard/types";
import type { Policy } from "../policy/policy.ts";
import { truncate, type Violation } from "./violation.ts";

/** An API server takes no larger object. */
const MAX_ADDED_MIB = 3;

/** What the policies change in a pod's spec. */
export interface Mutation {
  /** Undefined removes an entry. */
  nodeSelector: Partial<Labels>;
  /** All the terms of the required node affinity, if any of them changes. */
  terms?: NodeSelectorTerm[];
  tolerations: Toleration[];
}

export function isEquality({ operator, values = [] }: Requirement): boolean {
  return operator === "In" && values.length === 1;
}

/** The work is linear in the size of the spec. */
export function computeMutation(spec: PodSpec, policies: Policy[]): { mutation: Mutation; violations: Violation[] } {
  const enforced = policies.filter(({ mode }) => mode === "Enforce");
  const violations = [...policies.flatMap(checkParseError), ...checkContradictions(enforced)];
  const mutation: Mutation = { nodeSelector: {}, tolerations: findMissingTolerations(spec, enforced) };
  for (const policy of policies) {
    const conflicts = findConflictingKeys(spec.nodeSelector, policy.pool);
    violations.push(
      ...conflicts.map((key) => buildConflictViolation(policy, truncate(`${key}=${spec.nodeSelector?.[key]}`))),
    );
    if (policy.mode === "Enforce") {
      for (const key of conflicts) mutation.nodeSelector[key] ??= undefined;
      for (const { key, values = [] } of policy.pool.filter(isEquality)) mutation.nodeSelector[key] = values.join();
    } else if (conflicts.length === 0 && findMissingRequirements(spec, policy.pool).length > 0) {
      const message = `once enforced, it will confine this pod to nodes with ${formatSelector(policy.pool)}.`;
      violations.push({ policy, message, isWarning: true });
    }
  }

  const terms = getRequiredTerms(spec);
  const wanted = enforced.flatMap(({ pool }) => pool.filter((requirement) => !isEquality(requirement)));
  const distinct = wanted.filter((one, index) => wanted.findIndex((other) => isSameRequirement(one, other)) === index);
  const missing = findMissingRequirements(spec, distinct);
  const policy = enforced.find(({ pool }) => pool.some((requirement) => missing.includes(requirement)));
  if (policy && canAddToTerms(terms, missing)) mutation.terms = terms.map((term) => addToTerm(term, missing));
  else if (policy) {
    const message =
      `the pod has ${terms.length} nodeSelectorTerms. With ${formatSelector(missing)} in each, it would be larger ` +
      `than the ${MAX_ADDED_MIB} MiB that the API server takes. Write fewer terms, each with more values.`;
    violations.push({ policy, message });
  }
  return { mutation, violations };
}

/** For a pod with this webhook's own patch. It fails under a stored policy such as `pool=a,pool=b`, which no patch can satisfy. */
export function checkPatchedSpec(spec: PodSpec, policy: Policy): Violation[] {
  const missing = findMissingRequirements(spec, policy.pool);
  if (missing.length === 0) return [];
  const message =
    `the pod cannot be made to select ${formatSelector(missing)}, because the terms of ` +
    `${formatSelector(policy.pool)} contradict each other. Fix the policy's nodeSelector.`;
  return [{ policy, message }];
}

/** For a pod that has been through every mutating webhook. */
export function checkNodeSelection(spec: PodSpec, policy: Policy): Violation[] {
  const missing = findMissingRequirements(spec, policy.pool);
  if (missing.length === 0) return checkParseError(policy);
  const message =
    `the pod does not select ${formatSelector(missing)}, so it could run outside its pool. ` +
    "Another mutating webhook probably removed that: have it keep spec.nodeSelector and spec.affinity.";
  return [{ policy, message }];
}

function checkParseError(policy: Policy): Violation[] {
  return policy.parseError
    ? [{ policy, message: `it is invalid, and admits no pod until it is fixed. ${policy.parseError}` }]
    : [];
}

function checkContradictions(policies: Policy[]): Violation[] {
  const contradiction = policies.length > 1 ? findContradiction(policies.flatMap(({ pool }) => pool)) : undefined;
  const [policy, ...others] = policies.filter(({ pool }) =>
    pool.some((requirement) => contradiction?.includes(requirement)),
  );
  if (!contradiction || !policy) return [];
  const otherNames = others.map(({ displayName }) => `, with ${displayName},`).join("");
  return [
    {
      policy,
      message: `it asks${otherNames} for ${formatSelector(contradiction)}, which no node can have. Change a policy.`,
    },
  ];
}

function findConflictingKeys(nodeSelector: Labels | undefined, pool: Selector): string[] {
  const unmet = pool.filter(
    (r) => nodeSelector && Object.hasOwn(nodeSelector, r.key) && !satisfies(r, nodeSelector[r.key]),
  );
  return [...new Set(unmet.map(({ key }) => key))];
}

function buildConflictViolation(policy: Policy, selected: string): Violation {
  const cause = `the pod's nodeSelector has ${selected}, but its pool is ${formatSelector(policy.pool)}.`;
  if (policy.onConflict === "Deny") return { policy, message: `${cause} Remove ${selected} from the pod.` };
  return {
    policy,
    message: `${cause} That entry ${policy.mode === "Warn" ? "would be" : "was"} replaced.`,
    isWarning: true,
  };
}

/** Terms are alternatives, so each of them must carry every requirement. */
function addToTerm(term: NodeSelectorTerm, requirements: Selector): NodeSelectorTerm {
  const added = requirements.filter((requirement) => !hasRequirement(term, requirement));
  return { ...term, matchExpressions: [...(term.matchExpressions ?? []), ...added] };
}

/** It stops at the limit, so that the work never grows with the terms times the requirements. */
function canAddToTerms(terms: NodeSelectorTerm[], requirements: Selector): boolean {
  let bytesLeft = MAX_ADDED_MIB * 2 ** 20;
  return requirements.every((requirement) => {
    const { length } = JSON.stringify(requirement);
    return terms.every((term) => hasRequirement(term, requirement) || (bytesLeft -= length) >= 0);
  });
}

function findMissingTolerations({ tolerations }: PodSpec, policies: Policy[]): Toleration[] {
  const missing: Toleration[] = [];
  for (const wanted of policies.flatMap((policy) => policy.tolerations)) {
    // The cheap comparisons come first, because a pod may have a million.
    const isSame = (own: Toleration): boolean =>
      (own.key ?? "") === (wanted.key ?? "") &&
      (own.value ?? "") === (wanted.value ?? "") &&
      isSameToleration(own, wanted);
    if (!missing.some(isSame) && !tolerations?.some(isSame)) missing.push(wanted);
  }
  return missing;
}

/** The pool's requirements that neither the node selector nor every affinity term has. */
function findMissingRequirements(spec: PodSpec, pool: Selector): Selector {
  return pool.filter((requirement) => {
    if (isEquality(requirement)) return spec.nodeSelector?.[requirement.key] !== requirement.values?.[0];
    return !getRequiredTerms(spec).every((term) => hasRequirement(term, requirement));
  });
}

/** A pod without terms counts as having one empty term. */
function getRequiredTerms({ affinity }: PodSpec): NodeSelectorTerm[] {
  const terms = affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
  return terms?.length ? terms : [{}];
}

function hasRequirement({ matchExpressions }: NodeSelectorTerm, requirement: Requirement): boolean {
  return !!matchExpressions?.some((expression) => isSameRequirement(expression, requirement));
}

function isSameRequirement(a: { key: string; operator: string; values?: string[] }, b: Requirement): boolean {
  if (a.key !== b.key || a.operator !== b.operator || (a.values?.length ?? 0) !== (b.values?.length ?? 0)) return false;
  return (b.values ?? []).every((value, index) => value === a.values?.[index]);
}
