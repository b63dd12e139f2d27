import { field, isCidr } from "@nodeyard/types";
import * as z from "zod";
import { chartValues } from "./common/chart-values.ts";
import { serviceConfig, tenantSchema } from "./common/schema.ts";

const cidrs = z.array(z.string().refine(isCidr, "is not a CIDR. Write an address and a length, such as 10.0.0.0/16."));
const portRange = field.text.pipe(
  z.string().regex(/^\d{1,5}(-\d{1,5})?$/, "is not a port. Write a number, or a range such as 30000-32767."),
);

/** SSH, etcd, the API and supervisor ports, the overlays of common CNIs, the kubelet and its neighbours, and node ports. */
const RESERVED_PORTS = [
  "22",
  "2379-2381",
  "4789",
  "6443-6444",
  "8472",
  "9345",
  "10248-10260",
  "30000-32767",
  "51820-51821",
];

const nginx = z.strictObject({
  nodeSelector: field.labels
    .default({})
    .describe("The nodes that run proxies. Default: those that Karpenter does not own."),
  reservedPorts: z.array(portRange).default(RESERVED_PORTS).describe("Ports and port ranges that no Service may use."),
  healthPort: z
    .int()
    .min(1)
    .max(65_535)
    .default(10_260)
    .describe("For the chart: the port of each proxy's health check, on its node."),
  workers: z.int().min(1).default(2).describe("NGINX's worker processes on each node."),
  program: z.string().default("nginx"),
  streamModule: z.string().optional().describe("The path of ngx_stream_module.so, if it is not built in."),
});

const host = z.strictObject({
  namespace: field.dnsLabel.optional().describe("Where the mirrors are created. Default: the service's own namespace."),
  machineCidrs: cidrs.default([]).describe("The only addresses that the host sends traffic to."),
  trustNodes: z
    .boolean()
    .default(false)
    .describe(
      "Whether a Node's own address counts where no claim has one. Only if machineCidrs is the tenant's alone.",
    ),
  loadBalancerIpCidrs: cidrs.default([]).describe("The addresses that a Service may ask for."),
  allowedAnnotations: z
    .array(z.string())
    .default([])
    .describe("The Service annotations that are copied to the mirror. An entry may end in *."),
  class: z.string().optional().describe("The loadBalancerClass of the mirrors."),
  maxServices: z.int().min(0).default(10),
  maxPorts: z
    .int()
    .min(0)
    .default(50)
    .describe("The total for all the tenant's Services. Each can take a node port of the host."),
  maxPortsPerService: z.int().min(1).default(20),
  maxSourceRanges: z
    .int()
    .min(0)
    .default(500)
    .describe("The total for all the tenant's Services, counted once for each port."),
  patience: field.milliseconds
    .prefault("30s")
    .describe("How long the host may take to assign an address before the tenant gets a warning."),
});

export const configSchema = serviceConfig({
  ...chartValues,
  tenant: tenantSchema,
  claimNamespace: field.dnsLabel
    .optional()
    .describe("Where the tenant's MachineClaims are. Without it, no Node is touched."),
  loadBalancer: z
    .strictObject({
      backEnd: z.enum(["nginx", "host", "none"]).default("nginx"),
      class: z
        .string()
        .optional()
        .describe("Serve only Services of this loadBalancerClass. Default: only those with none."),
      nodePortsFirewalled: z
        .boolean()
        .default(false)
        .describe(
          "Whether a firewall closes node ports to the outside, so that a Service with source ranges may have them.",
        ),
      nginx: nginx.prefault({}),
      host: host.prefault({}),
    })
    .prefault({}),
}).superRefine(({ loadBalancer: { backEnd, host } }, context) => {
  if (backEnd !== "host" || host.machineCidrs.length > 0) return;
  const message =
    "is missing. List the ranges of the tenant's machines, so that it cannot send the host's traffic elsewhere.";
  context.addIssue({ code: "custom", path: ["loadBalancer", "host", "machineCidrs"], message });
});

export type Config = z.infer<typeof configSchema>;
export type HostConfig = z.infer<typeof host>;
