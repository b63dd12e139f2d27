export interface Diagnosis {
  /** One CamelCase word, as in a condition. */
  reason: string;
  cause: string;
  fix: string;
}

/** An object on the way from the pod to the cause. */
export interface Step {
  kind: string;
  name: string;
  finding: string;
}

export interface Explanation extends Diagnosis {
  steps: Step[];
  /** NAMESPACE/NAME of the pod that was explained, which for a workload is one of its pods. */
  pod?: string;
}

/** Another component's status. Its message is shown whole, and never parsed. */
export function diagnoseStatus(
  { reason = "Unknown", message = "" }: { reason?: string; message?: string },
  fix: string,
): Diagnosis {
  return { reason, cause: message, fix };
}

export function prependSteps(steps: Step[], result: Diagnosis & { steps?: Step[] }): Explanation {
  return { ...result, steps: [...steps, ...(result.steps ?? [])] };
}
