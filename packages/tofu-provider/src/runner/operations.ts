import { type Client, forwardAbort } from "@nodeyard/kube";
import { isSpot, Leases } from "@nodeyard/types";
import {
  CLEANED_UP,
  getStateNames,
  isCleanedUp,
  type Journal,
  type Outputs,
  readClaim,
  type Result,
  type Stack,
} from "../stacks/record.ts";
import { readAddresses } from "./addresses.ts";
import { isNameTaken, parseLockError } from "./diagnostics.ts";
import { updateJournal } from "./journal.ts";
import { findProviderId } from "./provider-id.ts";
import { requireSpot } from "./spot.ts";
import { parseState, type State } from "./state.ts";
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

/** After this, a recovery is interrupted gracefully, which saves what it was creating in the state. */
const RECOVERY_TIMEOUT_MS = 300_000;
const NON_INTERACTIVE = ["-auto-approve", "-input=false", "-json"];

export async function apply(operation: Operation): Promise<Partial<Result> & { outputs?: Outputs }> {
  const { stack, workspace, journal } = operation;
  await initialize(operation, { hasApplied: true });
  const result = await applyOnce(operation);
  if (result.failure) throw new RunError(result.failure);
  Object.assign(journal, { isDirty: false, interrupted: [] });
  const isTracked = !workspace.hasOwnBackend && (result.created > 0 || stack.applied?.isTracked === true);
  const bootLog = result.outputs.boot_log?.value;
  if (typeof bootLog === "string") workspace.tofu.transcript.add(bootLog);
  if (stack.subject.stage === "node") {
    const [addresses, providerId] = [readAddresses(result.outputs.addresses?.value), await verifyMachine(operation)];
    return { isTracked, addresses, providerId, credentialsDigest: workspace.credentialsDigest };
  }
  // Only this command shows the sensitive ones.
  return { isTracked, outputs: JSON.parse((await runOrThrow(operation, ["output", "-json"])).text) as Outputs };
}

/** Throws unless the machine is what its claim asks for. Returns its native ID, if the claim needs one. */
async function verifyMachine(operation: Operation): Promise<string | undefined> {
  const spec = readClaim(operation.stack)?.spec;
  if (!spec || !(spec.nativeProviderID || isSpot(spec))) return undefined;
  const state = await pullState(operation);
  if (isSpot(spec)) requireSpot(state);
  return spec.nativeProviderID ? findProviderId(state) : undefined;
}

export async function destroy(operation: Operation): Promise<void> {
  const { stack, workspace, journal } = operation;
  await initialize(operation);
  const mayBeIncomplete = journal.isDirty || stack.applied?.failure !== undefined || stack.applied === undefined;
  // A module that could not even be planned has created nothing, and its destroy would always fail in the same way.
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

/** Makes the state show all that a failed apply has created, in a form that can be destroyed. Returns the count. */
async function prepareStateForDestroy(operation: Operation): Promise<number> {
  const { isDirty, interrupted = [] } = operation.journal;
  let { resources } = await pullState(operation);
  const isIncomplete = isDirty || interrupted.some((address) => !resources.some((each) => each.address === address));
  if (isIncomplete && !isCleanedUp(operation.stack)) {
    await recover(operation);
    ({ resources } = await pullState(operation));
  }
  // OpenTofu skips the destroy-time provisioners of a resource whose creation failed.
  for (const { address } of resources.filter(({ tainted }) => tainted))
    await runOrThrow(operation, ["untaint", "-no-color", address]);
  return resources.length;
}

/**
 * A killed apply may have created resources that its state does not show. Applying again brings them into the state. If it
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
      : `A killed apply may have left a resource that is not in the state, and cannot be finished. Fix the cause. Or clean up by hand, and annotate the Secret ${operation.stack.metadata.name} with ${CLEANED_UP}=true.`;
    throw new RunError({ reason: "Untracked", message: `${advice} ${failure.message}` });
  }
  Object.assign(operation.journal, { isDirty: false, interrupted: [] });
}

async function applyOnce(operation: Operation): Promise<CommandResult> {
  const { journal } = operation;
  const result = await runPastStaleLock(operation, ["apply", ...NON_INTERACTIVE]);
  if (operation.signal.aborted)
    journal.interrupted = [...new Set([...(journal.interrupted ?? []), ...result.unfinished])];
  return result;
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
  const result = await runPastStaleLock(operation, args);
  if (result.failure) throw new RunError(result.failure);
  return result;
}

/** A lock is stale if a run of ours died, or if it is older than any run may be. Any other belongs to a person. */
async function runPastStaleLock(operation: Operation, args: string[]): Promise<CommandResult> {
  const { stack, workspace, host, journal, signal } = operation;
  let result = await workspace.tofu.run(args, signal);
  const lock = parseLockError(result.failure?.message ?? "");
  if (lock && (journal.mayHoldLock || Date.now() - lock.createdAt > (stack.inputs?.timeoutMs ?? 0))) {
    if (workspace.hasOwnBackend) await workspace.tofu.run(["force-unlock", "-force", lock.id], signal);
    else
      await host.delete(Leases, { namespace: stack.metadata.namespace, name: getStateNames(stack.metadata.name).lock });
    result = await workspace.tofu.run(args, signal);
  }
  updateJournal(journal, args[0] ?? "", result);
  return result;
}

/** From the state itself, because `show` needs every plugin to start. */
async function pullState(operation: Operation): Promise<State> {
  return parseState((await runOrThrow(operation, ["state", "pull"])).text);
}
