// What OpenTofu's errors mean.
import type { Failure } from "../stacks/record.ts";

export interface Diagnostic {
  summary: string;
  detail?: string;
  address?: string;
  range?: { filename: string; start: { line: number } };
}

/** How Google, AWS, Azure, Oracle, Hetzner, OpenStack and Kubernetes report that they have no capacity. */
const NO_CAPACITY = [
  /quota.{0,80}(exceeded|reached)|exceed.{0,80}quota|insufficient.{0,40}quota/i,
  /RESOURCE_POOL_EXHAUSTED|does not have enough resources available|STOCK_?OUT|out of stock/i,
  /Insufficient\w*Capacity|InsufficientFreeAddressesInSubnet|(Vcpu|Instance|Volume|Address)LimitExceeded|MaxSpotInstanceCountExceeded/,
  /SkuNotAvailable|AllocationFailed|Overconstrained\w*AllocationRequest/,
  /out of (host )?capacity|insufficient capacity|resource_unavailable|resource_limit_exceeded|No valid host was found/i,
];

const MAX_MESSAGE_LENGTH = 2000;

/** `stderr` is all that there is for commands that emit no events. */
export function buildFailure(
  command: string,
  diagnostics: Diagnostic[],
  stderr: string,
  redact: (text: string) => string,
): Failure {
  const raw = formatErrors(diagnostics, stderr);
  // Redacted before it is reshaped or cut, which could leave a part of a secret that no longer matches.
  const text = redact(raw).replace(/\s+/g, " ").trim();
  const isNoCapacity = command === "apply" && NO_CAPACITY.some((pattern) => pattern.test(raw));
  const reason = isNoCapacity ? "NoCapacity" : ({ init: "InitFailed", apply: "ApplyFailed" }[command] ?? "RunFailed");
  return { reason, message: `OpenTofu's ${command} failed: ${text.slice(0, MAX_MESSAGE_LENGTH)}` };
}

export function formatErrors(diagnostics: Diagnostic[], stderr: string): string {
  return diagnostics.length > 0 ? diagnostics.map(formatDiagnostic).join("\n") : stderr;
}

function formatDiagnostic({ summary, detail = "", address, range }: Diagnostic): string {
  // A provisioner's error quotes its whole command, sensitive values and all.
  const cause = detail.replace(/^Error running command '[^]*?': (?=exit status|signal: |fork\/exec|exec: )/, "");
  const place = [address, range && `${range.filename}:${range.start.line}`].filter(Boolean).join(", ");
  return `${summary}${place && ` (${place})`}${cause && `: ${cause}`}`;
}

export function isNameTaken(message: string): boolean {
  return /already ?exists|already (in use|used)|\.Duplicate\b|uniqueness_error/i.test(message);
}

export function parseLockError(message: string): { id: string; createdAt: number } | undefined {
  const [, id, day, time] = /Lock Info: ID: (\S+) .*?Created: (\S+) (\S+) \+0000/.exec(message) ?? [];
  return id ? { id, createdAt: Date.parse(`${day}T${time}Z`) } : undefined;
}
