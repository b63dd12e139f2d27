import { getErrorMessage } from "@nodeyard/types";
import { type Document, isPair, isScalar, Lexer, LineCounter, parseAllDocuments, type Scalar, visit } from "yaml";
import type { KeyPath } from "../problem.ts";
import { FileError } from "../usage-error.ts";
import { AliasExpander, MAX_DEPTH, TOO_DEEP, YamlNodeError } from "./aliases.ts";
import { findOffset } from "./offsets.ts";
import { findUnquoted, type Unquoted } from "./unquoted.ts";

/** One YAML or JSON document, which still knows where each key was written. */
export interface YamlSource {
  value: unknown;
  /** Where the document starts. */
  line: number;
  /** The line of that key, or of its nearest parent that is there. */
  findLine(path: KeyPath): number;
  findUnquoted(): Unquoted[];
}

/** About 20,000 keys with their values. */
const MAX_TOKENS = 200_000;

/** Typical of a file that was copied from a web page. */
const PASTE_ERRORS: [RegExp, string][] = [
  [/\u00a0/, "The file has no-break spaces. Replace them with plain ones."],
  [/^```/, "Remove the lines of backticks around the text."],
];

const FIXES: Record<string, string> = {
  TAB_AS_INDENT: "Indent with spaces.",
  BAD_INDENT: "Line the keys of one map up under each other, and close every bracket.",
};

export function parseYamlSource(file: string, text: string): YamlSource {
  const [source = { value: {}, line: 1, findLine: () => 1, findUnquoted: () => [] }, second] = parseYamlSources(
    file,
    text,
  );
  if (second) throw new FileError(file, second.line, "a second document starts here. Keep one document in each file.");
  return source;
}

/** Every document that is not empty. */
export function parseYamlSources(file: string, text: string): YamlSource[] {
  const lineCounter = new LineCounter();
  const getLineAt = (offset = 0): number => Math.max(1, lineCounter.linePos(offset).line);
  checkSize(file, text);
  // Pretty errors quote the line, which may hold a password. The search for a repeated key compares every pair.
  const documents = parseAllDocuments(text, { lineCounter, merge: true, prettyErrors: false, uniqueKeys: false });
  const [error] = documents.flatMap(({ errors }) => errors);
  if (error?.code === "RESOURCE_EXHAUSTION") throw new FileError(file, getLineAt(error.pos[0]), TOO_DEEP);
  if (error) {
    const fix =
      PASTE_ERRORS.find(([mark]) => mark.test(text))?.[1] ??
      FIXES[error.code] ??
      "Check the indentation, and quote text that holds : # * & { or [.";
    throw new FileError(file, getLineAt(error.pos[0]), `not valid YAML: ${error.message}. ${fix}`);
  }

  try {
    const aliases = new AliasExpander();
    for (const { contents } of documents) aliases.expandDocument(contents);
    return documents
      .filter(({ contents }) => !isScalar(contents) || contents.value !== null)
      .map((document) => ({
        value: toValue(document),
        line: getLineAt(document.range[0]),
        findLine: (path) => getLineAt(findOffset(document.contents, path)),
        findUnquoted: () => findUnquoted(document.contents),
      }));
  } catch (cause) {
    if (cause instanceof YamlNodeError) throw new FileError(file, getLineAt(cause.offset), cause.message);
    throw new FileError(file, undefined, `not valid YAML: ${getErrorMessage(cause)}. Check its tags.`);
  }
}

/** Runs before the parser, whose time and stack grow with a file's size and depth. */
function checkSize(file: string, text: string): void {
  let [count, brackets, dashes] = [0, 0, 0];
  for (const token of new Lexer().lex(text)) {
    brackets += Number(token === "[" || token === "{") - Number(token === "]" || token === "}");
    dashes = token.includes("\n") ? 0 : dashes + Number(token === "-" || token === "?");
    if (brackets + dashes > MAX_DEPTH) throw new FileError(file, undefined, TOO_DEEP);
    if (++count > MAX_TOKENS)
      throw new FileError(file, undefined, "has more than about 20,000 entries. Check that it is the right file.");
  }
}

/** A price such as 0.10 is a number however it is spelt. No other field takes a fraction that is not also text. */
function isFractionalCost({ source = "" }: Scalar, ancestors: readonly unknown[]): boolean {
  const keys = ancestors.flatMap((node) => (isPair(node) && isScalar(node.key) ? [node.key.source] : []));
  const [list, key] = keys.filter((name) => name !== "<<").slice(-2);
  return list === "nodeTypes" && key === "cost" && /^[-+]?(\d*\.\d*|\d+(?=e))(e[-+]?\d+)?$/i.test(source);
}

function toValue(document: Document): unknown {
  visit(document, {
    Scalar(place, scalar, ancestors) {
      // As a label value, 1.10 is not 1.1 and 007 is not 7.
      if (
        typeof scalar.value === "number" &&
        String(scalar.value) !== scalar.source &&
        !isFractionalCost(scalar, ancestors)
      )
        scalar.value = scalar.source;
      // As in Helm, a key without a value is unset.
      if (place === "value" && scalar.value === null) scalar.value = undefined;
    },
  });
  return document.toJS();
}
