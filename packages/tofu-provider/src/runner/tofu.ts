import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import type { Log } from "@nodeyard/kube";
import { getErrorMessage } from "@nodeyard/types";
import type { Failure } from "../stacks/record.ts";
import { buildFailure, type Diagnostic, formatErrors } from "./diagnostics.ts";
import { type Progress, readPrintedLine, recordEvent } from "./events.ts";
import { Transcript } from "./transcript.ts";

export class RunError extends Error {
  override readonly name = "RunError";

  constructor(readonly failure: Failure) {
    super(failure.message);
  }
}

export interface CommandResult extends Progress {
  failure?: Failure;
  /** It had no chance to save its state or to release its lock. */
  wasKilled: boolean;
  /** Its standard output, unless that is a stream of events. It is not redacted. */
  text: string;
}

interface Options {
  program: string;
  cwd: string;
  env: NodeJS.ProcessEnv;
  redact: (text: string) => string;
  log: Log;
  stack: string;
}

/** Within the grace period of a Job's pod. */
const KILL_AFTER_MS = 60_000;

/** The OpenTofu program, in one working directory. */
export class Tofu {
  readonly transcript: Transcript;

  constructor(private readonly options: Options) {
    this.transcript = new Transcript(options.redact);
  }

  /** The signal interrupts it as Ctrl-C would, so that it saves its state. */
  async run(args: string[], signal: AbortSignal): Promise<CommandResult> {
    const { program, cwd, env, redact } = this.options;
    const result: CommandResult = { wasKilled: false, text: "", unfinished: [], created: 0, outputs: {} };
    if (signal.aborted) return { ...result, failure: buildInterruption(signal) };
    const child = spawn(program, args, { cwd, env, stdio: ["ignore", "pipe", "pipe"] });
    let timer: NodeJS.Timeout | undefined;
    const interrupt = (): void => {
      child.kill("SIGINT");
      timer = setTimeout(() => child.kill("SIGKILL"), KILL_AFTER_MS);
    };
    signal.addEventListener("abort", interrupt);

    const diagnostics: Diagnostic[] = [];
    let stderr = "";
    child.stderr.setEncoding("utf8").on("data", (text: string) => (stderr += text));
    createInterface(child.stdout).on("line", (line) => {
      if (args.includes("-auto-approve")) this.handleEvent(line, result, diagnostics);
      else result.text += `${line}\n`;
    });
    try {
      await once(child, "close");
    } catch (error) {
      throw new RunError({
        reason: "RunFailed",
        message: `OpenTofu cannot be started. Fix the config's key tofu: ${getErrorMessage(error)}`,
      });
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", interrupt);
    }

    if (child.exitCode === 0) return result;
    this.transcript.add(formatErrors(diagnostics, stderr));
    // Any other status is a crash.
    result.wasKilled = child.exitCode !== 1;
    const killed = {
      reason: "Killed",
      message: `OpenTofu ended with ${child.signalCode ?? child.exitCode} in its ${args[0]}.`,
    };
    const own = result.wasKilled ? killed : buildFailure(args[0] ?? "", diagnostics, stderr, redact);
    return { ...result, failure: signal.aborted ? buildInterruption(signal) : own };
  }

  private handleEvent(line: string, progress: Progress, diagnostics: Diagnostic[]): void {
    const { log, redact, stack } = this.options;
    const message = recordEvent(line, progress, diagnostics);
    const printed = readPrintedLine(line);
    if (printed !== undefined) this.transcript.add(printed);
    if (message !== undefined) log.info({ stack, progress: redact(message) }, "OpenTofu");
  }
}

function buildInterruption({ reason }: AbortSignal): Failure {
  return reason instanceof RunError
    ? reason.failure
    : { reason: "Interrupted", message: `OpenTofu was interrupted: ${getErrorMessage(reason)}.` };
}
