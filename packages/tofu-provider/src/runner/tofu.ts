import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import type { Log } from "@nodeyard/kube";
import { getErrorMessage } from "@nodeyard/types";
import type { Failure, Outputs } from "../stacks/record.ts";
import { buildFailure, type Diagnostic } from "./diagnostics.ts";

export class RunError extends Error {
  override readonly name = "RunFailed";

  constructor(readonly failure: Failure) {
    super(failure.message);
  }
}

export interface CommandResult {
  failure?: Failure;
  /** It had no chance to save its state or to give up its lock. */
  wasKilled: boolean;
  /** Its standard output, unless that is a stream of events. It is not redacted. */
  text: string;
  /** The resources that it began and did not finish. */
  unfinished: string[];
  created: number;
  /** Without the values of sensitive ones. */
  outputs: Partial<Outputs>;
}

interface Event {
  "@message"?: string;
  type?: string;
  diagnostic?: Diagnostic & { severity: string };
  hook?: { resource?: { addr: string } };
  outputs?: Outputs;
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
const LOGGED_EVENTS = ["apply_start", "apply_complete", "apply_errored"];

/** The OpenTofu program, in one working directory. */
export class Tofu {
  constructor(private readonly options: Options) {}

  /** The signal interrupts it as Ctrl-C would, so that it saves its state. */
  async run(args: string[], signal: AbortSignal): Promise<CommandResult> {
    const { program, cwd, env, redact } = this.options;
    const reply: CommandResult = { wasKilled: false, text: "", unfinished: [], created: 0, outputs: {} };
    if (signal.aborted) return { ...reply, failure: buildInterruption(signal) };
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
      if (args.includes("-auto-approve")) this.handleEvent(line, reply, diagnostics);
      else reply.text += `${line}\n`;
    });
    try {
      await once(child, "close");
    } catch (error) {
      throw new RunError({
        reason: "RunFailed",
        message: `OpenTofu cannot be started. Mend the config's key tofu: ${getErrorMessage(error)}`,
      });
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", interrupt);
    }

    if (child.exitCode === 0) return reply;
    // Any other status is a crash.
    reply.wasKilled = child.exitCode !== 1;
    const killed = {
      reason: "Killed",
      message: `OpenTofu ended with ${child.signalCode ?? child.exitCode} in its ${args[0]}.`,
    };
    const own = reply.wasKilled ? killed : buildFailure(args[0] ?? "", diagnostics, stderr, redact);
    return { ...reply, failure: signal.aborted ? buildInterruption(signal) : own };
  }

  /** Only progress is logged. What provisioners print could be anything. */
  private handleEvent(line: string, reply: CommandResult, diagnostics: Diagnostic[]): void {
    const { type = "", diagnostic, hook, outputs, "@message": message = "" } = parseEvent(line);
    const { log, redact, stack } = this.options;
    const address = hook?.resource?.addr ?? "";
    if (diagnostic?.severity === "error") diagnostics.push(diagnostic);
    if (outputs) reply.outputs = outputs;
    if (type === "apply_start" && !/(^|\.)data\./.test(address)) reply.unfinished.push(address);
    if (type === "apply_complete" && reply.unfinished.includes(address)) {
      reply.unfinished = reply.unfinished.filter((each) => each !== address);
      reply.created++;
    }
    if (LOGGED_EVENTS.includes(type)) log.info({ stack, progress: redact(message) }, "OpenTofu");
  }
}

function parseEvent(line: string): Event {
  try {
    return (JSON.parse(line) as Event | null) ?? {};
  } catch {
    return {};
  }
}

function buildInterruption({ reason }: AbortSignal): Failure {
  return reason instanceof RunError
    ? reason.failure
    : { reason: "Interrupted", message: `OpenTofu was interrupted: ${getErrorMessage(reason)}.` };
}
