import { link, mkdir, readdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { repeat } from "@nodeyard/kube";
import { getErrorMessage } from "@nodeyard/types";
import type { RealMachine } from "./hypervisor.ts";

/**
 * Keeps the logs of a machine's pods and of cloud-init in `target`, as hard links, so that they outlast both pod and
 * machine. The result ends that, and adds the journal.
 */
export function keepLogs(machine: RealMachine, target: string): () => Promise<void> {
  const pods = join(machine.directory, "disks/var/log/pods");
  const keep = async (source: string, name: string): Promise<void> => {
    await mkdir(dirname(join(target, name)), { recursive: true });
    // It is linked already, or not there at this moment.
    await link(source, join(target, name)).catch(getErrorMessage);
  };
  const linkAll = async (): Promise<void> => {
    await keep(join(machine.directory, "upper/var/log/cloud-init-output.log"), "cloud-init-output.log");
    const names = await readdir(pods, { recursive: true }).catch(() => []);
    for (const name of names.filter((each) => each.endsWith(".log"))) await keep(join(pods, name), join("pods", name));
  };
  const stop = new AbortController();
  const linking = repeat(stop.signal, 1000, linkAll).catch(getErrorMessage);
  return async () => {
    stop.abort();
    await linking;
    await linkAll();
    await writeFile(join(target, "journal.log"), await machine.exec("journalctl", "--no-pager").catch(getErrorMessage));
  };
}
