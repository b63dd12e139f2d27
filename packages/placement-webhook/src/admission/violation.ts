import type { Policy } from "../policy/policy.ts";

/** A way in which a request breaks a policy. The message gives the cause, then the fix. */
export interface Violation {
  policy: Policy;
  message: string;
  /** The request is allowed, with a warning. */
  isWarning?: boolean;
}

export interface AdmissionResult {
  denial?: string;
  warnings: string[];
}

export function buildResult(violations: Violation[]): AdmissionResult {
  const denials = new Set<string>();
  const warnings = new Set<string>();
  for (const { policy, message, isWarning } of violations) {
    if (isWarning) warnings.add(`${policy.displayName}: ${message}`);
    else if (policy.mode === "Warn") warnings.add(`${policy.displayName} would deny this: ${message}`);
    else denials.add(`${policy.displayName}: ${message}`);
  }
  return { denial: [...denials].join(" ") || undefined, warnings: [...warnings] };
}

/** Longer than any valid name, or key with its value. */
const MAX_QUOTED_LENGTH = 400;

/** For a pod's own text in a message. Admission comes before validation, so it may have any length. */
export function truncate(text: string): string {
  return text.length > MAX_QUOTED_LENGTH ? `${text.slice(0, MAX_QUOTED_LENGTH)}...` : text;
}
