import { field } from "@nodeyard/types";
import * as z from "zod";
import { parseCloudConfig } from "./cloud-config.ts";

export const ENDPOINT_PATTERN = /^([A-Za-z0-9][A-Za-z0-9.-]*|\[[0-9A-Fa-f:.]+\]):[0-9]{1,5}$/;

export const url = z.string().regex(/^https?:\/\/[^\s"'\\]+$/, "is not a URL. Start it with https:// or http://.");
const release = z.string().regex(/^\d+\.\d+\.\d+$/, "is not a version. Write three numbers, such as 1.2.3.");

export const DEFAULT_VERSIONS = { containerd: "2.3.9", runc: "1.5.4", cniPlugins: "1.9.1" };

const install = z.strictObject({
  mirror: url.optional().describe("Serves each download under its original host and path."),
  versions: z
    .strictObject({
      containerd: release.default(DEFAULT_VERSIONS.containerd),
      runc: release.default(DEFAULT_VERSIONS.runc),
      cniPlugins: release.default(DEFAULT_VERSIONS.cniPlugins),
    })
    .prefault({}),
  checksums: z
    .record(url, z.string().regex(/^[0-9a-f]{64}$/, "is not a SHA-256. Write 64 lower-case hex digits."))
    .default({})
    .describe("By original URL. They are used in place of the published ones."),
});

const PROJECTS = {
  containerd: "containerd/containerd",
  runc: "opencontainers/runc",
  cniPlugins: "containernetworking/plugins",
} as const;

/** With checksums for only another version, the download would be checked against the mirror's own checksum. */
function checkPinnedVersions({ versions, checksums }: z.infer<typeof install>, context: z.RefinementCtx): void {
  for (const name of Object.keys(PROJECTS) as (keyof typeof PROJECTS)[]) {
    const releases = `https://github.com/${PROJECTS[name]}/releases/download/`;
    const pinned = Object.keys(checksums).filter((address) => address.startsWith(releases));
    if (pinned.length === 0 || pinned.some((address) => address.startsWith(`${releases}v${versions[name]}/`))) continue;
    const message = `pins ${name}, but not ${versions[name]}, which machines install. Add its checksum, or set install.versions.${name} to the pinned version.`;
    context.addIssue({ code: "custom", path: ["checksums"], message });
  }
}

export const joinSchema = z.strictObject({
  method: z.enum(["kubeadm", "k3s", "rke2"]).default("kubeadm"),
  endpoint: z
    .string()
    .regex(ENDPOINT_PATTERN, "is not an endpoint. Write host:port, with no https:// before it.")
    .optional()
    .describe("Where machines reach the tenant. Default: the address that the tenant publishes."),
  externalCloudProvider: z.boolean().default(false).describe("Nodes wait for a cloud controller to initialise them."),
  upgradeDelay: field.milliseconds
    .prefault("5m")
    .describe("How long every server must have shown a newer version before nodes follow it."),
  install: install.superRefine(checkPinnedVersions).prefault({}),
  proxy: z
    .strictObject({
      http: url.optional(),
      https: url.optional(),
      noProxy: z
        .array(z.string().regex(/^[\w.:/*[\]-]+$/, "is not a host, a domain or a CIDR. List one in each entry."))
        .default([]),
    })
    .optional(),
  cloudInit: z
    .union([z.string(), z.record(z.string(), z.unknown())])
    .transform(field.toTransform(parseCloudConfig))
    .optional()
    .describe("Your own cloud-config, which is merged into each machine's."),
  skipCloudInitFor: z
    .array(z.string())
    .default([])
    .describe("Pools whose machines get no cloudInit. It cannot reach those that are joined over SSH."),
});
