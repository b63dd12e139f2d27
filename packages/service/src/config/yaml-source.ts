import { messageOf } from "@nodeyard/types";
import { type Document, isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseAllDocuments, visit } from "yaml";
import { UsageError } from "../usage-error.ts";

export type KeyPath = PropertyKey[];

/** One YAML or JSON document, which still knows where each key was written. */
export interface YamlSource {
  value: unknown;
  /** Where the document starts. */
  line: number;
  /** The line of that key, or of its nearest parent that is there. */
  lineOf(path: KeyPath): number;
}

const MENDS: Record<string, string> = {
  TAB_AS_INDENT: "Indent with spaces.",
  DUPLICATE_KEY: "Keep one of the two.",
  BAD_INDENT: "Line the keys of one map up under each other, and close every bracket.",
};

export function parseYamlSource(file: string, text: string): YamlSource {
  const [source = { value: {}, line: 1, lineOf: () => 1 }, second] = parseYamlSources(file, text);
  if (second)
    throw new UsageError(`${file}:${second.line}: a second document starts here. Keep one document in each file.`);
  return source;
}

/** Every document that is not empty. */
export function parseYamlSources(file: string, text: string): YamlSource[] {
  const lineCounter = new LineCounter();
  const lineAt = (offset = 0): number => Math.max(1, lineCounter.linePos(offset).line);
  // Pretty errors quote the line, which may hold a password.
  const documents = parseAllDocuments(text, { lineCounter, merge: true, prettyErrors: false });
  const [error] = documents.flatMap(({ errors }) => errors);
  if (error) {
    const mend = MENDS[error.code] ?? "Check the indentation, and quote text that holds : # * & { or [.";
    throw new UsageError(`${file}:${lineAt(error.pos[0])}: not valid YAML: ${error.message}. ${mend}`);
  }

  try {
    return documents
      .filter(({ contents }) => !isScalar(contents) || contents.value !== null)
      .map((document) => ({
        value: valueOf(document),
        line: lineAt(document.range[0]),
        lineOf: (path) => lineAt(offsetOf(document, path)),
      }));
  } catch (cause) {
    throw new UsageError(`${file}: not valid YAML: ${messageOf(cause)}. Check its anchors and aliases.`);
  }
}

function valueOf(document: Document): unknown {
  visit(document, {
    Scalar(place, scalar) {
      // As a label value, 1.10 is not 1.1 and 007 is not 7.
      if (typeof scalar.value === "number" && String(scalar.value) !== scalar.source) scalar.value = scalar.source;
      // As in Helm, a key without a value is unset.
      if (place === "value" && scalar.value === null) scalar.value = undefined;
    },
  });
  return document.toJS();
}

function offsetOf(document: Document, path: KeyPath): number | undefined {
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0];
  for (const step of path) {
    if (isAlias(node)) node = node.resolve(document);
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && String(key.value) === step) : undefined;
    const item: unknown = isSeq(node) ? node.items[Number(step)] : undefined;
    const written = pair?.key ?? item;
    if (!isNode(written)) break;
    offset = written.range?.[0];
    node = pair ? pair.value : item;
  }
  return offset;
}
