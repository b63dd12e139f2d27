// Files and servers for the tests of this folder.
import type { Files } from "./addons.ts";
import type { Snapshot } from "./snapshot.ts";

export function buildConfigMap(name: string, value = "a"): string {
  return `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: ${name}}\ndata: {k: ${value}}\n`;
}

export function buildHelmObject(kind: string, name: string, spec = "{}", namespace = "kube-system"): string {
  return `apiVersion: helm.cattle.io/v1\nkind: ${kind}\nmetadata: {name: ${name}, namespace: ${namespace}}\nspec: ${spec}\n`;
}

export function toFiles(texts: Record<string, string>): Files {
  return new Map(Object.entries(texts).map(([path, text]) => [path, Buffer.from(text)]));
}

/** The servers are named a, b, c and so on. */
export function toSnapshots(...servers: Record<string, string>[]): Snapshot[] {
  return servers.map((texts, index) => ({ server: String.fromCharCode(97 + index), files: toFiles(texts) }));
}
