// The supervisor's process. See supervisor/protocol.ts.
import { spawn } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import { connect, createServer, type NetConnectOpts, type Server } from "node:net";
import { makeLabDirectory, removeAbandonedLabs, removeLabDirectory } from "./supervisor/cleanup.ts";
import type { ProcessSpec, SupervisorEvent, SupervisorRequest } from "./supervisor/protocol.ts";
import { tieToParent } from "./tools/run.ts";

const children = new Map<number, Promise<unknown>>();
const directory = makeLabDirectory();
let isClosing = false;

function report(message: SupervisorEvent): void {
  // The owner may have just died.
  process.send?.(message, () => undefined);
}

function killGroup(pid: number): void {
  try {
    process.kill(-pid, "SIGKILL");
  } catch {
    // Nothing is left of it.
  }
}

function launch(id: number, { program, args, env, logFile }: ProcessSpec): void {
  const log = openSync(logFile, "a");
  const child = spawn(...tieToParent(program, args), { env, detached: true, stdio: ["ignore", log, log] });
  closeSync(log);
  const { pid } = child;
  report({ kind: "spawned", id, pid });
  child.once("error", (error) => report({ kind: "exited", id, status: error.message }));
  if (pid === undefined) return;
  children.set(pid, new Promise((resolve) => child.once("exit", resolve)));
  child.once("exit", (code, signal) => {
    children.delete(pid);
    report({ kind: "exited", id, status: code ?? signal ?? "unknown" });
  });
}

function forward(server: Server, target: NetConnectOpts): void {
  server.on("connection", (near) => {
    const far = connect(target);
    near.setNoDelay().pipe(far).pipe(near);
    far.on("error", () => near.destroy());
    near.on("error", () => far.destroy());
  });
}

async function close(): Promise<void> {
  if (isClosing) return;
  isClosing = true;
  for (const pid of children.keys()) killGroup(pid);
  await Promise.all(children.values());
  await removeLabDirectory(await directory);
  process.exit(0);
}

for (const event of ["disconnect", "SIGTERM", "SIGINT", "SIGHUP"]) process.on(event, () => void close());
process.on("message", (request: SupervisorRequest, handle) => {
  if (isClosing) return;
  if (request.kind === "spawn") launch(request.id, request);
  else if (request.kind === "expose") forward(createServer().listen(request.at), { path: request.path });
  else forward(handle as Server, { ...request.target, noDelay: true });
});
if (!process.connected) await close();
await removeAbandonedLabs();
report({ kind: "ready", directory: await directory });
