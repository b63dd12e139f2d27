// kubectl's options, and how they override a kubeconfig's entries.
import { resolve } from "node:path";
import { type OptionValues, UsageError } from "@nodeyard/config";
import type { Identity } from "@nodeyard/kube";
import { getErrorMessage, parseDuration } from "@nodeyard/types";

export const CLUSTER_OPTIONS = {
  kubeconfig: { value: "FILE", help: "the kubeconfig to use (default: $KUBECONFIG, else ~/.kube/config)" },
  context: { value: "NAME", help: "the context to use (default: the current one)" },
  cluster: { value: "NAME", help: "override the context's cluster" },
  user: { value: "NAME", help: "override the context's user" },
  server: { value: "URL", short: "s", help: "override the API server's address" },
  token: { value: "TOKEN", help: "override the user's credentials" },
  as: { value: "USER", help: "impersonate this user" },
  "as-group": { value: "GROUP", repeats: true, help: "with --as: impersonate this group too" },
  "client-certificate": { value: "FILE", help: "override the user's credentials" },
  "client-key": { value: "FILE", help: "that certificate's key" },
  "certificate-authority": { value: "FILE", help: "override the cluster's CA" },
  "tls-server-name": { value: "NAME", help: "the name that the server's certificate must have" },
  "request-timeout": { value: "TIME", help: "the timeout of each request (default: 30s)" },
  "insecure-skip-tls-verify": { help: "do not check the server's certificate" },
} as const;

export type ClusterFlags = OptionValues<typeof CLUSTER_OPTIONS>;

export type KubeconfigEntry = Record<string, unknown>;

export function overrideCluster(cluster: KubeconfigEntry, flags: ClusterFlags): KubeconfigEntry {
  const authority = flags["certificate-authority"];
  return {
    ...cluster,
    ...(flags.server && { server: flags.server }),
    ...(flags["tls-server-name"] && { "tls-server-name": flags["tls-server-name"] }),
    ...(authority && { "certificate-authority": resolve(authority), "certificate-authority-data": undefined }),
    ...((authority ?? flags["insecure-skip-tls-verify"]) && {
      "insecure-skip-tls-verify": flags["insecure-skip-tls-verify"],
    }),
  };
}

export function parseCredentialFlags({
  token,
  "client-certificate": cert,
  "client-key": key,
}: ClusterFlags): KubeconfigEntry | undefined {
  if (!cert !== !key) throw new UsageError("--client-certificate and --client-key go together. Pass both.");
  if (cert && key) return { token, "client-certificate": resolve(cert), "client-key": resolve(key) };
  return token ? { token } : undefined;
}

export function buildImpersonationHeaders(user: KubeconfigEntry, flags: ClusterFlags): Identity["headers"] {
  const name = flags.as ?? (typeof user.as === "string" ? user.as : undefined);
  const groups = flags["as-group"] ?? (flags.as ? [] : ((user["as-groups"] ?? []) as string[]));
  if (name) return { "Impersonate-User": name, "Impersonate-Group": groups };
  if (groups.length > 0) throw new UsageError("A group cannot be impersonated alone. Add --as USER.");
  return {};
}

/** As with kubectl, a bare number is seconds, and 0 sets no limit of its own. */
export function parseRequestTimeout({ "request-timeout": text = "0" }: ClusterFlags): number | undefined {
  try {
    return parseDuration(/^\d+$/.test(text) ? `${text}s` : text) || undefined;
  } catch (error) {
    throw new UsageError(`--request-timeout: ${getErrorMessage(error)}`);
  }
}
