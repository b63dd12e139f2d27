// What a host of BCM needs in each state, around the steps that every host has.

import type { HostScope } from "../hosts/scope.ts";
import { REBOOT_TIMEOUT_MS, STEPS } from "../hosts/steps.ts";
import { beginReimage } from "../hosts/transitions.ts";
import { HostError } from "../ssh/host-error.ts";
import { inspect } from "../ssh/inspection.ts";
import { ANY_KEY, type Session } from "../ssh/session.ts";
import { getMark } from "./device-changes.ts";
import { toKnownDevice } from "./device.ts";
import { isolate, NOT_ISOLATED } from "./isolation.ts";
import { HOW_TO_WIPE, ManagedDevice } from "./managed-device.ts";
import { reimage } from "./reimage.ts";

export const BCM_STEPS: typeof STEPS = {
  Checking: check,
  Free: check,
  Joining: join,
  Lent: checkAllocated,
  Resetting: STEPS.Resetting,
  Reimaging: reimage,
};

async function check(scope: HostScope): Promise<void> {
  const { state, newKey, lastTenant } = scope.host;
  const managed = await ManagedDevice.open(scope);
  if (!newKey || lastTenant !== undefined) return checkBeforeReimage(scope, managed);
  await (state === "Free" ? managed.read() : managed.readListed());
  // Now and not only at the join, so that an image in which it fails costs no claim.
  await scope.withSession(isolate).catch(explainNewKey);
  await STEPS.Checking(scope);
}

/** A host is wiped only if it takes the operator's login key, and shows no sign of use. A mistyped name fails one of these. */
async function checkBeforeReimage(scope: HostScope, managed: ManagedDevice): Promise<void> {
  const device = await managed.readListed();
  const known = toKnownDevice(device);
  const uses = await scope
    .withSession(listUses, { address: known.address, hostKey: ANY_KEY })
    .catch(async (error: unknown) => {
      // Once, so that a host that is under repair can stay off.
      if (error instanceof HostError && error.reason === "Unreachable" && !scope.host.quarantine)
        await managed.setPower(device, "ON");
      throw error;
    });
  if (uses.length > 0) throw new HostError("NotClean", `it may be in use, and has ${uses.join(", ")}. ${HOW_TO_WIPE}`);
  await scope.save({ ...beginReimage(), device: { ...known, marks: scope.host.device?.marks ?? [getMark(device)] } });
}

async function listUses(session: Session): Promise<string[]> {
  const { leftovers } = await inspect(session);
  const jobs = await session.run("grep -qsx slurmstepd /proc/[0-9]*/comm", { timeoutMs: 60_000 });
  return [...leftovers, ...(jobs.status === 0 ? ["a job of Slurm"] : [])];
}

/** Before every run of the script, because a host that was re-imaged since a restored record may have the same key. */
async function join(scope: HostScope): Promise<void> {
  const { loan: allocation } = scope.host;
  if (!allocation || allocation.failure) return;
  const managed = await ManagedDevice.open(scope);
  await managed.renewMark(await managed.readListed());
  if (allocation.ownFiles) scope.expectBoot(REBOOT_TIMEOUT_MS);
  await scope.withSession(isolate).catch(explainNewKey);
  await STEPS.Joining(scope);
}

/** It asks BCM nothing, so a node does not depend on the head node. */
async function checkAllocated(scope: HostScope): Promise<void> {
  const { quarantine } = scope.host;
  await STEPS.Lent(scope).catch(explainNewKey);
  const { loan: allocation } = scope.host;
  if (!allocation || allocation.failure) return;
  try {
    await scope.withSession(isolate);
  } catch (error) {
    // One failure may be a share that was mounted just then, during a boot.
    if (!(error instanceof HostError && error.reason === NOT_ISOLATED && quarantine?.reason === NOT_ISOLATED))
      throw error;
    await scope.save({ loan: { ...allocation, failure: { reason: error.reason, message: error.message } } });
  }
}

/** There is no hostKey to correct. */
function explainNewKey(error: unknown): never {
  if (!(error instanceof HostError) || error.reason !== "HostKeyMismatch") throw error;
  throw new HostError(
    error.reason,
    `its SSH key has changed since its re-image. Delete any claim that has it. ${HOW_TO_WIPE}`,
  );
}
