import { describe, expect, it } from "vitest";
import { buildEntry } from "../claims/reservation.ts";
import {
  buildClaim,
  buildLedger,
  buildMachine,
  buildProvider,
  type ClaimOptions,
  OLD_UID,
  STAMP,
  UID,
} from "../test-fixtures.ts";
import { type Evidence, isProtectedBy, SeenDeletions, shouldDestroy } from "./evidence.ts";

const machine = buildMachine();
const entries = { [UID]: buildEntry(machine, "ssh", STAMP) };
const [original, restored] = [buildLedger(entries), buildLedger(entries, "bbbbbbbb-2222")];
const deleting = buildClaim({ isDeleting: true });

const annotate = (ids: string) =>
  buildProvider({ metadata: { name: "cloud", annotations: { "nodeyard.dev/destroy": ids } } });

function see(...changes: Parameters<SeenDeletions["observe"]>[0][]) {
  const deletions = new SeenDeletions();
  for (const change of changes) deletions.observe(change);
  return deletions;
}

describe("a machine without a claim", () => {
  const decide = (evidence: Partial<Evidence>) =>
    shouldDestroy(machine, {
      deletions: see(),
      provider: buildProvider(),
      cachedLedger: restored,
      readLedger: () => Promise.reject(new Error("no route")),
      ...evidence,
    });

  it.each<[string, Partial<Evidence>]>([
    ["its claim was seen being deleted", { deletions: see({ before: deleting }) }],
    ["the operator has named it", { provider: annotate(`${OLD_UID}, ${UID}`) }],
    ["its claim existed with this ledger", { cachedLedger: original, readLedger: async () => original }],
  ])("is destroyed if %s", async (_, evidence) => {
    expect(await decide(evidence)).toBe(true);
  });

  it.each<[string, Partial<Evidence>]>([
    ["the ledger was restored", {}],
    ["its NodeProvider is missing too", { provider: undefined }],
    ["its claim vanished without being deleted", { deletions: see({ before: buildClaim() }) }],
    ["its claim is still being deleted", { deletions: see({ before: deleting, after: deleting }) }],
    [
      "another claim of its name was deleted",
      { deletions: see({ before: buildClaim({ isDeleting: true, metadata: { uid: OLD_UID } }) }) },
    ],
    ["the operator has named a part of its ID", { provider: annotate(UID.slice(0, 8)) }],
    ["the cache has missed a restore", { cachedLedger: original, readLedger: async () => restored }],
    ["the cache has missed the loss of the ledger", { cachedLedger: original, readLedger: async () => undefined }],
  ])("is kept if %s", async (_, evidence) => {
    expect(await decide(evidence)).toBe(false);
  });

  it("is not destroyed on the cache alone", async () => {
    await expect(decide({ cachedLedger: original })).rejects.toThrow("no route");
  });
});

it("remembers the deletion of an adopted claim under its machine's ID", () => {
  const deletions = see({ before: buildClaim({ isDeleting: true, record: { id: OLD_UID } }) });
  expect([deletions.has(buildMachine(OLD_UID)), deletions.has(machine)]).toEqual([true, false]);
});

it("remembers only the last 5,000 deletions", () => {
  const changes = Array.from({ length: 5001 }, (_, index) => ({
    before: buildClaim({ isDeleting: true, metadata: { uid: String(index) } }),
  }));
  const deletions = see(...changes);
  expect(["0", "1", "5000"].map((uid) => deletions.has(buildMachine(uid)))).toEqual([false, true, true]);
});

it.each<[string, ClaimOptions | undefined, boolean]>([
  ["no claim", undefined, false],
  ["a claim with no record yet", {}, true],
  ["a claim whose record names it", { record: { id: OLD_UID } }, true],
  ["a claim whose record names another", { record: {} }, false],
  ["a refused claim", { conditions: { Admitted: "False" } }, false],
])("whether a machine is protected by %s", (_, options, expected) => {
  expect(isProtectedBy(options && buildClaim(options), OLD_UID)).toBe(expected);
});
