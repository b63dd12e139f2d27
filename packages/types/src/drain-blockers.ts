import * as z from "zod";
import { isConditionTrue } from "./conditions.ts";
import { parseDuration } from "./duration.ts";
import { parseJson } from "./json.ts";
import { isDeleting, isFinished, isStaticPod, type Pod, type PodDisruptionBudget, toKey } from "./objects.ts";
import { ClaimAnnotation, type MachineClaim } from "./resources/machine-claim.ts";
import { matchesSelector, type Selector, toSelector } from "./selector.ts";
import { tolerates } from "./toleration.ts";
import { DISRUPTED_TAINT } from "./vendor/karpenter.ts";

export const DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt";
/** Karpenter stops waiting for a pod this long after its grace period. */
const STUCK_TERMINATING_MS = 60_000;
/** The default grace period. A pod that goes within it holds nothing up. */
const SLOW_TERMINATION_MS = 30_000;

/** A pod that keeps a node's drain from finishing. Its names are the tenant's text. */
export interface DrainBlocker {
  /** NAMESPACE/NAME. */
  pod: string;
  reason: "PodDisruptionBudget" | "DoNotDisrupt" | "Terminating";
  /** The PodDisruptionBudgets, in the pod's namespace, that refuse its eviction. */
  budgets?: string[];
}

const blockersSchema: z.ZodType<DrainBlocker[]> = z.array(
  z.object({
    pod: z.string(),
    reason: z.enum(["PodDisruptionBudget", "DoNotDisrupt", "Terminating"]),
    budgets: z.array(z.string()).optional(),
  }),
);

/** As the shim last saw them. */
export function getDrainBlockers(claim: MachineClaim): DrainBlocker[] {
  return parseJson(claim.metadata.annotations?.[ClaimAnnotation.drainBlockers] ?? "[]", blockersSchema) ?? [];
}

export function describeDrainBlocker({ pod, reason, budgets = [] }: DrainBlocker): string {
  switch (reason) {
    case "PodDisruptionBudget":
      return budgets.length > 1
        ? `the pod ${pod} is held by the PodDisruptionBudgets ${budgets.join(" and ")}, and no pod with more than one can be evicted`
        : `the pod ${pod} is held by the PodDisruptionBudget ${budgets.join()}`;
    case "DoNotDisrupt":
      return `the pod ${pod} has the annotation ${DO_NOT_DISRUPT}`;
    case "Terminating":
      return `the pod ${pod} is still terminating`;
  }
}

/** Karpenter's `IsWaitingEviction`. It evicts no other pod, so a wait for one would never end. */
export function isWaitingEviction(pod: Pod, now: number): boolean {
  const { metadata, spec } = pod;
  const isStuck = now - Date.parse(metadata.deletionTimestamp ?? "") > STUCK_TERMINATING_MS;
  const isTolerant = spec?.tolerations?.some((toleration) => tolerates(toleration, DISRUPTED_TAINT));
  return !isFinished(pod) && !isStuck && !isStaticPod(pod) && !isTolerant;
}

/** Which of one node's pods hold up its drain, or would. Those that are only terminating come last. */
export function findDrainBlockers(pods: Pod[], budgets: PodDisruptionBudget[], now: number): DrainBlocker[] {
  const blockers = pods.flatMap((pod): DrainBlocker | [] => {
    const key = toKey(pod.metadata);
    if (!isWaitingEviction(pod, now)) return [];
    if (isDeleting(pod)) return isSlowToTerminate(pod, now) ? { pod: key, reason: "Terminating" } : [];
    if (isDoNotDisruptActive(pod, now)) return { pod: key, reason: "DoNotDisrupt" };
    const names = listRefusingBudgets(pod, budgets).map(({ metadata }) => metadata.name);
    return names.length > 0 ? { pod: key, reason: "PodDisruptionBudget", budgets: names.sort() } : [];
  });
  const rank = ({ reason }: DrainBlocker): number => Number(reason === "Terminating");
  return blockers.sort((a, b) => rank(a) - rank(b) || a.pod.localeCompare(b.pod));
}

function isSlowToTerminate({ metadata }: Pod, now: number): boolean {
  const start = Date.parse(metadata.deletionTimestamp ?? "") - (metadata.deletionGracePeriodSeconds ?? 0) * 1000;
  return now - start > SLOW_TERMINATION_MS;
}

/** The value is "true", or a duration that counts from the pod's start. Karpenter ignores any other. */
function isDoNotDisruptActive({ metadata, status }: Pod, now: number): boolean {
  const value = metadata.annotations?.[DO_NOT_DISRUPT];
  if (value === undefined || value === "true") return value === "true";
  try {
    return parseDuration(value) > (status?.startTime ? now - Date.parse(status.startTime) : 0);
  } catch {
    return false;
  }
}

/** As the API server's eviction endpoint decides. */
function listRefusingBudgets(pod: Pod, budgets: PodDisruptionBudget[]): PodDisruptionBudget[] {
  if (pod.status?.phase === "Pending") return [];
  const matching = budgets.filter((budget) => isCovered(pod, budget));
  if (matching.length > 1) return matching;
  return matching.filter(({ spec, status }) => {
    const { disruptionsAllowed = 0, currentHealthy = 0, desiredHealthy = 0 } = status ?? {};
    const allowsUnready =
      spec?.unhealthyPodEvictionPolicy === "AlwaysAllow" || (desiredHealthy > 0 && currentHealthy >= desiredHealthy);
    return disruptionsAllowed <= 0 && (isConditionTrue(pod, "Ready") || !allowsUnready);
  });
}

function isCovered(pod: Pod, { metadata, spec }: PodDisruptionBudget): boolean {
  if (!spec?.selector || metadata.namespace !== pod.metadata.namespace) return false;
  const { matchLabels = {}, matchExpressions = [] } = spec.selector;
  return matchesSelector([...toSelector(matchLabels), ...(matchExpressions as Selector)], pod.metadata.labels);
}
