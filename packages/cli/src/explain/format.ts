import { applyStyle, sanitize } from "../terminal.ts";
import type { Explanation } from "./diagnosis.ts";

export function formatExplanation({ steps, cause, fix }: Explanation): string {
  return [
    ...steps.map(
      ({ kind, name, finding }) => `${sanitize(kind)} ${applyStyle("bold", sanitize(name))} ${sanitize(finding)}`,
    ),
    "",
    `${applyStyle("red", "Cause:")} ${sanitize(cause)}`,
    `${applyStyle("green", "Fix:")}   ${sanitize(fix)}`,
  ].join("\n");
}

/** Scripts read these keys, so the fix stays under `mend`. */
export function toJsonOutput(kind: string, name: string, { steps, reason, cause, fix, pod }: Explanation): object {
  return { [kind]: (kind === "pod" && pod) || name, steps, reason, cause, mend: fix };
}
