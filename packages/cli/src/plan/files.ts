// Sorts the documents of the files into values and NodeProviders, and reads them as Helm and kubectl would.
import {
  FileError,
  locateProblems,
  parseYamlSources,
  type Problem,
  UsageError,
  type YamlSource,
} from "@nodeyard/config";
import { isMap, type NodeProvider, NodeProviders } from "@nodeyard/types";
import { parse } from "yaml";
import { type FileReport, validateDocument } from "../validate/report.ts";
import { isNodeyardResource } from "../validate/resources.ts";
import { checkSpellings } from "../validate/spellings.ts";
import type { Note } from "./plan.ts";

export interface ValuesDocument {
  file: string;
  source: YamlSource;
}

export interface Inputs {
  /** In the order in which Helm merges them. */
  values: ValuesDocument[];
  providers: NodeProvider[];
  notes: Note[];
}

/** The shim, Helm or the API server would refuse the input. */
export class RefusedInput extends Error {
  constructor(readonly reports: FileReport[]) {
    super("the input is not valid");
  }
}

export function parseInputs(files: { file: string; text: string }[]): Inputs {
  const inputs: Inputs = { values: [], providers: [], notes: [] };
  const refused: FileReport[] = [];
  for (const { file, text } of files) {
    try {
      const sources = parseYamlSources(file, text);
      const values = sources.filter(({ value }) => !isResource(value));
      const resources = sources.filter(({ value }) => isResource(value));
      // A document of values may be only a part, so those are checked once they are merged.
      const problems = resources.flatMap(findResourceProblems);
      if (problems.length > 0) refused.push({ file, documents: [], problems });
      else for (const source of resources) addResource(inputs, readAsYaml11(source));
      inputs.values.push(...values.map((source) => ({ file, source })));
      if (values.length > 1) {
        const message = `${file} has several documents of values. They are merged here, as Helm 4 does. Helm 3 reads only the first.`;
        inputs.notes.push({ reason: "SeveralDocuments", message });
      }
    } catch (error) {
      if (!(error instanceof FileError)) throw error;
      refused.push({ file, documents: [], problems: [{ line: error.line, message: error.detail }] });
    }
  }
  if (refused.length > 0) throw new RefusedInput(refused);
  if (inputs.values.length + inputs.providers.length > 0) return inputs;
  const names = files.map(({ file }) => file).join(", ");
  throw new UsageError(`${names}: has no chart values and no NodeProvider. Check that it is the right file.`);
}

function isResource(value: unknown): boolean {
  return (
    isMap(value) && (isNodeyardResource(value) || value.kind === "List" || ("kind" in value && "apiVersion" in value))
  );
}

function findResourceProblems(source: YamlSource): FileReport["problems"] {
  const { problems, textPaths } = validateDocument(source.value, {});
  return locateProblems(source, [...problems, ...checkSpellings(source, textPaths, problems)]);
}

function addResource(inputs: Inputs, object: unknown): void {
  if (!isMap(object)) return;
  if (object.kind === "List" && Array.isArray(object.items)) {
    for (const item of object.items) addResource(inputs, item);
  } else if (object.kind === NodeProviders.kind) {
    // validateDocument has checked its shape.
    const { metadata, spec } = object as unknown as NodeProvider;
    const others = inputs.providers.filter((provider) => provider.metadata.name !== metadata.name);
    inputs.providers = [...others, { metadata: { name: metadata.name }, spec }];
  } else {
    const message = `A ${String(object.kind)} is not part of the plan, which covers only values and NodeProviders.`;
    if (!inputs.notes.some((note) => note.message === message)) inputs.notes.push({ reason: "NotPlanned", message });
  }
}

/** Our loader keeps `0.80` and `yes` as text. Helm and kubectl hand on 0.8 and true, and those are what is hashed. */
export function readAsYaml11(source: YamlSource): unknown {
  const root = { value: structuredClone(source.value) };
  for (const { path, spelling } of source.findUnquoted()) {
    const keys = ["value", ...path];
    const key = keys.pop() ?? "";
    const parent = keys.reduce<unknown>(
      (map, step) => (map instanceof Object ? Reflect.get(map, step) : undefined),
      root,
    );
    if (parent instanceof Object && Reflect.get(parent, key) === spelling)
      Reflect.set(parent, key, parse(spelling, { version: "1.1" }));
  }
  return root.value;
}

/** Gives each problem of the merged values to the last document that has most of its path. */
export function locateInDocuments(documents: ValuesDocument[], problems: Problem[]): FileReport[] {
  const countSteps = (value: unknown, [step, ...rest]: Problem["path"]): number =>
    step !== undefined && value instanceof Object && Object.hasOwn(value, step)
      ? 1 + countSteps(Reflect.get(value, step), rest)
      : 0;
  return problems.flatMap((problem) => {
    const depths = documents.map(({ source }) => countSteps(source.value, problem.path));
    const document = documents[depths.lastIndexOf(Math.max(...depths))];
    return document ? { file: document.file, documents: [], problems: locateProblems(document.source, [problem]) } : [];
  });
}
