// Finds a cluster as kubectl does.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { parseYamlSource, readText, UsageError } from "@nodeyard/config";
import {
  Client,
  fromKubeconfigText,
  hasCode,
  type Identity,
  type IdentitySource,
  type ListOptions,
  type Log,
} from "@nodeyard/kube";
import { getErrorMessage, type KubeObject, type Resource } from "@nodeyard/types";
import {
  buildImpersonationHeaders,
  type ClusterFlags,
  type KubeconfigEntry,
  overrideCluster,
  parseCredentialFlags,
  parseRequestTimeout,
} from "./cluster-flags.ts";

export interface Connection {
  client: Client;
  /** The context's. */
  namespace: string;
}

type Section = "cluster" | "user" | "context";
type Kubeconfig = { "current-context"?: string } & {
  [Name in Section as `${Name}s`]?: ({ name: string } & Partial<Record<Section, KubeconfigEntry>>)[];
};

const PATH_KEYS = ["certificate-authority", "client-certificate", "client-key", "tokenFile"];

const warn = (fields: object, message: string): void =>
  void process.stderr.write(`${message} ${JSON.stringify(fields)}\n`);
const ignore = (): void => undefined;
export const quietLog: Log = { debug: ignore, info: ignore, warn, error: warn };

export async function connect(flags: ClusterFlags): Promise<Connection> {
  const files = findKubeconfigPaths(flags).map((path) => ({
    path,
    written: parseYamlSource(path, readText(path)).value as Kubeconfig,
  }));
  const entries = (section: Section): { name: string; fields: KubeconfigEntry }[] =>
    files.flatMap(({ path, written }) =>
      (written[`${section}s`] ?? []).map((entry) => ({
        name: entry.name,
        fields: resolvePaths(entry[section] ?? {}, dirname(path)),
      })),
    );
  // Among several files, the first to have a name wins.
  const find = (section: Section, name: unknown): KubeconfigEntry => {
    const all = entries(section);
    const found = all.find((entry) => entry.name === name);
    if (found) return found.fields;
    const known =
      all.length > 0
        ? `Write --${section} with one of ${all.map((entry) => entry.name).join(", ")}.`
        : "Pass another with --kubeconfig.";
    throw new UsageError(
      `The kubeconfig has no ${typeof name === "string" ? `${section} "${name}"` : `current ${section}`}. ${known}`,
    );
  };

  const context = find(
    "context",
    flags.context ?? files.map(({ written }) => written["current-context"]).find(Boolean),
  );
  const cluster = overrideCluster(find("cluster", flags.cluster ?? context.cluster), flags);
  const user = parseCredentialFlags(flags) ?? find("user", flags.user ?? context.user);
  const options = { name: "nodeyard", log: quietLog, timeoutMs: parseRequestTimeout(flags) };
  const headers = buildImpersonationHeaders(user, flags);
  const namespace = typeof context.namespace === "string" && context.namespace ? context.namespace : "default";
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

/** A relative path starts from the file that holds it. */
function resolvePaths(fields: KubeconfigEntry, directory: string): KubeconfigEntry {
  const paths = PATH_KEYS.flatMap((key) =>
    typeof fields[key] === "string" ? [[key, resolve(directory, fields[key])] as const] : [],
  );
  return { ...fields, ...Object.fromEntries(paths) };
}

function createIdentitySource(
  cluster: KubeconfigEntry,
  user: KubeconfigEntry,
  headers: Identity["headers"],
): IdentitySource {
  const name = "chosen";
  const contexts = [{ name, context: { cluster: name, user: name } }];
  const source = fromKubeconfigText(
    JSON.stringify({ clusters: [{ name, cluster }], users: [{ name, user }], contexts, "current-context": name }),
  );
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
