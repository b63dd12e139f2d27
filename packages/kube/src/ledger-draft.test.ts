import { expect, it } from "vitest";
import { LedgerDraft } from "./ledger-draft.ts";

const small = { account: "", resources: {} };
/** An entry of that many bytes under an ID of one letter: 40 of them are the ID and the JSON around the note. */
const sized = (bytes: number) => ({ ...small, note: "x".repeat(bytes - 40) });
const MIB = 1_048_576;
const load = (entries: Record<string, object>) =>
  new LedgerDraft({
    metadata: { name: "ledger" },
    data: Object.fromEntries(Object.entries(entries).map(([id, entry]) => [id, JSON.stringify(entry)])),
  });

it.each([
  [MIB, true],
  [MIB + 1, false],
])("takes an entry of %i bytes: %s", (bytes, isAdded) => {
  const draft = new LedgerDraft(undefined);
  expect([draft.add("a", sized(bytes)), draft.isChanged, draft.hasGrown]).toEqual([isAdded, isAdded, isAdded]);
});

it("counts bytes, not characters", () => {
  expect(load({}).add("a", { ...small, note: "é".repeat(MIB / 2) })).toBe(false);
});

it("has capacity again after a removal", () => {
  const draft = load({ a: sized(MIB) });
  expect(draft.add("b", small)).toBe(false);
  draft.remove("a");
  expect([draft.add("b", small), [...draft.data.keys()]]).toEqual([true, ["b"]]);
});

it("lets an entry shrink when it is over the limit", () => {
  const draft = load({ a: sized(MIB), b: sized(100) });
  expect([draft.add("b", small), draft.isChanged, draft.hasGrown]).toEqual([true, true, false]);
});

it("is unchanged by the removal of an unknown entry", () => {
  const draft = load({ a: small });
  draft.remove("b");
  expect(draft.isChanged).toBe(false);
});

it("restores only missing entries", () => {
  const draft = load({ a: small });
  expect(draft.restore(Object.entries({ a: sized(100), b: small }))).toBe(true);
  expect(Object.fromEntries(draft.entries)).toEqual({ a: small, b: small });
});

it("counts a restored entry that it cannot store", () => {
  const draft = load({ a: sized(MIB) });
  expect(draft.restore([["b", small]])).toBe(false);
  expect([[...draft.entries.keys()], [...draft.data.keys()]]).toEqual([["a", "b"], ["a"]]);
});
