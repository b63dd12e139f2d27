// BCM reports most errors inside an HTTP 200.
import { parse } from "lossless-json";
import { HostError } from "../ssh/host-error.ts";

interface Outcome {
  errormessage?: unknown;
  success?: unknown;
  validation?: Partial<Record<"field" | "message" | "error_code", string>>[];
}

const MAX_QUOTE_LENGTH = 300;

/** Numbers keep their text, so that an object can be sent back as it came. */
export function parseReply(call: string, status: number | undefined, body: string): unknown {
  const refuse = (cause: string): HostError =>
    new HostError("BcmRefused", `BCM answers ${call} with ${cause}. See the log of its CMDaemon.`);
  if (status !== 200) throw refuse(`HTTP ${status}`);
  let reply: unknown;
  try {
    reply = parse(body);
  } catch {
    // The parser would quote the body, which may hold a BMC's password.
    throw refuse("something other than JSON");
  }
  const cause = [reply].flat().map(findError).find(Boolean);
  if (cause) throw refuse(`the error "${cause.replace(/\s+/g, " ").trim().slice(0, MAX_QUOTE_LENGTH)}"`);
  return reply;
}

function findError(reply: unknown): string | undefined {
  if (reply === false) return "false";
  const { errormessage, success, validation } = (reply ?? {}) as Outcome;
  if (errormessage) return typeof errormessage === "string" ? errormessage : "errormessage";
  if (success !== false) return undefined;
  const problems = Array.isArray(validation) ? validation : [];
  return problems.map((each) => `${each.field}: ${each.message} (${each.error_code})`).join("; ") || "success: false";
}
