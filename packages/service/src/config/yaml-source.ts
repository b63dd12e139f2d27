import { messageOf } from "@nodeyard/types";
import {
  type Document,
  isAlias,
  isCollection,
  isMap,
  isNode,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  parseAllDocuments,
  visit,
} from "yaml";
import { UsageError } from "../usage-error.ts";
import { findUnquoted, type Unquoted } from "./unquoted.ts";

export type KeyPath = PropertyKey[];

/** One YAML or JSON document, which still knows where each key was written. */
export interface YamlSource {
  value: unknown;
  /** Where the document starts. */
  line: number;
  /** The line of that key, or of its nearest parent that is there. */
  lineOf(path: KeyPath): number;
  findUnquoted(): Unquoted[];
}

const MAX_DEPTH = 64;
/** About 20,000 keys with their values. */
const MAX_TOKENS = 200_000;

/** What comes along when a file is copied from a web page. */
const PASTED: [RegExp, string][] = [
  [/\u00a0/, "The file has no-break spaces. Replace them with plain ones."],
  [/^```/, "Remove the lines of backticks around the text."],
];

const MENDS: Record<string, string> = {
  TAB_AS_INDENT: "Indent with spaces.",
  BAD_INDENT: "Line the keys of one map up under each other, and close every bracket.",
};

export function parseYamlSource(file: string, text: string): YamlSource {
  const [source = { value: {}, line: 1, lineOf: () => 1, findUnquoted: () => [] }, second] = parseYamlSources(
    file,
    text,
  );
  if (second)
    throw new UsageError(`${file}:${second.line}: a second document starts here. Keep one document in each file.`);
  return source;
}

/** Every document that is not empty. */
export function parseYamlSources(file: string, text: string): YamlSource[] {
  const lineCounter = new LineCounter();
  const lineAt = (offset = 0): number => Math.max(1, lineCounter.linePos(offset).line);
  checkSize(file, text);
  // Pretty errors quote the line, which may hold a password.
  const documents = parseAllDocuments(text, { lineCounter, merge: true, prettyErrors: false, uniqueKeys: false });
  const [error] = documents.flatMap(({ errors }) => errors);
  if (error?.code === "RESOURCE_EXHAUSTION") throw new UsageError(`${file}:${lineAt(error.pos[0])}: ${TOO_DEEP}`);
  if (error) {
    const mend =
      PASTED.find(([mark]) => mark.test(text))?.[1] ??
      MENDS[error.code] ??
      "Check the indentation, and quote text that holds : # * & { or [.";
    throw new UsageError(`${file}:${lineAt(error.pos[0])}: not valid YAML: ${error.message}. ${mend}`);
  }

  for (const [offset, problem] of documents.flatMap(flawsOf))
    throw new UsageError(`${file}:${lineAt(offset)}: ${problem}`);
  try {
    return documents
      .filter(({ contents }) => !isScalar(contents) || contents.value !== null)
      .map((document) => ({
        value: valueOf(document),
        line: lineAt(document.range[0]),
        lineOf: (path) => lineAt(offsetOf(document, path)),
        findUnquoted: () => findUnquoted(document),
      }));
  } catch (cause) {
    throw new UsageError(`${file}: not valid YAML: ${messageOf(cause)}. Check its anchors and aliases.`);
  }
}

const TOO_DEEP = `is nested more than ${MAX_DEPTH} levels deep. Check that it is the right file.`;

/** Before the parser, whose time and stack grow with both. */
function checkSize(file: string, text: string): void {
  let [count, brackets, dashes] = [0, 0, 0];
  for (const token of new Lexer().lex(text)) {
    brackets += Number(token === "[" || token === "{") - Number(token === "]" || token === "}");
    dashes = token.includes("\n") ? 0 : dashes + Number(token === "-" || token === "?");
    if (brackets + dashes > MAX_DEPTH) throw new UsageError(`${file}: ${TOO_DEEP}`);
    if (++count > MAX_TOKENS)
      throw new UsageError(`${file}: has more than about 20,000 entries. Check that it is the right file.`);
  }
}

/** The parser's own search for a repeated key compares every pair. */
function flawsOf(document: Document): [offset: number | undefined, problem: string][] {
  const flaws: ReturnType<typeof flawsOf> = [];
  visit(document, {
    Map(_, map, ancestors) {
      if (ancestors.filter(isCollection).length >= MAX_DEPTH)
        return flaws.push([map.range?.[0], TOO_DEEP]) && visit.BREAK;
      const seen = new Set<string>();
      for (const key of map.items.map((pair) => pair.key).filter(isScalar)) {
        if (seen.has(String(key.source)) && key.source !== "<<")
          flaws.push([key.range?.[0], "not valid YAML: Map keys must be unique. Keep one of the two."]);
        seen.add(String(key.source));
      }
      return undefined;
    },
  });
  return flaws;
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
