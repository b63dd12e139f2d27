// Merges kubeconfig files and flags as kubectl does.
import { dirname, resolve } from "node:path";
import { UsageError } from "@nodeyard/config";
import { type ClusterFlags, type KubeconfigEntry, overrideCluster, parseCredentialFlags } from "./cluster-flags.ts";

type Section = "cluster" | "user" | "context";

export type Kubeconfig = { "current-context"?: string } & {
  [Name in Section as `${Name}s`]?: ({ name: string } & Partial<Record<Section, KubeconfigEntry>>)[];
};

export interface KubeconfigFile {
  path: string;
  config: Kubeconfig;
}

export interface ResolvedContext {
  cluster: KubeconfigEntry;
  user: KubeconfigEntry;
  namespace: string;
}

const PATH_KEYS = ["certificate-authority", "client-certificate", "client-key", "tokenFile"];

export function resolveContext(files: KubeconfigFile[], flags: ClusterFlags): ResolvedContext {
  const currentContext = files.map(({ config }) => config["current-context"]).find(Boolean);
  const context = findEntry(files, "context", flags.context ?? currentContext);
  return {
    cluster: overrideCluster(findEntry(files, "cluster", flags.cluster ?? context.cluster), flags),
    user: parseCredentialFlags(flags) ?? findEntry(files, "user", flags.user ?? context.user),
    namespace: typeof context.namespace === "string" && context.namespace ? context.namespace : "default",
  };
}

/** Among several files, the first to have the name wins. */
function findEntry(files: KubeconfigFile[], section: Section, name: unknown): KubeconfigEntry {
  const entries = files.flatMap(({ path, config }) => (config[`${section}s`] ?? []).map((entry) => ({ path, entry })));
  const found = entries.find(({ entry }) => entry.name === name);
  if (found) return resolvePaths(found.entry[section] ?? {}, dirname(found.path));
  const missing = typeof name === "string" ? `${section} "${name}"` : `current ${section}`;
  const fix =
    entries.length > 0
      ? `Write --${section} with one of ${entries.map(({ entry }) => entry.name).join(", ")}.`
      : "Pass another with --kubeconfig.";
  throw new UsageError(`The kubeconfig has no ${missing}. ${fix}`);
}

/** A relative path starts from the file that holds it. */
function resolvePaths(entry: KubeconfigEntry, directory: string): KubeconfigEntry {
  const paths = PATH_KEYS.flatMap((key) =>
    typeof entry[key] === "string" ? [[key, resolve(directory, entry[key])] as const] : [],
  );
  return { ...entry, ...Object.fromEntries(paths) };
}

/** A kubeconfig whose one context joins this cluster and this user. */
export function buildKubeconfig(name: string, cluster: KubeconfigEntry, user: KubeconfigEntry): Kubeconfig {
  return {
    clusters: [{ name, cluster }],
    users: [{ name, user }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    "current-context": name,
  };
}
