// A NodeProvider's spec.ssh.
import * as z from "zod";
import { durationSchema } from "./definition.ts";
import { nodeType, nodeTypes } from "./node-type.ts";

export const secretKey = z.object({
  name: z.string().describe("In metal-provider's namespace."),
  key: z.string().optional(),
});

const hook = z.object({
  url: z.string().regex(/^https?:\/\/\S+$/),
  tokenSecretRef: secretKey.optional().describe("Sent as a bearer token. Default key: token."),
  timeout: durationSchema
    .optional()
    .describe("For the hook and the boot that follows it. Default: 60m to re-image, else 10m."),
});
export type Hook = z.infer<typeof hook>;

export const sshAccess = {
  user: z.string().optional().describe("Default: root. Any other needs sudo with no password."),
  port: z.int().min(1).max(65_535).optional().describe("Default: 22."),
  privateKeySecretRef: secretKey.optional().describe("Default key: ssh-privatekey."),
};

const host = z.object({
  address: z.string().regex(/^[A-Za-z0-9.:-]+$/),
  hostKey: z.string().describe("Its public key, as in ssh_host_ed25519_key.pub, or that key's SHA256: fingerprint."),
  name: z.string().optional().describe("For hooks and messages. Default: the address."),
  ...sshAccess,
});
export type SshHost = z.infer<typeof host>;

export const sshSchema = z.object({
  ...sshAccess,
  allowReuse: z
    .boolean()
    .optional()
    .describe("Allows a host to go to another tenant after only a reset, which root can fake."),
  hooks: z.object({ powerOn: hook.optional(), powerOff: hook.optional(), reimage: hook.optional() }).optional(),
  nodeTypes: nodeTypes(nodeType.extend({ hosts: z.array(host).optional() })),
});
export type SshSpec = z.infer<typeof sshSchema>;
