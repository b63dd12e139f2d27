import { expect, it } from "vitest";
import { buildClaim, buildLedger, buildMachine, OLD_UID, STAMP, UID } from "../test-fixtures.ts";
import { buildCountingEntry, buildEntry, findMachinesByName, isStamped, readEntry } from "./reservation.ts";

const stamped = buildEntry(buildMachine(), "ssh", STAMP);

it("stores an entry with its stamp last, where isStamped looks for it", () => {
  expect(JSON.stringify(stamped)).toBe(
    '{"account":"cloud/small","resources":{"machines":1},"note":{"namespace":"team","name":"m","tenant":"t","pool":"p","kind":"ssh","location":{"at":"rack"},"seenIn":"aaaaaaaa"}}',
  );
});

it.each([
  ["in the ledger that it was written to", buildLedger({ [UID]: stamped }), true],
  ["in a restored ledger", buildLedger({ [UID]: stamped }, "bbbbbbbb-2222"), false],
  ["that was found without a claim", buildLedger({ [UID]: buildEntry(buildMachine(), "ssh") }), false],
  ["that only counts", buildLedger({ [UID]: buildCountingEntry(buildClaim()) }), false],
  [
    "whose location imitates a stamp",
    buildLedger({ [UID]: buildEntry({ ...buildMachine(), location: { seenIn: STAMP } }, "ssh") }),
    false,
  ],
  ["that is missing", buildLedger({}), false],
  ["without a ledger", undefined, false],
])("whether an entry %s is stamped", (_, ledger, expected) => {
  expect(isStamped(ledger, UID)).toBe(expected);
});

it.each([
  [UID, stamped],
  ["other", undefined],
  ["constructor", undefined],
])("reads the entry %s", (id, expected) => {
  expect(readEntry(buildLedger({ [UID]: stamped }), id)).toEqual(expected);
});

it("finds the machines of a claim's namespace and name, whatever their UID", () => {
  const buildNamedEntry = (metadata: object) => buildEntry({ claim: buildClaim({ metadata }), location: {} }, "ssh");
  const ledger = buildLedger({
    [OLD_UID]: stamped,
    elsewhere: buildNamedEntry({ namespace: "other" }),
    longer: buildNamedEntry({ name: "m2" }),
    counting: buildCountingEntry(buildClaim()),
  });
  expect(findMachinesByName(ledger, buildClaim())).toEqual([
    {
      claim: { metadata: { namespace: "team", name: "m", uid: OLD_UID }, spec: buildClaim().spec },
      location: { at: "rack" },
    },
  ]);
});
