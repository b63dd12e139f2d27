// What is done to a host in each state. Each step can be cut off and done again.
import { randomUUID } from "node:crypto";
import { MACHINE_LOST } from "@nodeyard/types";
import { JOIN_FILES } from "../ssh/host-files.ts";
import { inspect } from "../ssh/inspection.ts";
import { JOIN, JOIN_LOG, RESET, SHUTTING_DOWN } from "../ssh/scripts.ts";
import { HostTrouble, KILLED, type Outcome, pinOf } from "../ssh/session.ts";
import { canServe } from "./fitness.ts";
import type { Access, Loan, State } from "./record.ts";
import { checkSeal, renewSeal } from "./seal.ts";
import type { Visit } from "./visit.ts";

const JOIN_MS = 3_600_000;
const RESET_MS = 600_000;
const REBOOT_MS = 900_000;

export const STEPS: Record<State, (visit: Visit) => Promise<void>> = {
  Checking: check,
  Free: keepFree,
  Joining: join,
  Lent: keepLent,
  Resetting: reset,
  Reimaging: reimage,
};

/** A machine that is someone's node is never wiped for being listed. */
async function check(visit: Visit): Promise<void> {
  await visit.overSsh(async (session) => {
    const { hardware, remnants, loan: markedFor } = await inspect(session);
    await visit.save({ markedFor });
    if (remnants.length > 0) {
      throw new HostTrouble(
        "NotClean",
        `it is or was a node, and has ${remnants.join(", ")}. Reset or re-image it by hand.`,
      );
    }
    const seal = await checkSeal(visit, session);
    if (!visit.host.seals?.length) await renewSeal(visit, session, seal);
    await visit.save({ state: "Free", hardware, quarantine: undefined });
  });
}

async function keepFree(visit: Visit): Promise<void> {
  const { isOff, quarantine, access, lastTenant } = visit.host;
  // The hook has been added, or allowReuse taken away, since its last loan.
  if (lastTenant !== undefined && needsImage(access))
    return visit.save({ state: "Reimaging", reimageId: randomUUID() });
  if (isOff && !quarantine) return;
  await check(visit);
  if (!access.hooks?.powerOff || !access.hooks.powerOn) return;
  // Saved first: switching on a host that is on does no harm.
  await visit.save({ isOff: true });
  await visit.call("powerOff");
}

async function join(visit: Visit): Promise<void> {
  const { loan } = visit.host;
  if (!loan || loan.failure) return;
  const script = await visit.inventory.scriptOf(loan.claimUid);
  if (!script)
    return visit.save({
      loan: { ...loan, failure: { reason: "NoScript", message: "the Secret with its join script was deleted." } },
    });

  // An earlier run was cut off, perhaps by a reboot that still lasts.
  if (loan.ownFiles) visit.expectBoot(REBOOT_MS);
  const outcome = await runJoin(visit, loan, script);
  // The host stays in this state, so its next visit runs the script again.
  if (!outcome) return;
  const { status } = outcome;
  // What the script printed stays on the host, because it may hold the tenant's secrets.
  if (status !== 0)
    throw new HostTrouble("JoinFailed", `its join script ended with status ${status}. See ${JOIN_LOG} there.`);
  await visit.save({ state: "Lent", quarantine: undefined });
}

/** Undefined if the script was cut off. */
async function runJoin(visit: Visit, loan: Loan, script: string): Promise<Outcome | undefined> {
  return visit.overSsh(async (session) => {
    if (!loan.ownFiles) {
      const { files: ownFiles, remnants } = await inspect(session);
      if (remnants.length > 0)
        throw new HostTrouble("NotClean", `it has become a node, and has ${remnants.join(", ")}.`);
      const seal = await checkSeal(visit, session);
      if (!canServe(visit.host, loan.tenant, visit.host.access.allowReuse))
        throw new HostTrouble("HostsNeedReimage", "it may have served another tenant since its last re-image.");
      await visit.inventory.markUsed(visit.host);
      await renewSeal(visit, session, seal, loan.tenant);
      await visit.save({ loan: { ...loan, ownFiles } });
    }
    const input = `${loan.claimUid} ${Buffer.byteLength(script)}\n${script}`;
    try {
      const outcome = await session.run(JOIN, { input, timeoutMs: JOIN_MS });
      return outcome.status === KILLED || outcome.output.includes(SHUTTING_DOWN) ? undefined : outcome;
    } catch (error) {
      if (error instanceof HostTrouble && error.reason === "Unreachable") return undefined;
      throw error;
    }
  });
}

async function keepLent(visit: Visit): Promise<void> {
  const { loan } = visit.host;
  if (!loan || loan.failure) return;
  const found = await visit.overSsh(inspect);
  const isWiped = found.loan !== loan.claimUid && found.remnants.length === 0;
  const failure = isWiped ? { reason: MACHINE_LOST, message: "someone has wiped it. Delete this claim." } : undefined;
  await visit.save({ loan: { ...loan, failure }, quarantine: undefined });
}

async function reset(visit: Visit): Promise<void> {
  const { loan, access } = visit.host;
  const ownFiles = loan?.ownFiles;
  // Nothing was run on it.
  if (!ownFiles) return visit.save({ state: loan?.failure ? "Checking" : "Free", loan: undefined });

  try {
    const { remnants } = await visit.overSsh(async (session) => {
      await session.run(RESET, {
        input: `${loan.claimUid}\n${JOIN_FILES.filter((path) => !ownFiles.includes(path)).join("\n")}`,
        timeoutMs: RESET_MS,
      });
      return inspect(session);
    });
    if (remnants.length > 0)
      throw new HostTrouble(
        "ResetFailed",
        `after its reset it still has ${remnants.join(", ")}. Clean or re-image it.`,
      );
  } catch (error) {
    if (!(error instanceof HostTrouble) || !access.hooks?.reimage) throw error;
    // The loan stays until the re-image has made sure that the node is gone.
    return visit.save({ state: "Reimaging", reimageId: randomUUID(), quarantine: undefined });
  }
  await visit.save({
    state: needsImage(access) ? "Reimaging" : "Free",
    reimageId: needsImage(access) ? randomUUID() : undefined,
    loan: undefined,
    quarantine: undefined,
  });
}

function needsImage({ hooks, allowReuse }: Access): boolean {
  return hooks?.reimage !== undefined && !allowReuse;
}

async function reimage(visit: Visit): Promise<void> {
  const { access, loan, newKey } = visit.host;
  const reply = await visit.call("reimage");
  // The hook has been taken away since.
  if (!reply) return visit.save({ state: loan ? "Resetting" : "Checking", reimageId: undefined });
  if (reply.hostKey !== undefined && !pinOf(reply.hostKey))
    throw new HostTrouble("HookFailed", "the reimage hook gives a hostKey that is none.");
  const key = reply.hostKey === undefined ? newKey : { key: reply.hostKey, replaces: access.hostKey };
  await visit.save({ ...AS_NEW, newKey: key });
  // In this visit, which knows that the host may still be booting.
  await check(visit);
}

/** A host that has just been imaged. */
export const AS_NEW = {
  state: "Checking",
  loan: undefined,
  lastTenant: undefined,
  seals: [] as string[],
  hardware: undefined,
  quarantine: undefined,
  reimageId: undefined,
} as const;
