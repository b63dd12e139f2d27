// Merges kubeconfig files and flags as kubectl does.
import { dirname, resolve } from "node:path";
import { UsageError } from "@nodeyard/config";
import { toKey } from "@nodeyard/types";
import { type ClusterFlags, type KubeconfigEntry, overrideCluster, parseCredentialFlags } from "./cluster-flags.ts";
import { type Origin, readOrigin } from "./context-origin.ts";

export const SECTIONS = ["cluster", "user", "context"] as const;
export type Section = (typeof SECTIONS)[number];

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

export interface CurrentTenant extends Origin {
  podNamespace: string;
}

const PATH_KEYS = ["certificate-authority", "client-certificate", "client-key", "tokenFile"];

export function resolveContext(files: KubeconfigFile[], flags: ClusterFlags): ResolvedContext {
  const context = findEntry(files, "context", flags.context ?? findCurrentContext(files));
  return {
    cluster: overrideCluster(findEntry(files, "cluster", flags.cluster ?? context.cluster), flags),
    user: parseCredentialFlags(flags) ?? findEntry(files, "user", flags.user ?? context.user),
    namespace: typeof context.namespace === "string" && context.namespace ? context.namespace : "default",
  };
}

export function findCurrentContext(files: KubeconfigFile[]): string | undefined {
  return files.map(({ config }) => config["current-context"]).find(Boolean);
}

export function listEntries(
  files: KubeconfigFile[],
  section: Section,
): { path: string; name: string; entry: KubeconfigEntry }[] {
  return files.flatMap(({ path, config }) =>
    (config[`${section}s`] ?? []).map((each) => ({ path, name: each.name, entry: each[section] ?? {} })),
  );
}

/**
 * The hosted cluster whose context is current, and the namespace of that context. Undefined if the current context is not
 * from `connect`, or if the flags name a cluster themselves.
 */
export function findCurrentTenant(files: KubeconfigFile[], flags: ClusterFlags): CurrentTenant | undefined {
  if (flags.context ?? flags.cluster ?? flags.server) return undefined;
  const contexts = listEntries(files, "context");
  const current = contexts.find(({ name }) => name === findCurrentContext(files));
  const origin = readOrigin(current?.entry);
  if (!origin) return undefined;
  const { hostContext: context, hostServer } = origin;
  const hasContext = contexts.some(({ name }) => name === context);
  if (hasContext && resolveContext(files, { context }).cluster.server === hostServer)
    return { ...origin, podNamespace: resolveContext(files, {}).namespace };
  throw new UsageError(
    `The current context is that of the hosted cluster ${toKey(origin)}, but the kubeconfig has no context "${context}" for its host ${hostServer}. Name the host with --kubeconfig or --context.`,
  );
}

/** Among several files, the first to have the name wins. */
function findEntry(files: KubeconfigFile[], section: Section, name: unknown): KubeconfigEntry {
  const entries = listEntries(files, section);
  const found = entries.find((each) => each.name === name);
  if (found) return resolvePaths(found.entry, dirname(found.path));
  const missing = typeof name === "string" ? `${section} "${name}"` : `current ${section}`;
  const fix =
    entries.length > 0
      ? `Write --${section} with one of ${entries.map((each) => each.name).join(", ")}.`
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
