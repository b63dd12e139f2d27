// Helm and kubectl read YAML 1.1, and keep only what a scalar means, not how it was spelt.
import { isMap, isScalar, isSeq } from "yaml";
import type { KeyPath } from "../problem.ts";

const BOOLEAN = /^(y|Y|yes|Yes|YES|n|N|no|No|NO|true|True|TRUE|false|False|FALSE|on|On|ON|off|Off|OFF)$/;
const NUMBER = /^[-+]?(0x[\da-f]+|0o[0-7]+|0b[01]+|(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?|\.inf|\.nan)$/i;

export interface Unquoted {
  path: KeyPath;
  spelling: string;
  kind: "number" | "boolean";
}

/** The values that Helm and kubectl do not read as text, in a node whose aliases are expanded. */
export function findUnquoted(node: unknown, path: KeyPath = []): Unquoted[] {
  if (isSeq(node)) return node.items.flatMap((item, index) => findUnquoted(item, [...path, index]));
  if (isMap(node)) {
    return node.items.flatMap(({ key, value }) =>
      isScalar(key) ? findUnquoted(value, [...path, String(key.value)]) : [],
    );
  }
  if (!isScalar(node) || node.type !== "PLAIN" || node.tag) return [];
  const { source: spelling = "" } = node;
  if (BOOLEAN.test(spelling)) return [{ path, spelling, kind: "boolean" }];
  const isNumber = !spelling.startsWith("_") && NUMBER.test(spelling.replaceAll("_", ""));
  return isNumber ? [{ path, spelling, kind: "number" }] : [];
}
