// JSON patches that name only what changes. The object is pruned, so a patch replaces only values that were read whole.
import type { Labels, PodSpec } from "@nodeyard/types";
import fastJsonPatch, { type Operation } from "fast-json-patch";
import jsonpatch from "jsonpatch";
import type { Mutation } from "./mutation.ts";

const TERMS = ["affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms"];

/** `path` leads to the pod's spec. */
export function buildSpecPatch(
  path: string,
  spec: PodSpec,
  { nodeSelector, terms, tolerations }: Mutation,
): Operation[] {
  const appended: Operation[] = spec.tolerations
    ? tolerations.map((value) => ({ op: "add", path: `${path}/tolerations/-`, value }))
    : [{ op: "add", path: `${path}/tolerations`, value: tolerations }];
  return [
    ...buildMapPatch(`${path}/nodeSelector`, spec.nodeSelector, nodeSelector),
    // All terms at once, because the path is longer than most terms.
    ...(terms ? [buildNestedAdd(path, spec, TERMS, terms)] : []),
    ...(tolerations.length > 0 ? appended : []),
  ];
}

/** Sets the keys of `changes`, and removes those that are undefined there. The map's other keys are never read. */
export function buildMapPatch(path: string, map: Labels | undefined, changes: Partial<Labels>): Operation[] {
  const pick = (source: Partial<Labels>): object =>
    Object.fromEntries(
      Object.keys(changes)
        .filter((key) => Object.hasOwn(source, key) && source[key] !== undefined)
        .map((key) => [key, source[key]]),
    );
  const operations = fastJsonPatch.compare(pick(map ?? {}), pick(changes));
  if (!map && operations.length > 0) return [{ op: "add", path, value: pick(changes) }];
  return operations.map((operation) => ({ ...operation, path: path + operation.path }));
}

/**
 * Applies a patch as strictly as the API server will, and throws if it does not fit. In place, because jsonpatch
 * would otherwise copy a map of up to 400,000 keys for each operation. The object then shares the patch's values.
 */
export function applyPatchInPlace(object: object, patch: Operation[]): void {
  new jsonpatch.JSONPatch(patch, true).apply(object);
}

/** Sets a nested member, with those of its parents that are missing. */
function buildNestedAdd(path: string, parent: object, [key = "", ...rest]: string[], value: unknown): Operation {
  const child = (parent as Record<string, object | undefined>)[key];
  if (child && rest.length > 0) return buildNestedAdd(`${path}/${key}`, child, rest, value);
  return { op: "add", path: `${path}/${key}`, value: rest.reduceRight((inner, name) => ({ [name]: inner }), value) };
}
