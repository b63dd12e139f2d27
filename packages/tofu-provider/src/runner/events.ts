// The stream of JSON events that `apply -json` and `destroy -json` print.
import type { Outputs } from "../stacks/record.ts";
import type { Diagnostic } from "./diagnostics.ts";

interface Event {
  "@message"?: string;
  type?: string;
  diagnostic?: Diagnostic & { severity: string };
  hook?: { resource?: { addr: string }; output?: string };
  outputs?: Outputs;
}

export interface Progress {
  /** The resources that it began and did not finish. */
  unfinished: string[];
  created: number;
  /** Without the values of sensitive ones. */
  outputs: Partial<Outputs>;
}

/** Only progress is logged. What provisioners print could be anything. */
const LOGGED_EVENTS = ["apply_start", "apply_complete", "apply_errored"];

/** Adds one line to `progress` and `errors`, and returns its message if that should be logged. Nothing is redacted. */
export function recordEvent(line: string, progress: Progress, errors: Diagnostic[]): string | undefined {
  const { type = "", diagnostic, hook, outputs, "@message": message = "" } = parseEvent(line);
  const address = hook?.resource?.addr ?? "";
  if (diagnostic?.severity === "error") errors.push(diagnostic);
  if (outputs) progress.outputs = outputs;
  if (type === "apply_start" && !/(^|\.)data\./.test(address)) progress.unfinished.push(address);
  if (type === "apply_complete" && progress.unfinished.includes(address)) {
    progress.unfinished = progress.unfinished.filter((each) => each !== address);
    progress.created++;
  }
  return LOGGED_EVENTS.includes(type) ? message : undefined;
}

/** For a machine's boot log, which is a Secret. A provisioner's first line is left out, because it quotes its whole command. */
export function readPrintedLine(line: string): string | undefined {
  const { type = "", hook, "@message": message } = parseEvent(line);
  if (type === "provision_progress") return hook?.output?.startsWith("Executing: ") ? undefined : hook?.output;
  return LOGGED_EVENTS.includes(type) ? message : undefined;
}

function parseEvent(line: string): Event {
  try {
    return (JSON.parse(line) as Event | null) ?? {};
  } catch {
    return {};
  }
}
