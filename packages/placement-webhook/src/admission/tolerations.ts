import { formatToleration, isDaemonPod, type Pod, type Quantity, type Toleration } from "@nodeyard/types";
import type { Policy } from "../policy/policy.ts";
import { TolerationSet } from "./toleration-set.ts";
import { truncate, type Violation } from "./violation.ts";

const MAX_LISTED = 5;

function buildExistsTolerations(effect: string, keys: string[]): Toleration[] {
  return keys.map((key) => ({ key, operator: "Exists", effect }));
}

const toNodeTaintKeys = (...names: string[]): string[] => names.map((name) => `node.kubernetes.io/${name}`);

/** From the admission plugins DefaultTolerationSeconds and PodTolerationRestriction. */
const DEFAULT_TOLERATIONS = [
  ...buildExistsTolerations("NoExecute", toNodeTaintKeys("not-ready", "unreachable")),
  ...buildExistsTolerations("NoSchedule", toNodeTaintKeys("memory-pressure")),
];

/** From the DaemonSet controller. */
const DAEMON_SET_TOLERATIONS = buildExistsTolerations(
  "NoSchedule",
  toNodeTaintKeys("disk-pressure", "pid-pressure", "unschedulable", "network-unavailable"),
);

/** For each extended resource that the pod names, whether it requests more than zero. A request takes precedence over a limit. */
function findExtendedResources({ spec }: Pod): Map<string, boolean> {
  const devices = new Map<string, boolean>();
  for (const { resources } of [...(spec?.containers ?? []), ...(spec?.initContainers ?? [])]) {
    const { limits, requests } = resources ?? {};
    for (const amounts of [limits, requests]) {
      for (const name in amounts) {
        if (!name.includes("/") || name.includes("kubernetes.io/") || devices.get(name)) continue;
        devices.set(name, isPositive(requests?.[name] ?? limits?.[name]));
      }
    }
  }
  return devices;
}

/** No suffix or exponent turns zero into more, and Kubernetes rounds any other amount up. */
function isPositive(amount: Quantity | undefined): boolean {
  return /^\s*\+?[0.]*[1-9]/.test(String(amount));
}

/** `granted` is what the pod may have for other reasons: it had them before, or its RuntimeClass adds them. */
export function checkTolerations(pod: Pod, policies: Policy[], granted: Toleration[]): Violation[] {
  if (!policies.some(({ allowedTolerations }) => allowedTolerations)) return [];
  const devices = findExtendedResources(pod);
  const common = new TolerationSet([
    ...granted,
    ...policies.flatMap(({ mode, tolerations }) => (mode === "Enforce" ? tolerations : [])),
    ...DEFAULT_TOLERATIONS,
    ...(isDaemonPod(pod) ? DAEMON_SET_TOLERATIONS : []),
  ]);
  // From the plugin ExtendedResourceToleration: a pod that asks for a device tolerates the taint of that name.
  const isExtendedResourceToleration = ({ key = "", effect }: Toleration): boolean =>
    effect === "NoSchedule" && !!devices.get(key);

  return policies.flatMap((policy) => {
    if (!policy.allowedTolerations) return [];
    const allowed = new TolerationSet([...policy.allowedTolerations, ...policy.tolerations]);
    const refused: Toleration[] = [];
    for (const own of pod.spec?.tolerations ?? []) {
      if (
        !allowed.covers(own) &&
        !isExtendedResourceToleration(own) &&
        !common.covers(own) &&
        refused.push(own) > MAX_LISTED
      )
        break;
    }
    if (refused.length === 0) return [];
    const named = refused.slice(0, MAX_LISTED).map((own) => truncate(formatToleration(own)));
    const cause =
      `the pod tolerates ${named.join(", ")}${refused.length > MAX_LISTED ? " and more" : ""}, which is not among ` +
      `the allowedTolerations (${policy.allowedTolerations.map(formatToleration).join(", ") || "none"}).`;
    // That plugin adds the toleration for a request of zero too, so the user may not have written it.
    const unused = refused.find(({ key = "" }) => devices.get(key) === false)?.key;
    const fix = unused
      ? `Its request for ${truncate(unused)} is zero: remove the request and any such toleration, or have that allowed.`
      : "Remove that from the pod, or have it allowed.";
    return [{ policy, message: `${cause} ${fix}` }];
  });
}
