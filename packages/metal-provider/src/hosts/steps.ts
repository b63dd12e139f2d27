// What is done to a host in each state. Each step can be interrupted and repeated.
import { MACHINE_LOST } from "@nodeyard/types";
import { HostError } from "../ssh/host-error.ts";
import { JOIN_FILES } from "../ssh/host-files.ts";
import { parseHostKey } from "../ssh/host-key.ts";
import { inspect } from "../ssh/inspection.ts";
import { JOIN, JOIN_LOG, RESET, SHUTTING_DOWN } from "../ssh/scripts.ts";
import { type CommandResult, KILLED } from "../ssh/session.ts";
import { canServe } from "./eligibility.ts";
import type { Allocation, HostState } from "./record.ts";
import type { HostScope } from "./scope.ts";
import { checkSeal, renewSeal } from "./seal.ts";
import { beginReimage, canReimage, finishReset, needsReimage, REIMAGED } from "./transitions.ts";

const JOIN_TIMEOUT_MS = 3_600_000;
const RESET_TIMEOUT_MS = 600_000;
export const REBOOT_TIMEOUT_MS = 900_000;

export const STEPS: Record<HostState, (scope: HostScope) => Promise<void>> = {
  Checking: check,
  Free: checkFree,
  Joining: join,
  Lent: checkAllocated,
  Resetting: reset,
  Reimaging: reimage,
};

/** A machine that is someone's node is never wiped just because it is listed. */
async function check(scope: HostScope): Promise<void> {
  await scope.withSession(async (session) => {
    const { hardware, leftovers, claimUid: markedFor } = await inspect(session);
    await scope.save({ markedFor });
    if (leftovers.length > 0) {
      throw new HostError(
        "NotClean",
        `it is or was a node, and has ${leftovers.join(", ")}. Reset or re-image it by hand.`,
      );
    }
    const seal = await checkSeal(scope, session);
    if (!scope.host.seals?.length) await renewSeal(scope, session, seal);
    await scope.save({ state: "Free", hardware, quarantine: undefined });
  });
}

async function checkFree(scope: HostScope): Promise<void> {
  const { isOff, quarantine, access, lastTenant } = scope.host;
  // The hook has been added, or allowReuse removed, since its last allocation.
  if (lastTenant !== undefined && needsReimage(access)) return scope.save(beginReimage());
  if (isOff && !quarantine) return;
  await check(scope);
  if (!access.hooks?.powerOff || !access.hooks.powerOn) return;
  // Saved first: powering on a host that is on does no harm.
  await scope.save({ isOff: true });
  await scope.callHook("powerOff");
}

async function join(scope: HostScope): Promise<void> {
  const { loan: allocation } = scope.host;
  if (!allocation || allocation.failure) return;
  const script = await scope.inventory.getScript(allocation.claimUid);
  if (!script)
    return scope.save({
      loan: { ...allocation, failure: { reason: "NoScript", message: "the Secret with its join script was deleted." } },
    });

  // An earlier run was interrupted, perhaps by a reboot that has not finished.
  if (allocation.ownFiles) scope.expectBoot(REBOOT_TIMEOUT_MS);
  const result = await runJoin(scope, allocation, script);
  // The host stays in this state, so its next reconcile runs the script again.
  if (!result) return;
  const { status } = result;
  // What the script printed may hold the tenant's secrets, so it goes into no record or status.
  if (status !== 0)
    throw new HostError(
      "JoinFailed",
      `its join script ended with status ${status}. See nodeyard logs, or ${JOIN_LOG} there.`,
    );
  await scope.save({ state: "Lent", quarantine: undefined });
}

/** Undefined if the script was interrupted. */
async function runJoin(scope: HostScope, allocation: Allocation, script: string): Promise<CommandResult | undefined> {
  return scope.withSession(async (session) => {
    if (!allocation.ownFiles) {
      const { files: ownFiles, leftovers } = await inspect(session);
      if (leftovers.length > 0)
        throw new HostError("NotClean", `it has become a node, and has ${leftovers.join(", ")}.`);
      const seal = await checkSeal(scope, session);
      if (!canServe(scope.host, allocation.tenant, scope.host.access.allowReuse))
        throw new HostError("HostsNeedReimage", "it may have served another tenant since its last re-image.");
      await scope.inventory.markUsed(scope.host);
      await renewSeal(scope, session, seal, allocation.tenant);
      await scope.save({ loan: { ...allocation, ownFiles } });
    }
    const input = `${allocation.claimUid} ${Buffer.byteLength(script)}\n${script}`;
    try {
      const result = await session.run(JOIN, { input, timeoutMs: JOIN_TIMEOUT_MS });
      return result.status === KILLED || result.output.includes(SHUTTING_DOWN) ? undefined : result;
    } catch (error) {
      if (error instanceof HostError && error.reason === "Unreachable") return undefined;
      throw error;
    }
  });
}

async function checkAllocated(scope: HostScope): Promise<void> {
  const { loan: allocation } = scope.host;
  if (!allocation || allocation.failure) return;
  const found = await scope.withSession(inspect);
  const isWiped = found.claimUid !== allocation.claimUid && found.leftovers.length === 0;
  const failure = isWiped ? { reason: MACHINE_LOST, message: "someone has wiped it. Delete this claim." } : undefined;
  await scope.save({ loan: { ...allocation, failure }, quarantine: undefined });
}

async function reset(scope: HostScope): Promise<void> {
  const { loan: allocation, access } = scope.host;
  const ownFiles = allocation?.ownFiles;
  // Nothing was run on it.
  if (!ownFiles) return scope.save({ state: allocation?.failure ? "Checking" : "Free", loan: undefined });

  try {
    const { leftovers } = await scope.withSession(async (session) => {
      await session.run(RESET, {
        input: `${allocation.claimUid}\n${JOIN_FILES.filter((path) => !ownFiles.includes(path)).join("\n")}`,
        timeoutMs: RESET_TIMEOUT_MS,
      });
      return inspect(session);
    });
    if (leftovers.length > 0)
      throw new HostError("ResetFailed", `after its reset it still has ${leftovers.join(", ")}. Clean or re-image it.`);
  } catch (error) {
    if (!(error instanceof HostError) || !canReimage(access)) throw error;
    // The allocation stays until the re-image has made sure that the node is gone.
    return scope.save(beginReimage());
  }
  await scope.save(finishReset(access));
}

async function reimage(scope: HostScope): Promise<void> {
  const { access, loan: allocation, newKey } = scope.host;
  const reply = await scope.callHook("reimage");
  // The hook has been removed since.
  if (!reply) return scope.save({ state: allocation ? "Resetting" : "Checking", reimageId: undefined });
  if (reply.hostKey !== undefined && !parseHostKey(reply.hostKey))
    throw new HostError("HookFailed", "the reimage hook returned an invalid hostKey.");
  const key = reply.hostKey === undefined ? newKey : { key: reply.hostKey, replaces: access.hostKey };
  await scope.save({ ...REIMAGED, newKey: key });
  // In the same scope, which knows that the host may still be booting.
  await check(scope);
}
