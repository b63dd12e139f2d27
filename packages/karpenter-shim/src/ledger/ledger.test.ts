import { LedgerError } from "@nodeyard/kube";
import type { ConfigMap, MachineClaim } from "@nodeyard/types";
import { expect, it } from "vitest";
import { buildSettings, createRecordingClient, fakeClaim, fakeLister } from "../test-fixtures.ts";
import { ensureReservation } from "./ledger.ts";
import { findClaimNamespaceMismatch } from "./reservation.ts";

const settings = buildSettings();
const claim = fakeClaim({ annotations: { capacity: '{"cpu":2}' } });
const refused = { ...claim, status: { conditions: [{ type: "Admitted", status: "False" } as const] } };
const RESERVE = 'reserve m {"account":"pool","resources":{"cpu":2},"note":"team"} within {}';

it.for<[string, MachineClaim, MachineClaim | undefined, ConfigMap["data"], string[]]>([
  ["puts back a missing entry, whatever the limits", claim, claim, undefined, ["get MachineClaim", RESERVE]],
  ["does nothing if the entry is there", claim, claim, { m: "{}" }, []],
  ["ignores a claim that no shim created", fakeClaim(), claim, undefined, []],
  ["ignores a refused claim", refused, refused, undefined, []],
  ["ignores a claim that has just been refused", claim, refused, undefined, ["get MachineClaim"]],
  ["ignores a claim that has just gone", claim, undefined, undefined, ["get MachineClaim"]],
])("%s", async ([, cached, live, data, expected]) => {
  const calls: string[] = [];
  const reserve = (id: string, reservation: object, limits: object) => {
    calls.push(`reserve ${id} ${JSON.stringify(reservation)} within ${JSON.stringify(limits)}`);
    // A refused ledger must not stop the steps that follow.
    return Promise.reject(new LedgerError("LedgerFull", settings.ledger));
  };
  const host = createRecordingClient(calls, { MachineClaim: live });
  await ensureReservation(
    { host, settings, ledger: { reserve }, ledgers: fakeLister({ metadata: settings.ledger, data }) },
    cached,
  );
  expect(calls).toEqual(expected);
});

it.each([
  [[], undefined],
  [["team", undefined], undefined],
  [["team", "old"], "claimNamespace is team, and the tenant has machines in old. Set it back until they are gone."],
])("checks claimNamespace against entries in %j", async (notes, expected) => {
  const data = Object.fromEntries(notes.map((note, index) => [index, JSON.stringify({ note })]));
  expect(await findClaimNamespaceMismatch(createRecordingClient([], { ConfigMap: { data } }), settings)).toBe(expected);
});
