// Why an API server refused a pod. Only its message tells one admission plugin from another.
import type { Diagnosis } from "./diagnosis.ts";

/** The fix for each kind of refusal, from the name that its pattern captures and the cluster's part in it. */
const FIXES: [RegExp, (name: string, where: string) => string][] = [
  [
    /exceeded quota: ([^\s,]+)/,
    (name, where) => `Raise the ResourceQuota ${name} ${where}, lower the pod's requests, or remove other pods there.`,
  ],
  [
    /failed quota: ([^\s:]+): must specify/,
    (name, where) => `Give each container those requests and limits, which the ResourceQuota ${name} ${where} counts.`,
  ],
  [
    /(?:usage|limit to request ratio) per (?:Container|Pod) is/,
    (_, where) => `Keep the pod's requests and limits within the LimitRange ${where}, or change that.`,
  ],
  [
    /violates PodSecurity/,
    (_, where) => `Change the pod's securityContext, or the label pod-security.kubernetes.io/enforce ${where}.`,
  ],
  [
    /serviceaccount "([^"]+)" not found/,
    (name, where) => `Create the ServiceAccount ${name} ${where}, or name another.`,
  ],
  [/failed calling webhook "([^"]+)"/, (name) => `The webhook ${name} does not answer. Check that its service runs.`],
];

/** For a controller's pod, or for the copy of a pod that vCluster writes to the host. */
export function diagnoseDenial(message = "", refuser: "host" | "own" = "own"): Diagnosis {
  const where = refuser === "host" ? "in the vCluster's namespace on the host" : "in the pod's namespace";
  const [fix = `Change the pod so that ${refuser === "host" ? "the host" : "its cluster"} admits it.`] = FIXES.flatMap(
    ([pattern, describe]) => {
      const match = pattern.exec(message);
      return match ? describe(match[1] ?? "", where) : [];
    },
  );
  return { reason: "Denied", cause: `The pod was refused: ${message.replace(/^.*denied the request: /s, "")}`, fix };
}
