// A seal is a random value on the host, whose digest is in the record. It is replaced before each join, so no tenant
// sees an earlier one, and none can make the host match a record from before its allocation.
import { createHash, randomBytes } from "node:crypto";
import { HostError } from "../ssh/host-error.ts";
import type { Session } from "../ssh/session.ts";
import { UNKNOWN_TENANT } from "./record.ts";
import type { HostScope } from "./scope.ts";

const SEAL_FILE = "/var/lib/nodeyard-seal";
const TIMEOUT_MS = 60_000;
const READ = `echo "seal $(head -c 69 ${SEAL_FILE} 2>/dev/null | tr -cd a-z0-9-)"`;
/** In place, so that the old one is not left on the disk. One that arrives late finds another seal, and does nothing. */
const WRITE = `read -r new old && [ "$(${READ})" = "seal $old" ] && umask 077 && printf %s "$new" | dd of=${SEAL_FILE} conv=notrunc,fsync`;

/** Empty if it has none. */
export async function readSeal(session: Session): Promise<string> {
  const { output } = await session.run(READ, { timeoutMs: TIMEOUT_MS });
  return /^seal ([a-z0-9-]*)$/m.exec(output)?.[1] ?? "";
}

/** Returns the host's seal. If the record does not match the host's history, its last tenant becomes unknown. */
export async function checkSeal(scope: HostScope, session: Session): Promise<string> {
  const seal = await readSeal(session);
  if (!(await isHistoryKnown(scope, seal))) await scope.save({ lastTenant: UNKNOWN_TENANT });
  return seal;
}

async function isHistoryKnown({ host, inventory }: HostScope, seal: string): Promise<boolean> {
  const { seals, lastTenant } = host;
  if (seals) return seals.length === 0 || seals.includes(hashSeal(seal));
  // The record is new, or release 0.1's. What the host says can show that it was used, and never that it is clean.
  return lastTenant !== undefined || !(seal.startsWith("lent-") || (await inventory.wasUsed(host)));
}

/** Without a tenant it is the first seal. With one it starts an allocation, and the record accepts both while the host may have either. */
export async function renewSeal(scope: HostScope, session: Session, old: string, tenant?: string): Promise<void> {
  const lastTenant = tenant ?? scope.host.lastTenant;
  const seal = `${lastTenant === undefined ? "free" : "lent"}-${randomBytes(32).toString("hex")}`;
  if (tenant !== undefined) await scope.save({ lastTenant, seals: [hashSeal(old), hashSeal(seal)] });
  const { status } = await session.run(WRITE, { input: `${seal} ${old}\n`, timeoutMs: TIMEOUT_MS });
  if (status !== 0) throw new HostError("SealFailed", `${SEAL_FILE} cannot be written. Free some space on its disk.`);
  await scope.save({ seals: [hashSeal(seal)] });
}

export function hashSeal(seal: string): string {
  return createHash("sha256").update(seal).digest("hex");
}
