// Each key by itself, from the tables. `cluster.checkKeys` in the chart does the same, and e2e/charts compares the two.
import { isDeepStrictEqual } from "node:util";
import { isMap } from "@nodeyard/types";
import { getValueAt } from "../common/vcluster-keys.ts";
import { formatPath, type Problem } from "../problem.ts";
import { FORMATS } from "./formats.ts";
import { findValues } from "./key-paths.ts";
import { OPTIONAL_SECTIONS, UNSUPPORTED_KEYS } from "./unsupported-keys.ts";

/** Whether a value asks for anything but `accepted`. What is empty does not, nor a section that stays switched off. */
export function isChanged(value: unknown, accepted: unknown): boolean {
  if (isMap(value)) {
    const members = isMap(accepted) ? accepted : {};
    if (value.enabled === false && members.enabled !== true) return false;
    return Object.entries(value).some(([key, member]) => isChanged(member, members[key]));
  }
  if ((value ?? "") === "" || isDeepStrictEqual(value, accepted)) return false;
  return Array.isArray(value) ? value.length > 0 : !!value || !!accepted;
}

export function findUnsupportedKeys(values: unknown): Problem[] {
  const switchedOff = OPTIONAL_SECTIONS.filter((section) => getValueAt(values, `${section}.enabled`) === false);
  return Object.entries(UNSUPPORTED_KEYS)
    .filter(([key]) => !switchedOff.some((section) => key.startsWith(`${section}.`)))
    .flatMap(([key, { advice, accepted }]) =>
      findValues(values, key)
        .filter(({ value }) => isChanged(value, accepted))
        .map(({ path, value }) => ({
          path,
          message: `${value === false ? "cannot be false" : "is not supported"}. ${advice}`,
        })),
    );
}

export function findMalformedValues(values: unknown): Problem[] {
  const problems = new Map<string, Problem>();
  for (const { path: key, pattern, mustMatch, message } of FORMATS) {
    const expression = new RegExp(pattern.replace("(?i)", ""), pattern.startsWith("(?i)") ? "i" : "");
    for (const { path, value } of findValues(values, key)) {
      // The schema reports a map or a list.
      if (typeof value !== "string" && typeof value !== "number" && typeof value !== "boolean") continue;
      const isUnset = value === "" && !key.endsWith("[]");
      if (!isUnset && expression.test(String(value)) !== mustMatch && !problems.has(formatPath(path)))
        problems.set(formatPath(path), { path, message });
    }
  }
  return [...problems.values()];
}
