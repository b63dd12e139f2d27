// Top-level keys that most charts have. vCluster's had them too up to v0.19, for its control plane, so the rest of a file
// says whose they are. `nodeyard.readHelmKeys` in the library chart has the same rules, and e2e/charts/helm-keys.test.ts compares the two.
import { isMap } from "@nodeyard/types";
import type { Problem } from "../problem.ts";
import { findVClusterVersion, getValueAt, type VClusterVersion } from "./vcluster-keys.ts";

/** Each is another name for a key of `pod`. */
export const POD_ALIASES = {
  affinity: "affinity",
  podAnnotations: "annotations",
  podLabels: "labels",
  priorityClassName: "priorityClassName",
  serviceAccount: "serviceAccount",
} as const;

const FIXED_NAMES = "The services find their objects by name, so the names are fixed. Remove it.";
const FIXED_SECURITY = "Each pod has a fixed security context, with only the privileges that it needs. Remove it.";

/** Keys that would have no effect in our charts, each with its fix. */
export const REFUSED_HELM_KEYS: Record<string, string> = {
  annotations: "Write podAnnotations, or remove it.",
  config: "Write the service's own keys at the top level.",
  controller: "Write the service's own keys at the top level.",
  fsGroup: FIXED_SECURITY,
  fullnameOverride: FIXED_NAMES,
  ingress: "No service takes traffic from an Ingress. Remove it.",
  labels: "Write podLabels, or remove it.",
  monitoring: "Write metrics.serviceMonitor, or remove it.",
  nameOverride: FIXED_NAMES,
  podDisruptionBudget: "Each service has a budget of one unavailable pod. Remove it.",
  podSecurityContext: FIXED_SECURITY,
  proxy: "To reach a cluster through a proxy, set proxy-url in its kubeconfig. Remove it.",
  rbac: "The chart always makes the roles that its service needs. Remove it.",
  securityContext: FIXED_SECURITY,
  service: "The chart's Services cannot be changed. Remove it.",
  volumes: "No volume can be added. Remove it.",
};

const ACCOUNT_KEYS = ["create", "name", "annotations", "automount"];

/** Like `empty` in Helm's templates. */
export function isEmpty(value: unknown): boolean {
  return !value || (typeof value === "object" && Object.keys(value).length === 0);
}

/** Finds those of these keys that the schema accepts, but that would have no effect. */
export function checkHelmKeys(values: Record<string, unknown>): Problem[] {
  const version = findVClusterVersion(values);
  const refused = Object.entries(REFUSED_HELM_KEYS)
    .filter(([key]) => !isEmpty(values[key]) && !isVClusterKey(key, values[key], version))
    .map(([key, fix]) => ({ path: [key], message: `has no effect in this chart. ${fix}` }));
  return version === "legacy" ? refused : [...refused, ...checkAliases(values, version)];
}

function isVClusterKey(key: string, value: unknown, version: VClusterVersion): boolean {
  // vCluster still has rbac, and never had rbac.create.
  if (key === "rbac") return version !== "none" && !(isMap(value) && "create" in value);
  return version === "legacy" || version === "unclear";
}

function checkAliases(values: Record<string, unknown>, version: VClusterVersion): Problem[] {
  const pod = isMap(values.pod) ? values.pod : {};
  return Object.entries(POD_ALIASES).flatMap(([alias, key]): Problem[] => {
    const value = values[alias];
    if (isEmpty(value)) return [];
    if (version === "unclear") {
      const message = `is ambiguous: up to v0.19 it is for vCluster's control plane. If it is, remove it from this file. If it is for this chart's pods, write pod.${key}.`;
      return [{ path: [alias], message }];
    }
    if (!isEmpty(pod[key])) return [{ path: [alias], message: `cannot be set together with pod.${key}. Keep one.` }];
    // The schema lets these through, because vCluster's has more keys.
    const unknown = alias === "serviceAccount" && isMap(value) ? Object.keys(value) : [];
    return unknown
      .filter((name) => !ACCOUNT_KEYS.includes(name))
      .map((name) => ({
        path: [alias, name],
        message: `is not a known key. Remove it, or use one of ${ACCOUNT_KEYS.join(", ")}.`,
      }));
  });
}

interface KeyRule {
  alias: keyof typeof POD_ALIASES;
  isRefused: (key: string, map: Record<string, unknown>) => boolean;
  message: string;
}

const KEY_RULES: KeyRule[] = [
  {
    alias: "podLabels",
    isRefused: (key) => /^(app\.kubernetes\.io\/(name|instance)|pod-template-hash|nodeyard\.dev\/.*)$/.test(key),
    message: "is the chart's own, and selects its pods. Use another key.",
  },
  {
    alias: "podAnnotations",
    isRefused: (key) => key === "checksum/values",
    message: "is the chart's own, and restarts its pods when the values change. Use another key.",
  },
  {
    alias: "serviceAccount",
    isRefused: (key, account) => key === "annotations" && account.create === false && !isEmpty(account.annotations),
    message: "has no effect with create: false. Set it on your own ServiceAccount.",
  },
];

/** Finds the pod settings that the chart would reject, under `pod` or an alias. It also works on `global.nodeyard`. */
export function checkPodSettings(values: Record<string, unknown>): Problem[] {
  const readsAliases = findVClusterVersion(values) !== "legacy";
  return KEY_RULES.flatMap(({ alias, isRefused, message }) =>
    [...(readsAliases ? [alias] : []), `pod.${POD_ALIASES[alias]}`].flatMap((path) => {
      const map = getValueAt(values, path);
      const keys = isMap(map) ? Object.keys(map).filter((key) => isRefused(key, map)) : [];
      return keys.map((key) => ({ path: [...path.split("."), key], message }));
    }),
  );
}
