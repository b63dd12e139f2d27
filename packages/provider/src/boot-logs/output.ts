// Turns what an untrusted machine has printed into text that is safe to store and to show.
import { BOOT_LOG_LIMITS, type BootLog, JOIN_DONE_LINE, JOIN_FAILURE_PREFIX, JOIN_STEP_PREFIX } from "@nodeyard/types";
import { BOOT_OUTPUT_LENGTH } from "../back-end.ts";
import { createRedactor, REDACTED } from "../redaction.ts";
import { findSecrets, replaceSecrets, unquote } from "./secret-patterns.ts";

type Progress = Pick<BootLog, "step" | "joinFailure" | "isJoined">;

const MAX_LINE_LENGTH = 1000;
const MAX_MESSAGE_LENGTH = 600;
/** Each costs a pass over the text, and the machine decides how many there are. */
const MAX_PRINTED_SECRETS = 50;
const MIN_PRINTED_SECRET_LENGTH = 8;
const MAX_GENERATED_PASSWORDS = 30;

const ESCAPE = String.fromCharCode(0x1b);
const ESCAPE_SEQUENCE = new RegExp(String.raw`${ESCAPE}(?:\[[0-?]*[ -/]*[@-~]?|[\]P_^][^\p{Cc}]*|[ -/]*[0-~]?)`, "gu");
const STEP = new RegExp(`${JOIN_STEP_PREFIX}([a-z0-9-]{1,40})$`);
const FAILURE = new RegExp(`${JOIN_FAILURE_PREFIX}([a-z0-9-]{1,40}): ([A-Z][A-Za-z0-9]{0,39}): ?(.*)`);

/** `secrets` are those of its join data. */
export function summarizeOutput(raw: string, secrets: string[]): Progress & Pick<BootLog, "output"> {
  const text = cleanText(takeWindow(raw));
  const redact = createOutputRedactor(text, secrets);
  // Before the redaction, which would also change these lines if a password were a word of theirs.
  const { joinFailure: failure, ...progress } = readProgress(text);
  const joinFailure = failure && { ...failure, message: shorten(redact(failure.message), MAX_MESSAGE_LENGTH) };
  return { ...progress, joinFailure, output: takeTail(redact(text)) };
}

/** The first line of a long text may have lost its start, and with that the start of a secret. */
function takeWindow(raw: string): string {
  return raw.length < BOOT_OUTPUT_LENGTH ? raw : raw.slice(-BOOT_OUTPUT_LENGTH).replace(/^[^\n]*\n?/, "");
}

/** It comes first, because a color in the middle of a secret would hide it. */
function cleanText(text: string): string {
  return text
    .replace(ESCAPE_SEQUENCE, "")
    .replace(/\r+\n?/g, "\n")
    .replace(/(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, "");
}

function readProgress(text: string): Progress {
  let progress: Progress = {};
  for (const line of text.split("\n").map((each) => each.trimEnd())) {
    const [, failedStep, reason = "", message = ""] = FAILURE.exec(line) ?? [];
    const step = STEP.exec(line)?.[1];
    if (failedStep) progress = { step: failedStep, joinFailure: { step: failedStep, reason, message } };
    else if (step) progress = { step };
    else if (line.endsWith(JOIN_DONE_LINE)) progress = { ...progress, isJoined: true };
  }
  return progress;
}

/** A secret that the output names once, as `set -x` does, may show elsewhere with no name. */
function createOutputRedactor(text: string, secrets: string[]): (text: string) => string {
  const printed = findSecrets(text)
    .map(unquote)
    .filter((secret) => secret.length >= MIN_PRINTED_SECRET_LENGTH && !secret.includes("\n"));
  const redactKnown = createRedactor([...secrets, ...[...new Set(printed)].slice(-MAX_PRINTED_SECRETS)]);
  return (part) => {
    // Gzipped data is not unpacked, because the machine decides its size.
    const plain = redactGeneratedPasswords(part).replace(/H4sI[A-Za-z0-9+/=]*/g, REDACTED);
    return replaceSecrets(redactKnown(plain), REDACTED).replace(/[A-Za-z0-9+/]{60,}=*/g, redactKeyLine);
  };
}

/** A line of a key, whose first and last lines may be missing. A checksum has only one case. */
function redactKeyLine(word: string): string {
  return /[a-z]/.test(word) && /[A-Z]/.test(word) ? REDACTED : word;
}

/** cloud-init prints a heading, and then NAME:PASSWORD for each user. Other programs' lines may come between. */
function redactGeneratedPasswords(text: string): string {
  let headingAt = -Infinity;
  const lines = text.split("\n").map((line, at) => {
    if (line.includes("'random' passwords")) headingAt = at;
    if (at - headingAt > MAX_GENERATED_PASSWORDS) return line;
    return line.trimEnd().replace(/((?:^|\s)[a-z_][\w.-]{0,31}:)(?!\/\/)\S+$/i, `$1${REDACTED}`);
  });
  return lines.join("\n");
}

function takeTail(text: string): string {
  const lines = text.split("\n").flatMap((line) => shorten(line.trimEnd(), MAX_LINE_LENGTH) || []);
  let bytes = 0;
  const last = lines.findLastIndex((line) => (bytes += Buffer.byteLength(line) + 1) > BOOT_LOG_LIMITS.bytes);
  return lines.slice(last + 1).join("\n");
}

function shorten(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length).replace(/\p{Cs}$/u, "")}...` : text;
}
