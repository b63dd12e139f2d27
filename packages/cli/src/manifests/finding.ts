import { applyStyle, sanitize } from "../terminal.ts";

export interface Finding {
  kind:
    | "Differs"
    | "Partial"
    | "SkipDiffers"
    | "AddonCollision"
    | "ObjectInTwoFiles"
    | "ConfigWithoutChart"
    | "UnsafeConfig"
    | "Unusable"
    | "NotLive"
    | "ChartStuck";
  subject: string;
  /** The cause and the fix. */
  message: string;
}

export function formatFindings(findings: Finding[]): string {
  return findings
    .map(({ subject, message }) => `${applyStyle("red", sanitize(subject))} ${sanitize(message)}`)
    .join("\n");
}
