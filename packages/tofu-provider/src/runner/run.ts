import { type Client, forwardAbort, hasCode, type Log, pause, repeat, retry } from "@nodeyard/kube";
import { getErrorMessage, Secrets } from "@nodeyard/types";
import { encodeFields, type Finding, type Result, type Stack, type StackFields } from "../stacks/record.ts";
import { Stacks } from "../stacks/stacks.ts";
import { checkMachine } from "./check.ts";
import { planRun } from "./journal.ts";
import { apply, destroy, type Operation } from "./operations.ts";
import { RunError } from "./tofu.ts";
import { openWorkspace, type Settings } from "./workspace.ts";

export interface Runner {
  host: Client;
  settings: Settings;
  log: Log;
  /** Each of them interrupts OpenTofu. */
  signals: AbortSignal[];
}

const POLL_MS = 2000;
const CHECK_TIMEOUT_MS = 120_000;
const SAVE_ATTEMPTS = 30;
const SAVE_RETRY_MS = 1000;

/** Runs the stack's order, and saves the result. If this process dies first, the journal tells the next one. */
export async function executeOrder(stack: Stack, runner: Runner): Promise<void> {
  const { order, subject, metadata } = stack;
  if (!order) return;
  const plan = planRun(stack, order);
  const { journal } = plan;
  const save = (fields: Partial<StackFields>): Promise<void> => saveWithRetry(runner.host, stack, fields);

  let achieved: Partial<Result> & Pick<StackFields, "outputs"> = {};
  let { failure } = plan;
  let log: string | undefined;
  if (plan.shouldExecute) {
    const begin = (): Promise<void> => save({ journal: { ...journal, running: order } });
    try {
      achieved = await execute(stack, runner, { journal, begin }, (text) => (log = text));
    } catch (error) {
      failure = error instanceof RunError ? error.failure : { reason: "RunFailed", message: getErrorMessage(error) };
    }
  }

  const { outputs, ...details } = achieved;
  const key = order.goal === "apply" ? "applied" : "destroyed";
  const failures = failure ? (stack[key]?.failures ?? 0) + 1 : 0;
  await save({
    journal,
    outputs,
    log,
    [key]: { run: order.run, at: new Date().toISOString(), failure, failures, ...details },
  });
  runner.log[failure ? "warn" : "info"](
    { stack: metadata.name, owner: subject.owner, goal: order.goal, ...failure },
    "run ended",
  );
}

/** Asks the cloud about the stack's machine, and saves what it says. It writes no journal, because it changes nothing. */
export async function executeCheck(stack: Stack, runner: Runner): Promise<void> {
  const { check, checked: last, metadata, subject } = stack;
  if (!check) return;
  const interrupt = new AbortController();
  const release = forwardAbort(interrupt, ...runner.signals, AbortSignal.timeout(CHECK_TIMEOUT_MS));
  void interruptOnNewOrder(runner.host, stack, interrupt);
  let finding: Finding;
  let credentialsDigest = last?.credentialsDigest;
  try {
    const workspace = await openWorkspace(stack, runner, { copiesState: true });
    finding = await checkMachine(stack, workspace, interrupt.signal).finally(() => workspace.close());
    if (finding.state === "running" || finding.state === "stopped") credentialsDigest = workspace.credentialsDigest;
  } catch (error) {
    finding = { state: "unknown", message: getErrorMessage(error) };
  }
  release();
  interrupt.abort();
  const checked = { ...check, ...finding, at: new Date().toISOString(), credentialsDigest };
  await saveWithRetry(runner.host, stack, { checked });
  runner.log.info({ stack: metadata.name, owner: subject.owner, ...finding }, "check ended");
}

async function execute(
  stack: Stack,
  runner: Runner,
  progress: Pick<Operation, "journal" | "begin">,
  onLog: (text: string) => void,
): ReturnType<typeof apply> {
  const { host, signals } = runner;
  const interrupt = new AbortController();
  const release = forwardAbort(interrupt, ...signals);
  const timeoutMs = stack.inputs?.timeoutMs ?? 0;
  const timeout = {
    reason: "Timeout",
    message: `OpenTofu took more than ${timeoutMs / 1000}s to ${stack.order?.goal}. Raise the template's timeout.`,
  };
  const timer = setTimeout(() => interrupt.abort(new RunError(timeout)), timeoutMs);
  // Half a network is harder to fix than half a machine, so an environment's apply is allowed to finish.
  const isMachineApply = stack.order?.goal === "apply" && stack.subject.stage === "node";
  if (isMachineApply) void interruptOnNewOrder(host, stack, interrupt);
  const workspace = await openWorkspace(stack, runner);
  try {
    const operation = { ...progress, stack, workspace, host, signal: interrupt.signal };
    return stack.order?.goal === "apply" ? await apply(operation) : await destroy(operation).then(() => ({}));
  } finally {
    clearTimeout(timer);
    release();
    interrupt.abort();
    if (isMachineApply) onLog(workspace.tofu.transcript.read());
    await workspace.close();
  }
}

async function interruptOnNewOrder(
  host: Client,
  { metadata, order }: Stack,
  interrupt: AbortController,
): Promise<void> {
  const stacks = new Stacks(host, metadata.namespace ?? "");
  await pause(POLL_MS, interrupt.signal);
  await repeat(interrupt.signal, POLL_MS, async () => {
    const current = (await stacks.get(metadata.name).catch(() => undefined))?.order;
    if (current && current.run !== order?.run) interrupt.abort(new Error("the machine is no longer wanted"));
  });
}

/** Losing a result would cost a healthy machine, so it retries through a short outage. The UID protects a newer record. */
async function saveWithRetry(host: Client, { metadata }: Stack, fields: Partial<StackFields>): Promise<void> {
  const patch = { metadata: { uid: metadata.uid }, data: encodeFields(fields) };
  await retry(() => host.patch(Secrets, metadata, patch), {
    backoff: SAVE_RETRY_MS,
    shouldRetry: (error, failures) => failures < SAVE_ATTEMPTS && !hasCode(error, 403, 404, 409, 422),
  });
}
