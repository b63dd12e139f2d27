// A re-image is: power off, request a full install, power on. Each part can be repeated, so a kill costs no second boot.
import { randomBytes } from "node:crypto";
import { parseDuration } from "@nodeyard/types";
import { type Install, UNKNOWN_TENANT } from "../hosts/record.ts";
import { type HostScope, isBootError } from "../hosts/scope.ts";
import { hashSeal, readSeal } from "../hosts/seal.ts";
import { REIMAGED } from "../hosts/transitions.ts";
import { HostError } from "../ssh/host-error.ts";
import { inspect } from "../ssh/inspection.ts";
import { ANY_KEY, type Session } from "../ssh/session.ts";
import { addTokenLine, finishInstall, isInstallPending, requestInstall, TOKEN_FILE } from "./device-changes.ts";
import { toKnownDevice } from "./device.ts";
import { HOW_TO_WIPE, ManagedDevice } from "./managed-device.ts";

const READ_TOKEN = `echo "token $(head -c 64 ${TOKEN_FILE} 2>/dev/null)"`;

/** It does not wait: each check of the host takes the re-image as far as it can go. */
export async function reimage(scope: HostScope): Promise<void> {
  const managed = await ManagedDevice.open(scope);
  const { install: earlier, reimageId } = scope.host;
  const install = earlier && earlier.reimageId === reimageId ? earlier : await startInstall(scope, managed);
  const device = await managed.read();
  if (isInstallPending(device)) {
    throwIfOverdue(scope, install, "BCM has not finished its install. Check that it boots from the network.");
    // Again at each check, because a BMC may ignore this while it is still powering off.
    await managed.setPower(await managed.readListed(), "ON");
    return scope.save({ install: { poweredOnAt: Date.now(), ...install }, quarantine: undefined });
  }
  await scope.save({ install: { poweredOnAt: Date.now(), ...install } });
  const target = { address: toKnownDevice(device).address, hostKey: ANY_KEY } as const;
  const key = await scope
    .withSession((session) => confirmInstall(session, install), target)
    .catch((error: HostError) =>
      isBootError(error) ? throwIfOverdue(scope, install, error.message) : Promise.reject(error),
    );
  if (!key) return scope.save({ quarantine: undefined });
  const installed = await managed.read();
  await managed.renewMark(installed, finishInstall(installed));
  await scope.save({ ...REIMAGED, newKey: { key, replaces: "" } });
}

/** The host is off when the install is requested, so no boot that had already begun can be taken for it. */
async function startInstall(scope: HostScope, managed: ManagedDevice): Promise<Install> {
  const token = randomBytes(32).toString("hex");
  const device = await managed.readListed();
  // It throws for a script that it cannot extend, and must do so while the host is still on.
  addTokenLine(device, token);
  await scope.save({ lastTenant: scope.host.lastTenant ?? UNKNOWN_TENANT });
  await managed.setPower(await managed.renewMark(device), "OFF");
  const stopped = await managed.readListed();
  await managed.renewMark(stopped, requestInstall(stopped, token));
  const install = { reimageId: scope.host.reimageId ?? "", tokenDigest: hashSeal(token) };
  await scope.save({ install });
  return install;
}

/**
 * Returns the host's key. Only BCM and the disk that it has installed hold the token, and an impostor cannot fetch it from
 * the host, because an SSH login cannot be relayed. So whoever shows it is the host, and has booted through the node-installer.
 */
async function confirmInstall(session: Session, { tokenDigest }: Install): Promise<string> {
  const { output } = await session.run(READ_TOKEN, { timeoutMs: 60_000 });
  const refuse = (cause: string): HostError =>
    new HostError("ReimageUnconfirmed", `BCM shows no pending install, but ${cause}. ${HOW_TO_WIPE}`);
  if (hashSeal(/^token (\w*)$/m.exec(output)?.[1] ?? "") !== tokenDigest)
    throw refuse(`what answers at its address lacks the value that the install leaves in ${TOKEN_FILE}`);
  if ((await inspect(session)).leftovers.length > 0 || (await readSeal(session)) !== "")
    throw refuse("its disk still has files of an earlier use");
  return session.fingerprint;
}

function throwIfOverdue({ host }: HostScope, { poweredOnAt = Infinity }: Install, cause: string): undefined {
  const timeout = host.access.bcm?.reimageTimeout ?? "60m";
  if (Date.now() - poweredOnAt < parseDuration(timeout)) return undefined;
  throw new HostError("ReimageTimeout", `its re-image has taken over ${timeout}: ${cause} ${HOW_TO_WIPE}`);
}
