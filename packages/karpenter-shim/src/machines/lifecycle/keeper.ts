import { getAnnotation } from "@nodeyard/auto-nodes/pools";
import { type Client, KeyedLock } from "@nodeyard/kube";
import { formatTimestamp, type MachineClaim, MachineClaims, NodeyardLabel } from "@nodeyard/types";
import type { ClaimLister } from "../../informers.ts";
import { annotateClaim } from "../claim.ts";

const hasMark = (claim: MachineClaim): boolean => getAnnotation(claim, "keepUntil") !== undefined;

/** Chooses the one failed machine that a pool keeps. The mark on its claim holds that place until the machine is gone. */
export class FailedMachineKeeper {
  private readonly locks = new KeyedLock();

  constructor(private readonly deps: { host: Client; claims: Pick<ClaimLister, "byIndex"> }) {}

  /** Resolves with the marked claim, or with nothing if its pool already keeps another. */
  mark(claim: MachineClaim, keepForMs: number): Promise<MachineClaim | undefined> {
    const { host, claims } = this.deps;
    const { namespace, uid } = claim.metadata;
    const { tenant, pool } = claim.spec;
    const isOther = (each: MachineClaim): boolean => each.metadata.uid !== uid;
    return this.locks.hold(pool, async () => {
      // The cache spares a burst its lists, but may not show the last mark yet.
      if (claims.byIndex("pool", pool).filter(hasMark).some(isOther)) return undefined;
      const labelSelector = `${NodeyardLabel.tenant}=${tenant},${NodeyardLabel.pool}=${pool}`;
      const marked = (await host.list(MachineClaims, { namespace, labelSelector })).filter(hasMark);
      if (marked.length > 0) return marked.find((each) => !isOther(each));
      await annotateClaim(host, claim, { keepUntil: formatTimestamp(new Date(Date.now() + keepForMs)) });
      return host.get(MachineClaims, claim.metadata);
    });
  }
}
