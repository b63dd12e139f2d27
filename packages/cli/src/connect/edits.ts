// Decides how a tenant's context gets into a user's kubeconfig files, and edits their text.
import { Document, isMap, isSeq, parseDocument, Scalar, visit } from "yaml";
import type { KubeconfigEntry } from "../cluster-flags.ts";
import { addOrigin, hasOrigin, type Origin } from "../context-origin.ts";
import { findCurrentContext, type KubeconfigFile, listEntries, type Section, SECTIONS } from "../kubeconfig.ts";

export interface TenantContext {
  /** The name that it gets if that is free. */
  name: string;
  origin: Origin;
  server: string;
  ca: Buffer;
  token: string;
}

export interface EntryEdit {
  section: Section;
  name: string;
  entry: KubeconfigEntry;
}

export type Edit = EntryEdit | { currentContext: string };

/** The name that this cluster has already, or else the shortest that no context, cluster or user has. */
export function chooseName(files: KubeconfigFile[], { name, origin }: Pick<TenantContext, "name" | "origin">): string {
  const entries = SECTIONS.flatMap((section) => listEntries(files, section));
  const taken = new Set(entries.filter(({ entry }) => !hasOrigin(entry, origin)).map((each) => each.name));
  const own = entries.map((each) => each.name).filter((each) => !taken.has(each));
  const inNamespace = `${name}.${origin.namespace}`;
  const onHost = `${inNamespace}@${origin.hostContext}`;
  if (own[0] !== undefined && !own.includes(name)) return own[0];
  let chosen = [name, inNamespace].find((each) => !taken.has(each)) ?? onHost;
  for (let count = 2; taken.has(chosen); count++) chosen = `${onHost}-${count}`;
  return chosen;
}

export function buildEdits({ name, origin, server, ca, token }: TenantContext, namespace?: unknown): Edit[] {
  const entries = {
    cluster: { server, "certificate-authority-data": ca.toString("base64") },
    user: { token },
    context: { cluster: name, user: name, namespace },
  };
  return [
    ...SECTIONS.map((section) => ({ section, name, entry: addOrigin(entries[section], origin) })),
    { currentContext: name },
  ];
}

/** `previous` is the context to go back to. A namespace that the user has set in the context stays. */
export function planConnect(
  files: KubeconfigFile[],
  tenant: TenantContext,
): { name: string; previous: string; edits: Edit[] } {
  const name = chooseName(files, tenant);
  const existing = listEntries(files, "context").find((each) => each.name === name);
  const current = findCurrentContext(files);
  return {
    name,
    previous: current && current !== name ? current : tenant.origin.hostContext,
    edits: buildEdits({ ...tenant, name }, existing?.entry.namespace),
  };
}

/** Nothing, if the user has switched since, or another `connect` has taken the context over. */
export function planDisconnect(
  files: KubeconfigFile[],
  { name, server, previous }: { name: string; server: string; previous: string },
): { edits: Edit[] } {
  const cluster = listEntries(files, "cluster").find((each) => each.name === name);
  const isOwn = findCurrentContext(files) === name && cluster?.entry.server === server;
  return { edits: isOwn ? [{ currentContext: previous }] : [] };
}

/** As kubectl does, it changes an entry where it is, and puts all else into the first file. */
export function findTargetPath(files: KubeconfigFile[], edit: Edit): string | undefined {
  const existing =
    "section" in edit ? listEntries(files, edit.section).find(({ name }) => name === edit.name) : undefined;
  return (existing ?? files[0])?.path;
}

/** Comments and other entries stay, and JSON stays JSON. */
export function applyEdits(text: string, edits: Edit[]): string {
  const document: Document = parseDocument(text);
  if (!isMap(document.contents)) document.contents = document.createNode({ apiVersion: "v1", kind: "Config" });
  for (const edit of edits) {
    if ("section" in edit) setEntry(document, edit);
    else document.set("current-context", createNode(edit.currentContext));
  }
  if (text.trimStart().startsWith("{")) return `${JSON.stringify(document, undefined, 2)}\n`;
  return document.toString({ lineWidth: 0, indentSeq: /^(clusters|contexts|users):\n +- /m.test(text) });
}

function setEntry(document: Document, { section, name, entry }: EntryEdit): void {
  const key = `${section}s`;
  const node = createNode({ name, [section]: entry });
  const list = document.get(key);
  if (!isSeq(list) || list.items.length === 0) return document.set(key, document.createNode([node]));
  const index = list.items.findIndex((item) => isMap(item) && item.get("name") === name);
  list.set(index < 0 ? list.items.length : index, node);
}

/** kubectl reads YAML 1.1, in which more words are booleans, numbers and dates. */
function createNode(value: unknown): unknown {
  const document = new Document(value);
  visit(document, {
    Scalar(_, node) {
      if (/^(y|n|yes|no|on|off|\d.*)$/i.test(String(node.value))) node.type = Scalar.QUOTE_DOUBLE;
    },
  });
  return document.contents;
}
