// The values of node-syncer and kubelet-proxy, which run in one pod and read one file.
import { X509Certificate } from "node:crypto";
import { field, isLabelKey, VClusterAnnotation } from "@nodeyard/types";
import * as z from "zod";
import { chartValues } from "../common/chart-values.ts";
import { serviceConfig, tenantSchema } from "../common/schema.ts";
import { MODES, vclusterShape } from "./vcluster-values.ts";

const keyFilter = z
  .strictObject({
    allow: z.array(z.string()).optional().describe("If set, only these keys. * matches any text."),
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
    .describe("Whether responses include node-level usage, summed over the tenant's pods."),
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
    .describe("Subtracts the requests of all other pods from a real node's allocatable."),
  followHostNodes: z.boolean().optional().describe("For the chart: grants Node reads in fake mode with the proxy off."),
  kubeletProxy: kubeletProxy.prefault({}),
  podMapping: podMapping.prefault({}),
  ...vclusterShape,
  ...chartValues,
});

export type SharedNodesConfig = z.infer<typeof sharedNodesSchema>;
