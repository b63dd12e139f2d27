import type { Client } from "@nodeyard/kube";
import { collectStrings, createRedactor, type Machine, type Observation, readJoinSecrets } from "@nodeyard/provider";
import type { ManagementCluster } from "../cluster/management.ts";
import { findObjects } from "./find.ts";
import { judgeMachine } from "./observation.ts";

const MAX_QUOTE_LENGTH = 500;

export async function observe(
  management: ManagementCluster,
  machine: Machine,
  { host, timeoutMs }: { host: Client; timeoutMs: number },
): Promise<Observation> {
  const found = await findObjects(management, machine);
  const { quote, ...observation } = judgeMachine(machine, found, { nowMs: Date.now(), timeoutMs });
  if (!quote) return observation;
  // A provider may quote the template or the join data. If it is unknown what to remove, its text is left out.
  const joinSecrets = await readJoinSecrets(host, machine.claim).catch(() => undefined);
  if (!joinSecrets) return observation;
  const redact = createRedactor([...joinSecrets, ...collectStrings(found.infrastructure?.spec)]);
  return { ...observation, message: `${observation.message} It says: ${redact(quote).slice(0, MAX_QUOTE_LENGTH)}` };
}
