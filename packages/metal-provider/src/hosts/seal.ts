// A seal is a random value on the host, whose digest is in the record. It is replaced before each join, so no tenant
// sees an earlier one, and none can make the host match a record from before its loan.
import { createHash, randomBytes } from "node:crypto";
import { HostTrouble, type Session } from "../ssh/session.ts";
import { UNKNOWN_TENANT } from "./record.ts";
import type { Visit } from "./visit.ts";

const FILE = "/var/lib/nodeyard-seal";
const TIMEOUT_MS = 60_000;
const READ = `echo "seal $(head -c 69 ${FILE} 2>/dev/null | tr -cd a-z0-9-)"`;
/** In place, so that the old one is not left on the disk. One that arrives late finds another seal, and does nothing. */
const WRITE = `read -r new old && [ "$(${READ})" = "seal $old" ] && umask 077 && printf %s "$new" | dd of=${FILE} conv=notrunc,fsync`;

/** Gives the host's seal. If the record does not account for the host's past, its last tenant becomes unknown. */
export async function checkSeal(visit: Visit, session: Session): Promise<string> {
  const { output } = await session.run(READ, { timeoutMs: TIMEOUT_MS });
  const [, seal = ""] = /^seal ([a-z0-9-]*)$/m.exec(output) ?? [];
  if (!(await isAccountedFor(visit, seal))) await visit.save({ lastTenant: UNKNOWN_TENANT });
  return seal;
}

async function isAccountedFor({ host, inventory }: Visit, seal: string): Promise<boolean> {
  const { seals, lastTenant } = host;
  if (seals) return seals.length === 0 || seals.includes(digest(seal));
  // The record is new, or release 0.1's. The host's word counts against it, and never for it.
  return lastTenant !== undefined || !(seal.startsWith("lent-") || (await inventory.wasUsed(host)));
}

/** Without a tenant it is the first seal. With one it is for a loan, and the record takes both while the host may have either. */
export async function renewSeal(visit: Visit, session: Session, old: string, tenant?: string): Promise<void> {
  const lastTenant = tenant ?? visit.host.lastTenant;
  const seal = `${lastTenant === undefined ? "free" : "lent"}-${randomBytes(32).toString("hex")}`;
  if (tenant !== undefined) await visit.save({ lastTenant, seals: [digest(old), digest(seal)] });
  const { status } = await session.run(WRITE, { input: `${seal} ${old}\n`, timeoutMs: TIMEOUT_MS });
  if (status !== 0) throw new HostTrouble("SealFailed", `${FILE} cannot be written. Make room on its disk.`);
  await visit.save({ seals: [digest(seal)] });
}

function digest(seal: string): string {
  return createHash("sha256").update(seal).digest("hex");
}
