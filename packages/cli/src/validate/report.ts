import { FileError, locateProblems, parseYamlSources } from "@nodeyard/config";
import type { NodeProvider } from "@nodeyard/types";
import * as z from "zod";
import { applyStyle, sanitize } from "../terminal.ts";
import { getResourceTextPaths, isNodeyardResource, validateResource } from "./resources.ts";
import { collectProviders, findSpareProblems } from "./spare.ts";
import { checkSpellings, nestTextPaths } from "./spellings.ts";
import { type DocumentResult, validateValues } from "./values.ts";

export interface FileReport {
  file: string;
  /** What each of its documents was recognised as. */
  documents: string[];
  problems: { line?: number; key?: string; message: string }[];
  /** A vcluster.yaml's effective settings, and the keys that are left to vCluster. */
  notes?: string[];
}

/** For each file. */
const MAX_PROBLEMS = 50;

interface ValidateOptions {
  chart?: string;
  namespace?: string;
  /** Those of all the files. */
  providers?: Map<string, NodeProvider>;
}

/** As `validateFile`, and also checks values against the NodeProviders in any of the files. */
export function validateFiles(files: { file: string; text: string }[], options: ValidateOptions): FileReport[] {
  const hasSpare = files.some(({ text }) => text.includes("spare"));
  // Parsing a large file twice is slow.
  const documents = files.flatMap(({ file, text }) => {
    try {
      return hasSpare && text.includes("NodeProvider") ? parseYamlSources(file, text).map(({ value }) => value) : [];
    } catch (error) {
      if (error instanceof FileError) return [];
      throw error;
    }
  });
  const providers = collectProviders(documents);
  return files.map(({ file, text }) => validateFile(file, text, { ...options, providers }));
}

export function validateFile(file: string, text: string, options: ValidateOptions): FileReport {
  try {
    const results = parseYamlSources(file, text).map((source) => ({
      source,
      ...validateDocument(source.value, options),
    }));
    const notes = results.flatMap((document) => document.notes ?? []);
    const problems = results.flatMap(({ source, problems: known, textPaths }) =>
      locateProblems(source, [...known, ...checkSpellings(source, textPaths, known)]),
    );
    const hidden = problems.splice(MAX_PROBLEMS).length;
    return {
      file,
      documents: results.map(({ description }) => description),
      problems: hidden > 0 ? [...problems, { message: `... and ${hidden} more.` }] : problems,
      notes: notes.length > 0 ? notes : undefined,
    };
  } catch (error) {
    if (!(error instanceof FileError)) throw error;
    return { file, documents: [], problems: [{ line: error.line, message: error.detail }] };
  }
}

export function validateDocument(value: unknown, options: ValidateOptions): DocumentResult {
  const object = z.record(z.string(), z.unknown()).safeParse(value).data ?? {};
  if (object.kind === "List" && Array.isArray(object.items)) {
    const items = object.items.map((item) => validateDocument(item, options));
    const problems = items.flatMap((item, index) =>
      item.problems.map(({ path, message }) => ({ path: ["items", index, ...path], message })),
    );
    const textPaths = nestTextPaths(["items", "[]"], [...new Set(items.flatMap((item) => item.textPaths))]);
    return { description: items.map(({ description }) => description).join("; "), problems, textPaths };
  }
  if (isNodeyardResource(object))
    return {
      description: String(object.kind),
      problems: validateResource(object),
      textPaths: getResourceTextPaths(object),
    };
  if ("apiVersion" in object && "kind" in object)
    return {
      description: `${String(object.kind)}, which is not nodeyard's and was not checked`,
      problems: [],
      textPaths: [],
    };
  const result = validateValues(value, options.chart, options.namespace ?? "nodeyard");
  if (result.problems.length > 0 || !options.providers) return result;
  return { ...result, problems: findSpareProblems(value, options.providers) };
}

export function formatReport({ file, documents, problems, notes = [] }: FileReport): string {
  if (problems.length === 0) {
    const summary = `${file}: ${applyStyle("green", "ok")}: ${sanitize(documents.join("; ")) || "empty"}`;
    return [summary, ...notes.map((note) => `  ${sanitize(note)}`)].join("\n");
  }
  const lines = problems.map(
    ({ line, key, message }) =>
      `${applyStyle("red", line ? `${file}:${line}:` : `${file}:`)} ${sanitize(key ? `${key}: ${message}` : message)}`,
  );
  return lines.join("\n");
}
