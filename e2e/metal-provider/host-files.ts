import type { RealMachine } from "@nodeyard/lab";
import { onTestFinished } from "vitest";

export type Files = Record<string, string>;

const DIRECTORIES =
  `/etc/rancher /etc/kubernetes /etc/cni /etc/containerd/certs.d /etc/systemd/system/rke2-agent.service.d
  /var/lib/kubelet /var/lib/rancher /var/lib/nodeyard`.split(/\s+/);

/** Leaves an allocated host as release 0.1 did: with its allocation file, and no copy of its own files. */
export const AS_ALLOCATED_BY_FIRST_RELEASE = "rm -r /var/lib/nodeyard/own /var/lib/nodeyard/changed";

export function buildWriteScript(files: Files): string {
  return Object.entries(files)
    .map(([path, text]) => `mkdir -p '${path.replace(/\/[^/]*$/, "")}' && echo '${text}' >'${path}'`)
    .join("\n");
}

/** The files, each of one line, in the places that a join or a node writes to. */
export async function readHostFiles(machine: RealMachine): Promise<Files> {
  const lines = await machine.exec(
    "sh",
    "-c",
    'find "$@" -type f -exec grep -Ham1 "" {} + 2>/dev/null || true',
    "sh",
    ...DIRECTORIES,
  );
  return Object.fromEntries([...lines.matchAll(/^([^:\n]+):(.*)$/gm)].map(([, path, text]) => [path, text]));
}

/** Gives the host files of its own, for the length of the test. */
export async function writeOwnFiles(machine: RealMachine, files: Files): Promise<void> {
  await machine.exec("sh", "-ec", buildWriteScript(files));
  const paths = ["/etc/rancher", "/etc/containerd/certs.d", ...Object.keys(files)];
  onTestFinished(async () => void (await machine.exec("rm", "-rf", ...paths)));
}
