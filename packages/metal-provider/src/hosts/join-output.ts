import { BOOT_OUTPUT_LENGTH, type BootOutput } from "@nodeyard/provider";
import { HostError } from "../ssh/host-error.ts";
import { READ_JOIN_LOG } from "../ssh/scripts.ts";
import type { HostScope } from "./scope.ts";

const SOURCE = "join script, over SSH";
const TIMEOUT_MS = 10_000;

/** What the join of the host's present allocation has printed so far. It has a connection of its own. */
export async function readJoinOutput(scope: HostScope): Promise<BootOutput | undefined> {
  const { loan: allocation, state, access } = scope.host;
  // Before the join has started, the host may be off, and any log on it is that of an earlier allocation.
  if (!allocation?.ownFiles || !["Joining", "Lent"].includes(state)) return undefined;
  try {
    const options = { input: `${allocation.claimUid}\n`, timeoutMs: TIMEOUT_MS, maxLength: BOOT_OUTPUT_LENGTH };
    const { output } = await scope.withSession((session) => session.run(READ_JOIN_LOG, options));
    return { source: SOURCE, text: output };
  } catch (error) {
    if (!(error instanceof HostError)) throw error;
    return { source: SOURCE, note: `The host ${access.name} cannot be read: ${error.message}` };
  }
}
