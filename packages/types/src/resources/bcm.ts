// A NodeProvider's spec.bcm.
import * as z from "zod";
import { celRule, durationSchema } from "./definition.ts";
import { secretKey, sshAccess } from "./metal-provider.ts";
import { nodeType, nodeTypes } from "./node-type.ts";

const NO_GROUPS =
  "nodeGroups is not supported, because a change to a group in BCM would wipe hosts that nobody named. List each host under nodes.";

const bcmType = nodeType.extend({
  nodes: z
    .array(z.string().regex(/^[A-Za-z0-9][A-Za-z0-9._-]*$/))
    .optional()
    .describe("Host names in BCM. Each host is wiped once it is listed, and after each allocation."),
  nodeGroups: z.array(z.string()).meta(celRule("false", NO_GROUPS)).optional().describe("Refused. Use nodes."),
});

export const bcmSchema = z.object({
  endpoint: z
    .string()
    .regex(/^https:\/\/[^\s/?#@]+\/?$/)
    .describe("The head node's API, such as https://head.example:8081."),
  serverName: z.string().optional().describe("The name in the head node's certificate. Default: the endpoint's."),
  secretRef: z
    .object({ name: z.string(), namespace: z.string().optional().describe("Only metal-provider's is allowed.") })
    .describe("Has tls.crt and tls.key, and ca.crt unless a public CA has signed the head node's certificate."),
  ...sshAccess,
  privateKeySecretRef: secretKey.optional().describe("For SSH. Default: the key ssh-privatekey of secretRef."),
  reimageTimeout: durationSchema.optional().describe("From power-on until a host answers on SSH. Default: 60m."),
  nodeTypes: nodeTypes(bcmType),
});
export type BcmSpec = z.infer<typeof bcmSchema>;
