import { Controller, type Outcome, type Reservation } from "@nodeyard/kube";
import { type ConfigMap, keyOf, MachineClaims } from "@nodeyard/types";
import { type MachineNote, machineOf } from "./claims/reservation.ts";
import type { Context } from "./context.ts";

/** Destroys the machines of claims that went without their finalizer having run, as when someone removed it. */
export function sweepController(context: Context): Controller {
  const { claims, ledgers, log, metrics } = context;
  const isUnclaimed = (uid: string): boolean => claims.lookUp("uid", uid).length === 0;
  const reconcile = async (uid: string): Promise<Outcome> => (isUnclaimed(uid) ? sweep(context, uid) : undefined);
  const unclaimedIn = ({ data = {} }: ConfigMap): string[] => Object.keys(data).filter(isUnclaimed);
  // A claim that goes may have protected a machine with another UID, so all entries are looked at.
  return new Controller({ name: "sweep", log, metrics, reconcile, resyncMs: 60_000 })
    .watch(claims, ({ metadata: { uid = "" } }) => (isUnclaimed(uid) ? ledgers.list().flatMap(unclaimedIn) : []))
    .watch(ledgers, unclaimedIn);
}

async function sweep({ host, ledger, ledgers, backEnds, log }: Context, uid: string): Promise<Outcome> {
  const entry = ledgers.get(keyOf(ledger.ref))?.data?.[uid];
  const reservation = entry ? (JSON.parse(entry) as Reservation<MachineNote>) : undefined;
  const backEnd = reservation?.note && backEnds[reservation.note.kind];
  if (!reservation?.note || !backEnd) return;

  const machine = machineOf(uid, reservation, reservation.note);
  // Any claim of that name protects the machine: one that was restored from a backup has a new UID.
  if (await host.get(MachineClaims, machine.claim.metadata)) return;
  if ((await backEnd.destroy(machine)) === "going") {
    log.warn({ claim: keyOf(machine.claim.metadata) }, "destroying a machine whose claim has gone");
    return { afterMs: 2000 };
  }
  await ledger.release(uid);
  return undefined;
}
