// node-syncer and kubelet-proxy run in one pod and read one file, and neither may import the other.
import { X509Certificate } from "node:crypto";
import {
  field,
  formatSelector,
  isLabelKey,
  type Selector,
  type Toleration,
  toSelector,
  VClusterAnnotation,
  VClusterLabel,
} from "@nodeyard/types";
import * as z from "zod";
import { chartValues } from "../common/chart-values.ts";
import { resolveTenant, serviceConfig, type Tenant, tenantSchema } from "../common/schema.ts";
import { findAmbiguousPlacement, getValueAt } from "../common/vcluster-keys.ts";
import type { Problem } from "../problem.ts";
import { checkPodNamespaces } from "./pod-namespaces.ts";
import { type Mode, MODES, readVClusterOptions, vclusterShape } from "./vcluster-values.ts";

const keyFilter = z
  .strictObject({
    allow: z.array(z.string()).optional().describe("If set, only these keys. * stands for any text."),
    deny: z.array(z.string()).default([]).describe("Never these keys."),
  })
  .prefault({});
export type KeyFilter = z.infer<typeof keyFilter>;

const copy = z.strictObject({
  labels: keyFilter,
  annotations: keyFilter,
  taints: keyFilter,
  images: z.boolean().optional().describe("Shows the names of all images on a node, other tenants' too."),
  hostAddress: z.boolean().default(false).describe("Shows a node's own address as its ExternalIP, for NodePorts."),
});

const kubeletProxy = z.strictObject({
  enabled: z.boolean().default(true).describe("Whether nodes have the proxy as their kubelet's address."),
  byIP: z.boolean().default(false).describe("Gives each node a Service that selects the chart's pods."),
  domain: z
    .string()
    .refine(
      (domain) => isLabelKey(`${domain}/x`) && domain.length < 190,
      "is not a domain. Write one such as nodes.example.internal.",
    )
    .default("nodes.nodeyard.internal"),
  port: z.int().min(1).max(65_535).default(10_250).describe("The port that nodes publish."),
  nodeTotals: z
    .boolean()
    .default(true)
    .describe("Whether replies hold a node's figures, summed over the tenant's pods."),
  upstream: z.enum(["Kubelet", "APIServer"]).default("Kubelet").describe("APIServer needs nodes/proxy on the host."),
  verifyKubelets: z
    .boolean()
    .default(true)
    .describe("False sends the proxy's token to whatever answers at a node's address."),
  kubeletCA: z
    .string()
    .refine(isCertificateBundle, "is not a PEM certificate. Give the file's text, as with Helm's --set-file.")
    .optional()
    .describe("PEM certificates that are trusted for kubelets, besides the host's CA."),
});

function isCertificateBundle(text: string): boolean {
  try {
    const blocks = text.split(/(?=-----BEGIN )/).filter((block) => block.startsWith("-----BEGIN "));
    return blocks.map((block) => new X509Certificate(block)).length > 0;
  } catch {
    return false;
  }
}

const podMapping = z.strictObject({
  selector: field.selector
    .optional()
    .describe("The tenant's objects in its host namespace. Default: vCluster's label."),
  nameAnnotation: field.labelKey.default(VClusterAnnotation.objectName),
  namespaceAnnotation: field.labelKey.default(VClusterAnnotation.objectNamespace),
  uidAnnotation: field.labelKey.default(VClusterAnnotation.objectUid),
});

export const sharedNodesSchema = serviceConfig({
  tenant: tenantSchema,
  mode: z.enum(MODES).optional().describe("Default: what vCluster's values say, else fake."),
  nodeSelector: field.selector
    .optional()
    .describe("The pool. It confines the tenant's pods, except in selector-and-used mode."),
  tolerations: z
    .array(field.toleration)
    .default([])
    .describe("Enforced on the tenant's pods. The taints that they cover are hidden."),
  gracePeriod: field.milliseconds.prefault("10s").describe("How long a node stays after its last pod."),
  copy: copy.prefault({}),
  subtractOtherPods: z
    .boolean()
    .default(false)
    .describe("Takes what others' pods request off a real node's allocatable."),
  followHostNodes: z.boolean().optional().describe("For the chart: grants Node reads in fake mode with the proxy off."),
  kubeletProxy: kubeletProxy.prefault({}),
  podMapping: podMapping.prefault({}),
  ...vclusterShape,
  ...chartValues,
});

export type SharedNodesConfig = z.infer<typeof sharedNodesSchema>;

/** The config with vCluster's forms resolved. */
export interface SharedNodesSettings extends Pick<SharedNodesConfig, "copy" | "kubeletProxy" | "subtractOtherPods"> {
  tenant: Tenant;
  mode: Mode;
  nodeSelector: Selector;
  /** Whether the selector confines the tenant's pods, which the chart's PlacementPolicy sees to. */
  isConfined: boolean;
  tolerations: Toleration[];
  gracePeriodMs: number;
  podMapping: Required<SharedNodesConfig["podMapping"]>;
}

export function resolveSharedNodes(config: SharedNodesConfig, serviceNamespace: string): SharedNodesSettings {
  const vcluster = readVClusterOptions(config, config.nodeSelector);
  const tenant = resolveTenant(config.tenant, serviceNamespace);
  const mode = config.mode ?? vcluster.mode ?? "fake";
  const nodeSelector = vcluster.selectors[0] ?? config.nodeSelector ?? [];
  // vCluster enforces its selector whichever nodes it shows, so no mode of ours lifts that.
  const isEnforced = vcluster.enforcesSelector && (vcluster.selectors.length > 0 || mode !== "selector-and-used");
  return {
    tenant,
    mode,
    nodeSelector,
    isConfined: nodeSelector.length > 0 && (mode === "selector" || isEnforced),
    tolerations: [...config.tolerations, ...vcluster.tolerations],
    gracePeriodMs: config.gracePeriod,
    copy: { ...config.copy, images: config.copy.images ?? vcluster.showsImages ?? false },
    subtractOtherPods: config.subtractOtherPods,
    kubeletProxy: config.kubeletProxy,
    podMapping: {
      ...config.podMapping,
      selector: config.podMapping.selector ?? toSelector({ [VClusterLabel.managedBy]: tenant.name }),
    },
  };
}

export function checkSharedNodes(
  config: SharedNodesConfig,
  { namespace }: { namespace: string },
  written: unknown,
): Problem[] {
  const vcluster = readVClusterOptions(config, config.nodeSelector);
  const { tenant, mode, nodeSelector } = resolveSharedNodes(config, namespace);
  const needsSelector = !!config.mode?.startsWith("selector") && vcluster.selectors.length === 0;
  const ambiguous = findAmbiguousPlacement(written, { hasOwnKey: !!config.mode, needsSelector });
  const problems = [...ambiguous, ...checkPodNamespaces(config, tenant.namespace), ...checkUpstream(config, written)];
  // What follows takes those keys for ours.
  if (ambiguous.length > 0) return problems;
  const add = (key: string, message: string): number => problems.push({ path: [key], message });

  // Beside nodeyard, vCluster itself may be left on fake nodes, so "fake" under sync contradicts nothing.
  if (vcluster.mode && vcluster.mode !== "fake" && vcluster.mode !== mode) {
    add("mode", `is ${mode}, but the values under sync mean ${vcluster.mode}. Keep one of them.`);
  }
  const formatSorted = (selector: Selector): string =>
    formatSelector(selector.toSorted((a, b) => a.key.localeCompare(b.key)));
  for (const [key, other] of Object.entries({ nodeSelector: config.nodeSelector, sync: vcluster.selectors[1] })) {
    if (!other?.length || formatSorted(other) === formatSorted(nodeSelector)) continue;
    add(
      key,
      `has ${formatSelector(other)}, which differs from the selector under sync, ${formatSelector(nodeSelector)}. Keep one of them.`,
    );
  }
  if (mode.startsWith("selector") && nodeSelector.length === 0) {
    add("mode", `is ${mode}, which needs a nodeSelector. Add one, or write mode: all.`);
  }
  if (mode === "fake" && config.subtractOtherPods) {
    add("subtractOtherPods", "needs real nodes, because a fake one has no true size. Choose another mode.");
  }
  for (const key of ["images", "hostAddress"] as const) {
    const message = "needs real nodes, because nothing is copied to a fake one. Remove it, or choose another mode.";
    if (mode === "fake" && config.copy[key]) problems.push({ path: ["copy", key], message });
  }
  return problems;
}

/** Only the proxy's own connections to kubelets can be verified. */
function checkUpstream({ kubeletProxy }: SharedNodesConfig, written: unknown): Problem[] {
  const { upstream, verifyKubelets, kubeletCA } = kubeletProxy;
  const problems: Problem[] = [];
  const add = (key: string, message: string): number => problems.push({ path: ["kubeletProxy", key], message });
  const unused = "has no effect when the host's API server dials the kubelets. Remove it, or";
  if (upstream === "APIServer" && getValueAt(written, "kubeletProxy.verifyKubelets") === true)
    add("verifyKubelets", `${unused} write upstream: Kubelet.`);
  if (kubeletCA && upstream === "APIServer") add("kubeletCA", `${unused} remove upstream.`);
  else if (kubeletCA && !verifyKubelets)
    add("kubeletCA", "has no effect with verifyKubelets: false. Remove one of them.");
  return problems;
}
