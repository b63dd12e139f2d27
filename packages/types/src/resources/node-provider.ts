import * as z from "zod";
import { commonStatus } from "../conditions.ts";
import { API_VERSION } from "../label-keys.ts";
import type { KubeObject } from "../objects.ts";
import { clusterScoped } from "../resource.ts";
import { bcmSchema } from "./bcm.ts";
import { clusterApiSchema } from "./capi-provider.ts";
import { customSchema } from "./custom-provider.ts";
import { celRule, type Definition } from "./definition.ts";
import { machineClaimDefinition } from "./machine-claim.ts";
import { sshSchema } from "./metal-provider.ts";
import { properties, publishedType } from "./node-type.ts";
import { terraformSchema } from "./tofu-provider.ts";
import { harvesterSchema, kubeVirtSchema } from "./vm-provider.ts";

/** A kind of vCluster Platform's that we do not support. It is in the schema so that its refusal can name the alternative. */
function rejectKind(kind: string, alternative: string): z.ZodOptional<z.ZodObject> {
  return z
    .looseObject({})
    .meta(celRule("false", `${kind} is not supported. ${alternative}`))
    .optional();
}

export const BUILT_IN_KINDS = ["kubeVirt", "harvester", "terraform", "ssh", "clusterAPI", "bcm"] as const;
const KIND_KEYS = [...BUILT_IN_KINDS, "custom"];

const spec = z
  .object({
    displayName: z.string().optional(),
    properties: properties.optional().describe("Properties of all its types. A type's own take precedence."),
    allowedNamespaces: z.array(z.string()).optional().describe("Where claims may come from. Absent: anywhere."),
    providerID: z
      .enum(["nodeyard", "native"])
      .optional()
      .describe("native gives new nodes the infrastructure's own ID. Default: native for clusterAPI, else nodeyard."),
    kubeVirt: kubeVirtSchema.optional(),
    harvester: harvesterSchema.optional(),
    terraform: terraformSchema.optional(),
    ssh: sshSchema.optional(),
    clusterAPI: clusterApiSchema.optional(),
    bcm: bcmSchema.optional(),
    custom: customSchema.optional().describe("For a provider of your own."),
    metal3: rejectKind("metal3", "Use clusterAPI, with a Metal3MachineTemplate."),
  })
  .meta({
    "x-kubernetes-validations": [
      {
        rule: `[${KIND_KEYS.map((kind) => `has(self.${kind})`).join(", ")}].exists_one(isSet, isSet)`,
        message: `set exactly one of ${KIND_KEYS.join(", ")}`,
      },
      {
        rule: "!(has(self.ssh) || has(self.bcm)) || !has(self.providerID) || self.providerID != 'native'",
        message: "the hosts of ssh and bcm have no ID of their own: remove providerID",
      },
    ],
  });

const status = commonStatus.extend({
  servedBy: z.string().optional().describe("The namespace of the one install that builds this provider's machines."),
  heartbeatTime: z
    .string()
    .meta({ format: "date-time" })
    .optional()
    .describe("Renewed every 20 s while that install runs, by its own clock. Absent once it has stopped."),
  nodeTypes: z.array(publishedType).optional().describe("The node types that it offers, and their availability."),
});

export interface NodeProvider extends KubeObject {
  spec: z.infer<typeof spec>;
  status?: z.infer<typeof status>;
}

/** How often a running provider renews `status.heartbeatTime`. */
export const PROVIDER_HEARTBEAT_MS = 20_000;

export const NodeProviders = clusterScoped<NodeProvider>(API_VERSION, "NodeProvider");

export const nodeProviderDefinition: Definition = {
  resource: NodeProviders,
  description: "A source of machines, and the types of machine that it offers.",
  spec,
  status,
  columns: {},
};

/** Each chart installs alone, so the shim's and every provider's ships both. */
export const CLAIM_DEFINITIONS = [machineClaimDefinition, nodeProviderDefinition];

export function hasNativeProviderIds({ spec }: NodeProvider): boolean {
  return spec.providerID ? spec.providerID === "native" : spec.clusterAPI !== undefined;
}

export function allowsNamespace(provider: NodeProvider, namespace: string): boolean {
  return provider.spec.allowedNamespaces?.includes(namespace) ?? true;
}
