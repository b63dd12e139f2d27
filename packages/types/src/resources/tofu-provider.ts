// A NodeProvider's spec.terraform, and the NodeEnvironment.
import * as z from "zod";
import { commonStatus } from "../conditions.ts";
import { API_VERSION } from "../label-keys.ts";
import type { KubeObject } from "../objects.ts";
import { namespaced } from "../resource.ts";
import { celRule, type Definition, durationSchema } from "./definition.ts";
import { nodeType, nodeTypes, properties } from "./node-type.ts";

const secretKeyRef = z.object({
  secretName: z.string(),
  secretNamespace: z.string().optional().describe("It has no effect: the Secret is in tofu-provider's namespace."),
  key: z.string().optional(),
});

const gitSource = z.object({
  repository: z.string().min(1),
  branch: z.string().optional().describe("Default: the repository's own."),
  tag: z.string().optional().describe("Wins over branch."),
  commit: z.string().optional().describe("Wins over tag and branch."),
  subPath: z.string().optional().describe("The module's folder."),
  credentials: secretKeyRef.optional().describe("Its key holds a token, user:password or an SSH key."),
  username: secretKeyRef.optional().describe("In place of credentials. Its default key is username."),
  password: secretKeyRef.optional().describe("In place of credentials. Its default key is password, or token."),
  fetchInterval: durationSchema.optional().describe("Default: 5m."),
  extraEnv: z.array(z.string()).optional().describe("For git, each as NAME=value."),
});
export type GitSource = z.infer<typeof gitSource>;

const oneSource = celRule("!has(self.inline) || !has(self.git)", "set inline or git, not both");

const oneLogin = celRule(
  "!has(self.credentials) || !(has(self.username) || has(self.password))",
  "set credentials, or username and password, not both",
);

const template = z.object({
  inline: z.string().optional().describe("The text of a module."),
  git: gitSource.meta(oneLogin).optional(),
  timeout: durationSchema.optional().describe("The timeout of one apply or destroy. Default: 60m."),
});
export type ModuleTemplate = z.infer<typeof template>;

const optionalTemplate = template.meta(oneSource).optional();

export const terraformSchema = z.object({
  nodeTemplate: optionalTemplate.describe("Makes one machine."),
  nodeEnvironmentTemplate: template
    .extend({
      infrastructure: optionalTemplate.describe("Makes what a tenant's machines share, such as a network."),
      kubernetes: optionalTemplate.describe("Installs things in the tenant. It needs an entry in tenantKubeconfigs."),
    })
    .meta(oneSource)
    .optional(),
  tenantKubeconfigs: z
    .array(
      z.object({
        claimNamespace: z.string().describe("Where the tenant's claims are."),
        secretName: z.string().describe("In tofu-provider's namespace."),
        key: z.string().optional(),
      }),
    )
    .optional()
    .describe("The tenants in which the kubernetes stage may run."),
  nodeTypes: nodeTypes(nodeType.extend({ nodeTemplate: optionalTemplate.describe("In place of the provider's.") })),
});
export type TerraformSpec = z.infer<typeof terraformSchema>;

const spec = z.object({
  providerRef: z.string(),
  tenant: z.string(),
  properties: properties.optional().describe("The properties of the claim that first needed it."),
});

const status = commonStatus.extend({
  idleSince: z.string().meta({ format: "date-time" }).optional().describe("When its last machine was deleted."),
});

export interface NodeEnvironment extends KubeObject {
  spec: z.infer<typeof spec>;
  status?: z.infer<typeof status>;
}

export const NodeEnvironments = namespaced<NodeEnvironment>(API_VERSION, "NodeEnvironment");

export const nodeEnvironmentDefinition: Definition = {
  resource: NodeEnvironments,
  description:
    "What one tenant's machines of one provider share. It is created before the first, and deleted after the last.",
  spec,
  status,
  columns: { Provider: ".spec.providerRef", Tenant: ".spec.tenant" },
};
