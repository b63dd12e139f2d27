import { type BootLog, toKey } from "@nodeyard/types";
import { formatTable } from "../status/table.ts";
import { applyStyle, sanitize } from "../terminal.ts";

export interface FoundLog extends BootLog {
  namespace: string;
  /** `kept`: its claim is deleted, and its pool keeps it for a look. */
  machine: "exists" | "kept" | "deleting" | "gone";
  keepUntil?: string;
}

const MAX_LISTED = 20;

export function toJsonOutput(log: FoundLog): object {
  return { ...log, isFinal: undefined, machineId: undefined };
}

/** What nodeyard knows comes first. The machine's own text follows a heading, and is indented so that it cannot pose as that. */
export function formatLog(log: FoundLog): string {
  const { namespace, claim, tenant, pool, provider, type, failure, source, output } = log;
  const fields = {
    Claim: `${toKey({ namespace, name: claim })}, of tenant ${tenant} and pool ${pool}`,
    Machine: `${describeMachine(log)}, of type ${type} from ${provider}`,
    "Given up": failure && [failure.reason, failure.message].filter(Boolean).join(": "),
    Join: describeJoin(log),
    Read: log.time.replace(/\.\d+Z$/, "Z"),
    Note: log.note,
  };
  const lines = Object.entries(fields).flatMap(([name, value]) =>
    value ? `${applyStyle("bold", `${name}:`.padEnd(10))}${sanitize(value).replace(/\s+/g, " ")}` : [],
  );
  if (!output) return [...lines, "", "No output was read."].join("\n");
  const heading = applyStyle("bold", `The end of its output (${sanitize(source ?? "unknown source")}):`);
  return [...lines, "", heading, sanitize(output).replace(/^/gm, "  ")].join("\n");
}

function describeMachine({ machine, keepUntil }: FoundLog): string {
  return machine === "kept" ? `kept until ${keepUntil}` : machine;
}

function describeJoin({ step, joinFailure, isJoined, output }: BootLog): string | undefined {
  if (joinFailure) return `failed at the step ${joinFailure.step}: ${joinFailure.reason}: ${joinFailure.message}`;
  if (isJoined) return "the script has finished";
  if (step) return `reached the step ${step}, and reported no failure`;
  return output ? "the output has no line of the join script" : undefined;
}

/** Newest first. */
export function formatList(logs: FoundLog[]): string {
  const newest = logs.toSorted((a, b) => b.time.localeCompare(a.time));
  const rows = newest.slice(0, MAX_LISTED).map((log) => ({
    CLAIM: toKey({ namespace: log.namespace, name: log.claim }),
    MACHINE: log.machine,
    STEP: log.step,
    REASON: log.joinFailure?.reason ?? log.failure?.reason,
    READ: log.time.replace(/\.\d+Z$/, "Z"),
  }));
  const more = logs.length > MAX_LISTED ? `\nAnd ${logs.length - MAX_LISTED} older ones. Narrow it with -n.` : "";
  return `${formatTable(rows)}${more}`;
}
