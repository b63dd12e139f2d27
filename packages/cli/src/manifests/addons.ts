// Reads one server's files as the deploy controller of RKE2 and k3s does.
import { createHash } from "node:crypto";
import { basename } from "node:path/posix";
import { type DocumentOptions, parseAllDocuments, type SchemaOptions } from "yaml";

/** By path within the manifests directory. */
export type Files = Map<string, Buffer>;

export interface ManifestObject {
  apiVersion: string;
  kind: string;
  metadata: { name: string; namespace?: string; labels?: unknown; annotations?: Record<string, unknown> };
  spec?: { failurePolicy?: string; set?: Record<string, unknown> };
  stringData?: unknown;
}

export interface Manifest {
  path: string;
  addon: string;
  content: Buffer;
  checksum: string;
  objects: ManifestObject[];
  /** Why it cannot be applied. It never quotes the file, which may hold a Secret. */
  parseError?: string;
}

export function computeChecksum(content: Buffer): string {
  return createHash("sha256").update(content).digest("hex");
}

export function isSkipFile(path: string): boolean {
  return path.endsWith(".skip");
}

/** The names of the files that are ignored. A .skip in any folder applies to every folder. */
export function listSkippedNames(files: Files): Set<string> {
  return new Set([...files.keys()].filter(isSkipFile).map((path) => basename(path, ".skip")));
}

/** The files that the server applies. */
export function parseManifests(files: Files): Manifest[] {
  const skipped = listSkippedNames(files);
  return [...files]
    .filter(([path]) => !isSkipFile(path) && !skipped.has(basename(path)))
    .map(([path, content]) => ({
      path,
      addon: basename(path).split(".")[0] ?? "",
      content,
      checksum: computeChecksum(content),
      ...parseObjects(content),
    }));
}

export function parseObjects(
  content: Buffer,
  yamlOptions?: DocumentOptions & SchemaOptions,
): Pick<Manifest, "objects" | "parseError"> {
  const documents = parseAllDocuments(content.toString(), { merge: true, uniqueKeys: false, ...yamlOptions });
  const [error] = documents.flatMap(({ errors }) => errors);
  if (error) return { objects: [], parseError: `line ${error.linePos?.[0].line} is not valid YAML` };
  try {
    const values = documents.flatMap((document) => flattenLists(document.toJS()));
    const objects = values.filter(isManifestObject);
    return {
      objects,
      parseError: objects.length < values.length ? "a document lacks apiVersion, kind or metadata.name" : undefined,
    };
  } catch {
    return { objects: [], parseError: "its anchors and aliases cannot be resolved" };
  }
}

function flattenLists(value: unknown): unknown[] {
  if (value === null) return [];
  const { kind, items } = value as { kind?: unknown; items?: unknown };
  return String(kind).endsWith("List") && Array.isArray(items) ? items.flatMap(flattenLists) : [value];
}

function isManifestObject(value: unknown): value is ManifestObject {
  const { apiVersion, kind, metadata } = value as Partial<ManifestObject>;
  return [apiVersion, kind, metadata?.name].every((part) => typeof part === "string");
}

/** The same for every version of an API. An object with no namespace goes to `default`, if it is namespaced. */
export function formatObjectId({ apiVersion, kind, metadata: { name, namespace } }: ManifestObject): string {
  const group = apiVersion.includes("/") ? `.${apiVersion.split("/")[0]}` : "";
  return `${kind}${group} ${namespace && namespace !== "default" ? `${namespace}/` : ""}${name}`;
}
