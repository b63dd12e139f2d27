import { type Client, forwardAbort } from "@nodeyard/kube";
import { Leases } from "@nodeyard/types";
import {
  CLEANED_UP,
  getStateNames,
  isCleanedUp,
  type Journal,
  type Outputs,
  type Result,
  type Stack,
} from "../stacks/record.ts";
import { readAddresses } from "./addresses.ts";
import { isNameTaken, parseLockError } from "./diagnostics.ts";
import { type CommandResult, RunError } from "./tofu.ts";
import type { Workspace } from "./workspace.ts";

export interface Operation {
  stack: Stack;
  workspace: Workspace;
  host: Client;
  signal: AbortSignal;
  /** Changed in place, and saved with the result. */
  journal: Journal;
  /** Saves the journal, marked as running. */
  begin(): Promise<void>;
}

/** After this, a recovery is interrupted in good order, which puts what it was making into the state. */
const RECOVERY_TIMEOUT_MS = 300_000;
const NON_INTERACTIVE = ["-auto-approve", "-input=false", "-json"];

export async function apply(operation: Operation): Promise<Partial<Result> & { outputs?: Outputs }> {
  const { stack, workspace, journal } = operation;
  await initialize(operation, { hasApplied: true });
  const reply = await applyOnce(operation);
  if (reply.failure) throw new RunError(reply.failure);
  Object.assign(journal, { isDirty: false, interrupted: [] });
  const isTracked = !workspace.hasOwnBackend && (reply.created > 0 || stack.applied?.isTracked === true);
  if (stack.subject.stage === "node") return { isTracked, addresses: readAddresses(reply.outputs.addresses?.value) };
  // Only this command shows the sensitive ones.
  return { isTracked, outputs: JSON.parse((await runOrThrow(operation, ["output", "-json"])).text) as Outputs };
}

export async function destroy(operation: Operation): Promise<void> {
  const { stack, workspace, journal } = operation;
  await initialize(operation);
  const mayBeIncomplete = journal.isDirty || stack.applied?.failure !== undefined || stack.applied === undefined;
  // A module that could not even be planned has made nothing, and its destroy would fail in the same way for ever.
  if (!mayBeIncomplete || (await prepareStateForDestroy(operation)) > 0)
    await runOrThrow(operation, ["destroy", ...NON_INTERACTIVE]);
  if (!workspace.hasOwnBackend) return;
  for (const args of [
    ["select", "default"],
    ["delete", stack.inputs?.workspace ?? ""],
  ]) {
    // The workspace is empty, so one that stays does no harm.
    await workspace.tofu.run(["workspace", ...args], operation.signal);
  }
}

/** Makes the state show all that a failed apply has made, in a form that can be destroyed. Gives how much that is. */
async function prepareStateForDestroy(operation: Operation): Promise<number> {
  const { isDirty, interrupted = [] } = operation.journal;
  let resources = await listResources(operation);
  const isIncomplete = isDirty || interrupted.some((address) => !resources.some((each) => each.address === address));
  if (isIncomplete && !isCleanedUp(operation.stack)) {
    await recover(operation);
    resources = await listResources(operation);
  }
  // OpenTofu skips the destroy-time provisioners of a resource whose creation failed.
  for (const { address } of resources.filter(({ tainted }) => tainted))
    await runOrThrow(operation, ["untaint", "-no-color", address]);
  return resources.length;
}

/**
 * A killed apply can have made what its state does not show. Applying again brings that into the state. If it
 * fails, the cause may be that very resource, which has taken the name or the quota.
 */
async function recover(operation: Operation): Promise<void> {
  const limit = new AbortController();
  const release = forwardAbort(
    limit,
    operation.signal,
    AbortSignal.timeout(Math.min(RECOVERY_TIMEOUT_MS, (operation.stack.inputs?.timeoutMs ?? 0) / 2)),
  );
  const { failure, wasKilled } = await applyOnce({ ...operation, signal: limit.signal }).finally(release);
  if (failure && (wasKilled || operation.signal.aborted || parseLockError(failure.message)))
    throw new RunError(failure);
  const isTaken = failure && isNameTaken(failure.message);
  if (failure && (isTaken || !limit.signal.aborted)) {
    const advice = isTaken
      ? "A killed apply has left a resource that is not in the state. Delete it by hand."
      : `A killed apply may have left a resource that is not in the state, and cannot be finished. Mend the cause. Or clean up by hand, and annotate the Secret ${operation.stack.metadata.name} with ${CLEANED_UP}=true.`;
    throw new RunError({ reason: "Untracked", message: `${advice} ${failure.message}` });
  }
  Object.assign(operation.journal, { isDirty: false, interrupted: [] });
}

async function applyOnce(operation: Operation): Promise<CommandResult> {
  const { journal } = operation;
  const reply = await runPastStaleLock(operation, ["apply", ...NON_INTERACTIVE]);
  if (operation.signal.aborted)
    journal.interrupted = [...new Set([...(journal.interrupted ?? []), ...reply.unfinished])];
  return reply;
}

async function initialize(operation: Operation, mark: Journal = {}): Promise<void> {
  const { stack, workspace, journal } = operation;
  // Even `init` takes the lock.
  await operation.begin();
  await runOrThrow(operation, ["init", "-input=false", "-no-color"]);
  if (workspace.hasOwnBackend)
    await runOrThrow(operation, ["workspace", "select", "-or-create", stack.inputs?.workspace ?? ""]);
  const lockFile = await workspace.cacheLockFile();
  if (lockFile === journal.lockFile && (journal.hasApplied || !mark.hasApplied)) return;
  Object.assign(journal, mark, { lockFile });
  await operation.begin();
}

async function runOrThrow(operation: Operation, args: string[]): Promise<CommandResult> {
  const reply = await runPastStaleLock(operation, args);
  if (reply.failure) throw new RunError(reply.failure);
  return reply;
}

/** A lock is stale if a run of ours died, or if it is older than any run may be. Any other is a person's. */
async function runPastStaleLock(operation: Operation, args: string[]): Promise<CommandResult> {
  const { stack, workspace, host, journal, signal } = operation;
  let reply = await workspace.tofu.run(args, signal);
  const lock = parseLockError(reply.failure?.message ?? "");
  if (lock && (journal.mayHoldLock || Date.now() - lock.createdAt > (stack.inputs?.timeoutMs ?? 0))) {
    if (workspace.hasOwnBackend) await workspace.tofu.run(["force-unlock", "-force", lock.id], signal);
    else
      await host.delete(Leases, { namespace: stack.metadata.namespace, name: getStateNames(stack.metadata.name).lock });
    reply = await workspace.tofu.run(args, signal);
  }
  updateJournal(journal, args[0] ?? "", reply);
  return reply;
}

function updateJournal(journal: Journal, command: string, { wasKilled, failure }: CommandResult): void {
  const message = failure?.message ?? "";
  const hasLocked = ["apply", "destroy"].includes(command) && !parseLockError(message);
  if (wasKilled || hasLocked) journal.mayHoldLock = wasKilled || message.includes("releasing the state lock");
  if (command === "apply") journal.isDirty ||= wasKilled || /Failed to (save|persist) state/.test(message);
}

interface State {
  resources?: {
    module?: string;
    mode: string;
    type: string;
    name: string;
    instances: { index_key?: string | number; status?: string }[];
  }[];
}

/** From the state itself, because `show` needs every plugin to start. */
async function listResources(operation: Operation): Promise<{ address: string; tainted: boolean }[]> {
  const { resources = [] } = JSON.parse((await runOrThrow(operation, ["state", "pull"])).text.trim() || "{}") as State;
  return resources
    .filter(({ mode }) => mode === "managed")
    .flatMap(({ module, type, name, instances }) =>
      instances.map(({ index_key: key, status }) => ({
        address: `${module ? `${module}.` : ""}${type}.${name}${key === undefined ? "" : `[${JSON.stringify(key)}]`}`,
        tainted: status === "tainted",
      })),
    );
}

/** A node module may have an output `addresses`, of IP addresses or of `{type, address}`. */
