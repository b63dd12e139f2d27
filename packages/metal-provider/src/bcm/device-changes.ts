// All that is ever written to a device in BCM. None of it is join data.
import { HostError } from "../ssh/host-error.ts";
import type { Device } from "./device.ts";

/** Keys of `extra_values`. */
const MARK = "nodeyard_mark";
const OWN_INSTALL_MODE = "nodeyard_install_mode";

export const TOKEN_FILE = "/etc/nodeyard-install";
const TOKEN_LINE = new RegExp(`^.* >/localdisk${TOKEN_FILE}\\)\n`, "m");
/** The start of a finalize script that holds only the token's line. */
const HEADER = "#!/bin/sh\n# Written by nodeyard, until this host has been re-imaged.\n";
const SHELL = /^#!.*[/ ](ba)?sh\b.*\n/;

/** Empty if it has none. */
export function getMark(device: Device): string {
  const mark = device.extra_values?.[MARK];
  return typeof mark === "string" ? mark : "";
}

export function setMark(device: Device, mark: string): Partial<Device> {
  return { extra_values: { ...device.extra_values, [MARK]: mark } };
}

export function isInstallPending(device: Device): boolean {
  return device.nextBootInstallMode === "FULL";
}

/**
 * BCM clears `nextBootInstallMode` when the install has finished. `installMode` is set too, so that no boot can leave the token
 * on a disk that it has not wiped, even if someone else has cleared the first.
 */
export function requestInstall(device: Device, token: string): Partial<Device> {
  return {
    nextBootInstallMode: "FULL",
    installMode: "FULL",
    finalize: addTokenLine(device, token),
    extra_values: { [OWN_INSTALL_MODE]: device.installMode ?? "", ...device.extra_values },
  };
}

/** Later boots keep the disk, because a sync would erase the node. */
export function finishInstall(device: Device): Partial<Device> {
  return { installMode: "NOSYNC", ...removeTokenLine(device) };
}

/** The line comes first, because the operator's script may exit anywhere. */
export function addTokenLine(device: Device, token: string): string {
  const { finalize: own = "" } = removeTokenLine(device);
  const line = `(umask 077 && echo ${token} >/localdisk${TOKEN_FILE})\n`;
  if (own === "") return HEADER + line;
  if (SHELL.test(own)) return own.replace(SHELL, (first) => first + line);
  throw new HostError(
    "UnsupportedDevice",
    "its own finalize script does not start with #!/bin/sh or #!/bin/bash, so no line can be added. Move it to its category.",
  );
}

function removeTokenLine({ finalize = "" }: Device): Partial<Device> {
  const rest = finalize.replace(TOKEN_LINE, "");
  return { finalize: rest === HEADER ? "" : rest };
}

/** Puts back what the device had. An install that has not begun is called off, or the next boot would wipe the host. */
export function undoChanges(device: Device): Partial<Device> {
  const { [MARK]: _, [OWN_INSTALL_MODE]: installMode, ...others } = device.extra_values ?? {};
  return {
    ...removeTokenLine(device),
    ...(typeof installMode === "string" && { installMode }),
    ...(TOKEN_LINE.test(device.finalize ?? "") && isInstallPending(device) && { nextBootInstallMode: "" }),
    extra_values: Object.keys(others).length > 0 ? others : null,
  };
}
