import { type Pod, toKey } from "@nodeyard/types";

const MAX_NAMES = 3;

export function describePods(pods: Pod[]): string {
  const names = pods.slice(0, MAX_NAMES).map(({ metadata }) => toKey(metadata));
  const more = pods.length > MAX_NAMES ? ` and ${pods.length - MAX_NAMES} more` : "";
  return `the ${pods.length === 1 ? "pod" : "pods"} ${names.join(", ")}${more}`;
}
