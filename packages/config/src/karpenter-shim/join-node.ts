// vCluster's privateNodes.joinNode and privateNodes.kubelet.
import { field, parseQuantity } from "@nodeyard/types";
import * as z from "zod";
import { url } from "./join.ts";
import { rejectIfSet } from "./unsupported.ts";

const commands = z.array(z.string()).default([]);
const path = z.string().regex(/^\/[\w./-]*$/, "is not a path. Write an absolute one, with no spaces.");
const registryName = z.string().regex(/^\w[\w.:-]*$/, "is not a registry. Write its host, and any port.");

export const DEFAULT_REGISTRY_CONFIG_PATH = "/etc/containerd/certs.d";

const access = {
  caCert: z.array(path).default([]),
  skipVerify: z.boolean().default(false),
  capabilities: z.array(z.enum(["pull", "resolve", "push"])).default(["pull", "resolve"]),
  overridePath: z.boolean().default(false),
};
const mirrorHost = z.strictObject({ server: url, ...access });
const mirror = z.strictObject({ server: url.optional(), ...access, hosts: z.array(mirrorHost).default([]) });
export type Mirror = z.infer<typeof mirror>;

const credentials = z.strictObject({
  username: field.text.optional(),
  password: field.text.optional(),
  identityToken: z.string().optional(),
  auth: z.string().optional(),
});

const containerd = z.strictObject({
  enabled: z.boolean().default(true).describe("False: the image has another runtime."),
  pauseImage: z
    .string()
    .regex(/^[\w.:/@-]+$/, "is not an image. Write name:tag.")
    .optional(),
  registry: z
    .strictObject({
      configPath: path.default(DEFAULT_REGISTRY_CONFIG_PATH),
      mirrors: z.record(registryName, mirror).default({}),
      auth: z.record(registryName, credentials).default({}),
    })
    .prefault({}),
});

/** The shim must know these flags' values, so each has one place to be set. */
const OWNED_FLAGS: Record<string, string> = {
  "provider-id": "It ties the node to its claim, so remove it.",
  "hostname-override": "A node has its claim's name, so remove it.",
  "register-with-taints": "Use nodeRegistration.taints.",
  "max-pods": "Use kubelet.config.maxPods.",
  "kube-reserved": "Use kubelet.config.kubeReserved.",
  "system-reserved": "Use kubelet.config.systemReserved.",
  "eviction-hard": "Use kubelet.config.evictionHard.",
};

const flag = z
  .strictObject({
    name: z.string().regex(/^[a-z][a-z0-9-]*$/, "is not a flag. Write its name with no -- before it."),
    value: field.text,
  })
  .transform(
    field.toTransform((written) => {
      if (Object.hasOwn(OWNED_FLAGS, written.name))
        throw new Error(`cannot set ${written.name}. ${OWNED_FLAGS[written.name]}`);
      return written;
    }),
  );

export const joinNodeSchema = z.strictObject({
  enabled: z.literal(true).optional(),
  preInstallCommands: commands,
  preJoinCommands: commands,
  postJoinCommands: commands,
  containerd: containerd.prefault({}),
  caCertPath: path.optional(),
  skipPhases: z.array(z.string()).optional(),
  nodeRegistration: z
    .strictObject({
      criSocket: z.string().optional(),
      kubeletExtraArgs: z.array(flag).default([]),
      taints: z.array(field.taint).default([]),
      ignorePreflightErrors: z.array(z.string()).optional(),
      imagePullPolicy: z.enum(["Always", "IfNotPresent", "Never"]).optional(),
    })
    .prefault({}),
});

const threshold = field.text.transform(
  field.toTransform((text) => {
    if (!/^(100|\d{1,2}(\.\d+)?)%$/.test(text)) parseQuantity(text);
    return text;
  }),
);

/** Any KubeletConfiguration. The fields that are named here decide what pods can use. */
const kubeletConfig = z.looseObject({
  maxPods: z.int().min(1).optional(),
  kubeReserved: field.resources.optional(),
  systemReserved: field.resources.optional(),
  evictionHard: z.record(z.string(), threshold).optional(),
  cgroupDriver: z.enum(["systemd", "cgroupfs"]).optional(),
  providerID: rejectIfSet("It ties the node to its claim, so remove it."),
  registerWithTaints: rejectIfSet("Use joinNode.nodeRegistration.taints."),
});
export type KubeletConfig = z.infer<typeof kubeletConfig>;

export const kubeletSchema = z.strictObject({ config: kubeletConfig.prefault({}) });
