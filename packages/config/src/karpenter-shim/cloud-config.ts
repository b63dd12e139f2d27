import { computeDigest, isMap } from "@nodeyard/types";
import { type Document, parseDocument, stringify } from "yaml";

/** The property by which a type or a pool adds cloud-init data of its own. */
export const USER_DATA_PROPERTY = "vcluster.com/user-data";

export type CloudConfig = Record<string, unknown> & { write_files?: unknown[]; runcmd?: unknown[] };

/** cloud-init and kubeadm read YAML 1.1, in which an unquoted `no` or `1e3` is not text. */
export function toYaml(value: object): string {
  return stringify(value, { version: "1.1", indentSeq: false, lineWidth: 0, aliasDuplicateObjects: false });
}

/** Reads a user's cloud-init data. It may hold secrets, so an error quotes none of it. */
export function parseCloudConfig(written: string | Record<string, unknown>): CloudConfig {
  if (typeof written === "string" && written.startsWith("#!")) {
    // Not under /run, which many images mount noexec. The config and a type may each bring a script.
    const path = `/var/lib/nodeyard/user-data-${computeDigest(written)}`;
    return { write_files: [{ path, permissions: "0700", content: written }], runcmd: [path] };
  }
  const config = typeof written === "string" ? parseText(written) : written;
  const invalidKey = ["write_files", "runcmd"].find((key) => !Array.isArray(config[key] ?? []));
  if (invalidKey) throw new Error(`has a ${invalidKey} that is not a list. Start each entry with "- ".`);
  return config;
}

function parseText(text: string): CloudConfig {
  if (/^## *template/.test(text)) throw new Error("is a template, which cannot be merged. Write plain cloud-config.");
  const document = parseDocument(text, { version: "1.1" });
  const line = document.errors[0]?.linePos?.[0].line;
  if (document.errors.length > 0)
    throw new Error(`is not valid YAML at its line ${line}. Check the indentation there.`);
  const config = toValue(document) ?? {};
  if (typeof config === "object" && !Array.isArray(config)) return config as CloudConfig;
  throw new Error("is neither cloud-config nor a script. Write a map of cloud-init's keys, or start with #!.");
}

/** The parser's own message would quote an unquoted password that starts with `*`, as the name of an alias. */
function toValue(document: Document): unknown {
  try {
    return document.toJS();
  } catch {
    throw new Error("has an invalid alias. Check its anchors, and quote text that starts with *.");
  }
}

/** Lists are joined, maps are merged, and otherwise the later value wins. */
export function mergeCloudConfigs(configs: CloudConfig[]): CloudConfig {
  return configs.reduce<unknown>(merge, {}) as CloudConfig;
}

function merge(earlier: unknown, later: unknown): unknown {
  if (Array.isArray(earlier) && Array.isArray(later)) return [...(earlier as unknown[]), ...(later as unknown[])];
  if (!isMap(earlier) || !isMap(later)) return later ?? earlier;
  const keys = new Set([...Object.keys(earlier), ...Object.keys(later)]);
  return Object.fromEntries([...keys].map((key) => [key, merge(earlier[key], later[key])]));
}
