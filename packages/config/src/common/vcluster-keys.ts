// The top level of a vcluster.yaml. The charts get these lists through `npm run generate`.
import { field, isMap } from "@nodeyard/types";
import * as z from "zod";
import type { Problem } from "../problem.ts";

const splitWords = (text: string): string[] => text.trim().split(/\s+/);

/** Only vCluster v0.20 and later has these. */
export const CURRENT_VCLUSTER_KEYS = splitWords(`
  controlPlane deletion deploy experimental exportKubeConfig external integrations logging networking platform plugins
  policies privateNodes sleep sleepMode snapshots`);

/** Those of the k3s, k0s, k8s and eks charts up to v0.19, except the ones that nodeyard or most charts have too. */
export const LEGACY_VCLUSTER_KEYS = splitWords(`
  admission api autoDeletePersistentVolumeClaims centralAdmission coredns defaultImageRegistry embeddedEtcd enableHA etcd
  fallbackHostDns globalAnnotations headless hostpathMapper init isolation job k3sToken mapServices multiNamespaceMode
  noopSyncer openshift plugin pro proLicenseSecret scheduler serverToken serviceCIDR storage telemetry vcluster
  volumeClaimTemplates workloadServiceAccount`);

/** Those that most charts have. See helm-keys.ts. */
const COMMON_HELM_KEYS = splitWords(`
  affinity annotations config controller fsGroup fullnameOverride ingress labels monitoring nameOverride podAnnotations
  podDisruptionBudget podLabels podSecurityContext priorityClassName proxy rbac securityContext service serviceAccount
  volumes`);

export const VCLUSTER_KEYS = [...CURRENT_VCLUSTER_KEYS, ...LEGACY_VCLUSTER_KEYS, ...COMMON_HELM_KEYS, "sync", "syncer"];

/** `unclear`: its only keys of v0.19 are those that nodeyard reads, so it may have been written for either. */
export type VClusterVersion = "current" | "legacy" | "unclear" | "none";

export function findVClusterVersion(values: unknown): VClusterVersion {
  const has = (path: string): boolean => (getValueAt(values, path) ?? undefined) !== undefined;
  if ([...CURRENT_VCLUSTER_KEYS, "sync.fromHost", "sync.toHost"].some(has)) return "current";
  const sync = getValueAt(values, "sync");
  const syncsMore = isMap(sync) && Object.keys(sync).some((key) => !["nodes", "fake-nodes"].includes(key));
  if (syncsMore || LEGACY_VCLUSTER_KEYS.some(has)) return "legacy";
  return has("sync") || has("syncer") ? "unclear" : "none";
}

/** The value at a path such as `sync.nodes`, or undefined. */
export function getValueAt(values: unknown, path: string): unknown {
  return path.split(".").reduce((parent, key) => (isMap(parent) ? parent[key] : undefined), values);
}

/** For a service that does not read this key. vCluster's defaults have it empty. */
export function allowOnlyEmpty(key: string): z.ZodOptional<z.ZodUnknown> {
  const message = `has no effect in this chart. To place its pods, write pod.${key}.`;
  return z
    .unknown()
    .refine((value) => Object.keys(value ?? {}).length === 0, message)
    .optional();
}

/** What else in a file says that its `nodeSelector` and `tolerations` are meant for the tenant's pods. */
export interface PlacementHints {
  /** It has a key of nodeyard's that goes with them. */
  hasOwnKey: boolean;
  /** It asks for a selector, and has no other. */
  needsSelector?: boolean;
}

/**
 * Up to v0.19, these two keys place vCluster's control plane. As a tenant's policy, they would send its pods to the
 * control plane's nodes.
 */
export function findAmbiguousPlacement(written: unknown, { hasOwnKey, needsSelector }: PlacementHints): Problem[] {
  const version = findVClusterVersion(written);
  if (version === "current" || (hasOwnKey && version === "none")) return [];

  // Kubernetes takes a pod's selector only as labels, and its tolerations only as objects.
  const labels = z.record(z.string(), field.text).safeParse(getValueAt(written, "nodeSelector")).data ?? {};
  const objects = z.array(field.anyMap).safeParse(getValueAt(written, "tolerations")).data ?? [];
  const buildProblem = (key: string, example: string): Problem => ({
    path: [key],
    message:
      "is ambiguous: up to v0.19 it places vCluster's control plane, and here it would place the tenant's pods. " +
      `If it is the control plane's, remove it from this file. If it is the tenant's, write it as text: ${example}.`,
  });
  return [
    ...(Object.keys(labels).length > 0 && !needsSelector ? [buildProblem("nodeSelector", "pool=a")] : []),
    ...(objects.length > 0 ? [buildProblem("tolerations", "[pool=a:NoSchedule]")] : []),
  ];
}
