import { once } from "node:events";
import { lstat, mkdtemp, readdir, readFile, rm } from "node:fs/promises";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { removeCgroups } from "../machines/real/cgroups.ts";

const PREFIX = "nodeyard-lab-";
/** The labs of older releases have this name too, so theirs are cleaned up as well. */
const SOCKET = "keeper.sock";

/** Each machine's directory holds this list from before its cgroups are made. */
export const CGROUPS_FILE = "cgroups";

/** A private directory, marked as in use for as long as this process lives. */
export async function makeLabDirectory(): Promise<string> {
  const directory = await mkdtemp(join(tmpdir(), PREFIX));
  await once(
    createServer((socket) => socket.destroy())
      .listen(join(directory, SOCKET))
      .unref(),
    "listening",
  );
  return directory;
}

/** Mounts need no care: they exist only in the machines' namespaces. */
export async function removeMachineDirectory(directory: string): Promise<void> {
  const listed = await readFile(join(directory, CGROUPS_FILE), "utf8").catch(() => "");
  await removeCgroups(listed.split("\n").filter(Boolean));
  await rm(directory, { recursive: true, force: true, maxRetries: 5 });
}

export async function removeLabDirectory(directory: string): Promise<void> {
  const machines = await readdir(join(directory, "machines")).catch(() => []);
  await Promise.all(machines.map((name) => removeMachineDirectory(join(directory, "machines", name))));
  await rm(directory, { recursive: true, force: true, maxRetries: 5 });
}

/** Removes what is left of this user's labs whose supervisor was killed too. */
export async function removeAbandonedLabs(): Promise<void> {
  for (const name of (await readdir(tmpdir())).filter((entry) => entry.startsWith(PREFIX))) {
    const directory = join(tmpdir(), name);
    const owner = await lstat(directory).catch(() => undefined);
    if (!owner?.isDirectory() || owner.uid !== process.getuid?.()) continue;
    // Another supervisor may be removing the same one.
    if (await isAbandoned(directory)) await removeLabDirectory(directory).catch(() => undefined);
  }
}

async function isAbandoned(directory: string): Promise<boolean> {
  const socket = connect(join(directory, SOCKET));
  try {
    await once(socket, "connect");
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ECONNREFUSED";
  } finally {
    socket.destroy();
  }
}
