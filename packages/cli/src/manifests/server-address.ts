import { UsageError } from "@nodeyard/config";

export interface ServerAccess {
  sudo?: boolean;
  "ssh-config"?: string;
}

export interface ServerAddress {
  /** Starts a shell on the server. */
  command: string[];
  /** The first that can be entered is the manifests directory. */
  directories: string[];
}

const DEFAULT_DIRECTORIES = ["rke2", "k3s"].map((name) => `/var/lib/rancher/${name}/server/manifests`);
const SSH_URL = /^ssh:\/\/(?:(\w[\w.@-]*)@)?(\w[\w.-]*|\[[\da-f:]+\])(?::(\d+))?(\/.*)?$/i;
const SSH = ["ssh", "-T", "-o", "BatchMode=yes", "-o", "ConnectTimeout=15"];

/** `name` is a folder, or ssh://[USER@]HOST[:PORT][/FOLDER]. */
export function parseServerAddress(name: string, access: ServerAccess): ServerAddress {
  const shell = access.sudo ? ["sudo", "-n", "sh"] : ["sh"];
  // With ./ in front, cd takes no folder for an option.
  if (!name.includes("://")) return { command: shell, directories: [/^[./]/.test(name) ? name : `./${name}`] };
  const [, user, host, port, path] = SSH_URL.exec(name) ?? [];
  if (!host) throw new UsageError(`"${name}" is not a server. Write a folder, or ssh://[USER@]HOST[:PORT][/FOLDER].`);
  const options = Object.entries({ "-F": access["ssh-config"], "-l": user, "-p": port }).flatMap(([flag, value]) =>
    value ? [flag, value] : [],
  );
  return {
    command: [...SSH, ...options, "--", host.replace(/^\[|\]$/g, ""), ...shell],
    directories: path && path !== "/" ? [path] : DEFAULT_DIRECTORIES,
  };
}
