import { readFileSync } from "node:fs";
import type { RequestOptions } from "node:https";
import { dirname, resolve } from "node:path";
import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import { getErrorMessage } from "@nodeyard/types";
import { parseDocument } from "yaml";

/** Where the API server is, and how to prove who we are. */
export interface Identity {
  server: string;
  proxyUrl?: string;
  tls: Pick<RequestOptions, "ca" | "cert" | "key" | "servername" | "rejectUnauthorized">;
  headers: Record<string, string | string[]>;
}

export type IdentitySource = () => Promise<Identity>;

export class KubeconfigError extends Error {
  override readonly name = "KubeconfigError";
}

const SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount";

/** Reads the kubeconfig, and every file that it names, again on each call. */
export function fromKubeconfigFile(path: string): IdentitySource {
  let loaded: { text: string; identity: IdentitySource } | undefined;
  return async () => {
    try {
      const text = readFileSync(path, "utf8");
      // An unchanged kubeconfig keeps its parsed form, which caches the result of an exec plugin.
      if (loaded?.text !== text) loaded = { text, identity: fromKubeconfigText(text, { directory: dirname(path) }) };
      return await loaded.identity();
    } catch (error) {
      throw new KubeconfigError(`cannot use the kubeconfig ${path}: ${getErrorMessage(error)}`);
    }
  };
}

/** A kubeconfig that was written for a port-forward says localhost. Its server's certificate is still checked for that name. */
export function replaceLoopback(source: IdentitySource, server: string | undefined): IdentitySource {
  return async () => {
    const identity = await source();
    if (!server || !isLoopback(identity.server)) return identity;
    return { ...identity, server, tls: { servername: "localhost", ...identity.tls } };
  };
}

export function isLoopback(server: string): boolean {
  return /^(localhost|127\.[\d.]+|\[::1\])$/.test(new URL(server).hostname);
}

export interface KubeconfigOptions {
  /** What its relative paths start from. */
  directory?: string;
  /** For one from a Secret, which must not get this process to run a program, or to send its own token elsewhere. */
  isSelfContained?: boolean;
}

export function fromKubeconfigText(
  text: string,
  { directory = ".", isSelfContained }: KubeconfigOptions = {},
): IdentitySource {
  const document = parseDocument(text);
  // A parser's own message quotes the line, which may hold a token.
  const [problem] = document.errors;
  if (problem) throw new Error(`line ${problem.linePos?.[0].line} is not valid YAML`);
  const raw = (document.toJS() ?? {}) as RawKubeconfig;
  // Before loading, because the stock loader reads a token's file at once.
  if (isSelfContained) checkSelfContained(raw);

  const config = new KubeConfig();
  config.loadFromString(JSON.stringify(raw));
  config.makePathsAbsolute(directory);
  // The stock loader does not know kubectl's key for this.
  const tokenFile = raw.users?.find(({ name }) => name === config.getCurrentUser()?.name)?.user?.tokenFile;
  return () => resolveIdentity(config, tokenFile && resolve(directory, tokenFile));
}

interface RawKubeconfig {
  users?: { name: string; user?: { tokenFile?: string } }[];
  clusters?: { cluster?: object }[];
}

function checkSelfContained({ users, clusters }: RawKubeconfig): void {
  const entries = [...(users ?? []).map(({ user }) => user), ...(clusters ?? []).map(({ cluster }) => cluster)];
  const has = (...keys: string[]): boolean =>
    entries.some((entry) => keys.some((key) => Object.hasOwn(entry ?? {}, key)));
  if (has("exec", "auth-provider")) throw new Error("it runs a plugin. Use one with a token or a client certificate.");
  if (has("tokenFile", "token-file", "client-certificate", "client-key", "certificate-authority")) {
    throw new Error("it names a file. Embed that with `kubectl config view --flatten --minify`.");
  }
}

/** The pod's own ServiceAccount. The kubelet replaces its token from time to time. */
export function fromServiceAccount(directory = SERVICE_ACCOUNT, environment = process.env): IdentitySource {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port = "443" } = environment;
  return () => {
    if (!host) return Promise.reject(new KubeconfigError("this is not a pod in a cluster. Pass --kubeconfig FILE."));
    const server = `https://${host.includes(":") ? `[${host}]` : host}:${port}`;
    const config = new KubeConfig();
    config.loadFromClusterAndUser(
      { name: "in-cluster", server, caFile: `${directory}/ca.crt`, skipTLSVerify: false },
      { name: "in-cluster" },
    );
    return resolveIdentity(config, `${directory}/token`);
  };
}

export function readPodNamespace(): string | undefined {
  try {
    return readFileSync(`${SERVICE_ACCOUNT}/namespace`, "utf8").trim();
  } catch {
    return undefined;
  }
}

async function resolveIdentity(config: KubeConfig, tokenFile: string | undefined): Promise<Identity> {
  const cluster = config.getCurrentCluster();
  if (!cluster) throw new Error("it has no current context. Choose one with `kubectl config use-context`.");
  if (!cluster.server.startsWith("https://")) throw new Error("its server must be an https:// address");
  if (cluster.proxyUrl?.startsWith("socks")) throw new Error("its proxy-url is SOCKS. Use an HTTP proxy.");

  const options: RequestOptions = {};
  await config.applyToHTTPSOptions(options);
  const headers = { ...(options.headers as Record<string, string>) };
  if (options.auth) headers.Authorization = `Basic ${Buffer.from(options.auth).toString("base64")}`;
  if (tokenFile) headers.Authorization = `Bearer ${readFileSync(tokenFile, "utf8").trim()}`;
  return {
    server: cluster.server.replace(/\/+$/, ""),
    proxyUrl: cluster.proxyUrl,
    headers,
    tls: {
      // The stock code skips a cluster's TLS settings when the context has no user.
      ca: cluster.caData ? Buffer.from(cluster.caData, "base64") : cluster.caFile && readFileSync(cluster.caFile),
      ...(cluster.tlsServerName ? { servername: cluster.tlsServerName } : {}),
      rejectUnauthorized: !cluster.skipTLSVerify,
      cert: options.cert,
      key: options.key,
    },
  };
}
