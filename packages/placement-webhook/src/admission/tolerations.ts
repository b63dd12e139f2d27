import type { Policy } from "@nodeyard/config/placement-webhook";
import { formatToleration, isDaemonPod, type Pod, type Quantity, type Toleration } from "@nodeyard/types";
import { type Finding, shorten } from "./finding.ts";
import { TolerationSet } from "./toleration-set.ts";

const MAX_NAMED = 5;

function exists(effect: string, keys: string[]): Toleration[] {
  return keys.map((key) => ({ key, operator: "Exists", effect }));
}

const nodeConditions = (...names: string[]): string[] => names.map((name) => `node.kubernetes.io/${name}`);

/** From the admission plugins DefaultTolerationSeconds and PodTolerationRestriction. */
const FOR_ANY_POD = [
  ...exists("NoExecute", nodeConditions("not-ready", "unreachable")),
  ...exists("NoSchedule", nodeConditions("memory-pressure")),
];

/** From the DaemonSet controller. */
const FOR_DAEMONS = exists(
  "NoSchedule",
  nodeConditions("disk-pressure", "pid-pressure", "unschedulable", "network-unavailable"),
);

/** Whether the pod asks for any of each extended resource that it names. A request stands before a limit. */
function findDevices({ spec }: Pod): Map<string, boolean> {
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
export function checkTolerations(pod: Pod, policies: Policy[], granted: Toleration[]): Finding[] {
  if (!policies.some(({ allowedTolerations }) => allowedTolerations)) return [];
  const devices = findDevices(pod);
  const common = new TolerationSet([
    ...granted,
    ...policies.flatMap(({ mode, tolerations }) => (mode === "Enforce" ? tolerations : [])),
    ...FOR_ANY_POD,
    ...(isDaemonPod(pod) ? FOR_DAEMONS : []),
  ]);
  // From the plugin ExtendedResourceToleration: a pod that asks for a device tolerates the taint of that name.
  const isForDevice = ({ key = "", effect }: Toleration): boolean => effect === "NoSchedule" && !!devices.get(key);

  return policies.flatMap((policy) => {
    if (!policy.allowedTolerations) return [];
    const allowed = new TolerationSet([...policy.allowedTolerations, ...policy.tolerations]);
    const refused: Toleration[] = [];
    for (const own of pod.spec?.tolerations ?? []) {
      if (!allowed.covers(own) && !isForDevice(own) && !common.covers(own) && refused.push(own) > MAX_NAMED) break;
    }
    if (refused.length === 0) return [];
    const named = refused.slice(0, MAX_NAMED).map((own) => shorten(formatToleration(own)));
    const cause =
      `the pod tolerates ${named.join(", ")}${refused.length > MAX_NAMED ? " and more" : ""}, which is not among ` +
      `the allowedTolerations (${policy.allowedTolerations.map(formatToleration).join(", ") || "none"}).`;
    // That plugin adds the toleration for a request of zero too, so the user may not have written it.
    const unused = refused.find(({ key = "" }) => devices.get(key) === false)?.key;
    const fix = unused
      ? `Its request for ${shorten(unused)} is zero: remove the request and any such toleration, or have that allowed.`
      : "Remove that from the pod, or have it allowed.";
    return [{ policy, message: `${cause} ${fix}` }];
  });
}
