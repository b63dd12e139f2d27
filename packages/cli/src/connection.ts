// Connects to a cluster as kubectl does.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { parseYamlSource, readText, UsageError } from "@nodeyard/config";
import {
  Client,
  fromKubeconfigText,
  hasCode,
  type Identity,
  type IdentitySource,
  type ListOptions,
} from "@nodeyard/kube";
import { getErrorMessage, type KubeObject, type Resource } from "@nodeyard/types";
import {
  buildImpersonationHeaders,
  type ClusterFlags,
  type KubeconfigEntry,
  parseRequestTimeout,
} from "./cluster-flags.ts";
import {
  buildKubeconfig,
  type CurrentTenant,
  findCurrentContext,
  findCurrentTenant,
  type Kubeconfig,
  type KubeconfigFile,
  resolveContext,
} from "./kubeconfig.ts";
import { warningLog } from "./terminal.ts";

export interface Connection {
  client: Client;
  /** The context's default namespace. */
  namespace: string;
}

export interface HostConnection extends Connection {
  context: string;
  server: string;
  /** The kubeconfig files that were merged. */
  paths: string[];
  /** The hosted cluster whose context led here. */
  current?: CurrentTenant;
}

export async function connect(flags: ClusterFlags): Promise<Connection> {
  return connectWith(findKubeconfigPaths(flags).map(readKubeconfigFile), flags);
}

/** While a hosted cluster's context is current, that is the host which the context came from. */
export async function connectToHost(flags: ClusterFlags): Promise<HostConnection> {
  const paths = findKubeconfigPaths(flags);
  const files = paths.map(readKubeconfigFile);
  const current = findCurrentTenant(files, flags);
  const context = current?.hostContext ?? flags.context ?? findCurrentContext(files);
  const hostFlags = { ...flags, context };
  const server = String(resolveContext(files, hostFlags).cluster.server);
  return { ...(await connectWith(files, hostFlags)), context: context ?? "", server, paths, current };
}

export function readKubeconfigFile(path: string): KubeconfigFile {
  return { path, config: parseYamlSource(path, readText(path)).value as Kubeconfig };
}

async function connectWith(files: KubeconfigFile[], flags: ClusterFlags): Promise<Connection> {
  const { cluster, user, namespace } = resolveContext(files, flags);
  const options = { name: "nodeyard", log: warningLog, timeoutMs: parseRequestTimeout(flags) };
  const headers = buildImpersonationHeaders(user, flags);
  try {
    return { client: await Client.connect(createIdentitySource(cluster, user, headers), options), namespace };
  } catch (error) {
    throw new UsageError(`Cannot use the kubeconfig: ${getErrorMessage(error)}`);
  }
}

function findKubeconfigPaths({ kubeconfig }: ClusterFlags): string[] {
  if (kubeconfig) return [kubeconfig];
  const paths = process.env.KUBECONFIG ? process.env.KUBECONFIG.split(delimiter) : [join(homedir(), ".kube/config")];
  const present = paths.filter((path) => path && existsSync(path));
  if (present.length === 0)
    throw new UsageError(`There is no kubeconfig at ${paths.join(" or ")}. Pass --kubeconfig FILE.`);
  return present;
}

function createIdentitySource(
  cluster: KubeconfigEntry,
  user: KubeconfigEntry,
  headers: Identity["headers"],
): IdentitySource {
  const source = fromKubeconfigText(JSON.stringify(buildKubeconfig("nodeyard", cluster, user)));
  return async () => {
    const identity = await source();
    return { ...identity, headers: { ...identity.headers, ...headers } };
  };
}

/** A cluster that lacks the CRD has none of them. */
export function listIfServed<T extends KubeObject>(
  client: Client,
  resource: Resource<T>,
  options?: ListOptions,
): Promise<T[]> {
  return client.list(resource, options).catch((error: unknown) => (hasCode(error, 404) ? [] : Promise.reject(error)));
}
