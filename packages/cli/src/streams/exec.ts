import type { Client, Status } from "@nodeyard/kube";
import { getErrorMessage, type ObjectRef, toKey } from "@nodeyard/types";
import { openChannels } from "./channels.ts";

export interface ExecRequest {
  pod: ObjectRef;
  container: string;
  command: string[];
  /** The command sees no end of it, so it must know how much to read. */
  stdin?: AsyncIterable<Buffer>;
}

/** The command ran, failed, and said why. After any other error, it may or may not have done its work. */
export class CommandError extends Error {
  override readonly name = "CommandError";
}

const Channel = { stdin: 0, stdout: 1, stderr: 2, status: 3 };
const MAX_STDERR_BYTES = 16_384;

/** Yields the command's output, and rejects at the end unless it exited with 0. */
export async function* streamExec(
  client: Client,
  { pod, container, command, stdin }: ExecRequest,
): AsyncGenerator<Buffer> {
  const channels = await openChannels(client, pod, "exec", [
    ...Object.entries({ container, stdin: String(!!stdin), stdout: "true", stderr: "true" }),
    ...command.map((word): [string, string] => ["command", word]),
  ]);
  if (stdin) channels.send(Channel.stdin, stdin).catch((error) => channels.close(new Error(getErrorMessage(error))));
  let [stderr, status] = [Buffer.alloc(0), ""];
  try {
    for await (const message of channels.messages) {
      const data = message.subarray(1);
      if (message[0] === Channel.stdout) yield data;
      if (message[0] === Channel.stderr) stderr = Buffer.concat([stderr, data]).subarray(-MAX_STDERR_BYTES);
      if (message[0] === Channel.status) status += data.toString();
    }
  } finally {
    channels.close();
  }
  checkExit(pod, status, stderr.toString().trim());
}

export function checkExit(pod: ObjectRef, statusText: string, stderr: string): void {
  const where = `pod ${toKey(pod)}`;
  if (!statusText) throw new Error(`${where}: the connection closed before the command ended. ${stderr}`.trim());
  const { status, reason, message } = JSON.parse(statusText) as Status & { status?: string };
  if (status === "Success") return;
  if (reason === "NonZeroExitCode" && stderr) throw new CommandError(`${where}: ${stderr}`);
  throw new Error(`${where}: ${message}`);
}
