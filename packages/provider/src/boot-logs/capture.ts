import { type Client, whenAborted } from "@nodeyard/kube";
import {
  type BootLog,
  getErrorMessage,
  getMachineId,
  type JoinData,
  type MachineClaim,
  readSecretText,
  Secrets,
} from "@nodeyard/types";
import type { BackEnd, BootOutput } from "../back-end.ts";
import { toMachine } from "../claims/record.ts";
import { listJoinSecrets } from "./join-secrets.ts";
import { summarizeOutput } from "./output.ts";

export const READ_TIMEOUT_MS = 5000;

export type Capture = Pick<BootLog, "source" | "note" | "step" | "joinFailure" | "isJoined" | "output">;

/** Reads a machine's output, and removes its secrets. It never rejects, and ends in time whatever the back end does. */
export async function captureOutput(host: Client, claim: MachineClaim, backEnd: BackEnd): Promise<Capture> {
  const signal = AbortSignal.timeout(READ_TIMEOUT_MS);
  const timeout = whenAborted(signal).then(() => Promise.reject(signal.reason));
  try {
    return await Promise.race([read(host, claim, backEnd, signal), timeout]);
  } catch (error) {
    const cause = signal.aborted ? `no answer within ${READ_TIMEOUT_MS / 1000}s` : getErrorMessage(error);
    return { output: "", note: `The last read of its output failed: ${summarizeOutput(cause, []).output}` };
  }
}

async function read(host: Client, claim: MachineClaim, backEnd: BackEnd, signal: AbortSignal): Promise<Capture> {
  if (!backEnd.readBootOutput) return { output: "", note: "Its provider cannot read a machine's output." };
  const machine = toMachine(claim, claim.status?.location ?? {});
  const { text, ...details }: Partial<BootOutput> = (await backEnd.readBootOutput(machine, signal)) ?? {};
  if (!text) return { ...details, output: "" };
  return { ...details, ...summarizeOutput(text, await readJoinSecrets(host, claim, signal)) };
}

/** What must be removed from any text that may quote the claim's join data. */
export async function readJoinSecrets(host: Client, claim: MachineClaim, signal?: AbortSignal): Promise<string[]> {
  return listJoinSecrets(await readJoinData(host, claim, signal), [claim.metadata.name, getMachineId(claim)]);
}

async function readJoinData(host: Client, { metadata, spec }: MachineClaim, signal?: AbortSignal): Promise<JoinData> {
  const { name } = spec.joinSecretRef;
  const secret = await host.get(Secrets, { namespace: metadata.namespace, name }, { signal });
  if (!secret) throw new Error(`the join Secret ${name} is gone, so its secrets cannot be removed from the output.`);
  return { userdata: readSecretText(secret, "userdata") ?? "", script: readSecretText(secret, "script") ?? "" };
}
