// Helm and kubectl read YAML 1.1, and keep only what a scalar means, not how it was spelt.
import { type Document, visit } from "yaml";
import type { KeyPath } from "./yaml-source.ts";

const BOOLEAN = /^(y|Y|yes|Yes|YES|n|N|no|No|NO|true|True|TRUE|false|False|FALSE|on|On|ON|off|Off|OFF)$/;
const NUMBER = /^[-+]?(0x[\da-f]+|0o[0-7]+|0b[01]+|(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?|\.inf|\.nan)$/i;

export interface Unquoted {
  path: KeyPath;
  spelling: string;
  kind: "number" | "boolean";
}

/** The values that Helm and kubectl do not read as text, at each path to which an alias brings them. */
export function findUnquoted(document: Document): Unquoted[] {
  const marks = new Map<unknown, Omit<Unquoted, "path">>();
  const marked = document.clone();
  visit(marked, {
    Scalar(place, scalar) {
      const { source: spelling = "", type, tag } = scalar;
      const isNumber = !spelling.startsWith("_") && NUMBER.test(spelling.replaceAll("_", ""));
      if (place === "key" || type !== "PLAIN" || tag || !(isNumber || BOOLEAN.test(spelling))) return;
      scalar.value = Symbol();
      marks.set(scalar.value, { spelling, kind: isNumber ? "number" : "boolean" });
    },
  });

  const collect = (value: unknown, path: KeyPath, parents: unknown[]): Unquoted[] => {
    const mark = marks.get(value);
    if (mark) return [{ path, ...mark }];
    // An alias can stand inside its own anchor.
    if (typeof value !== "object" || value === null || parents.includes(value)) return [];
    const members = Array.isArray(value) ? [...value.entries()] : Object.entries(value);
    return members.flatMap(([key, member]) => collect(member, [...path, key], [...parents, value]));
  };
  return collect(marked.toJS(), [], []);
}
