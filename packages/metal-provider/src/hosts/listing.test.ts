import { expect, it } from "vitest";
import { ALLOCATION, buildAccess, buildHost, buildProvider, buildType, HOST_KEY, OTHER_KEY } from "../test-fixtures.ts";
import { canDeleteRecord, findHistory, findListing } from "./listing.ts";
import type { StoredHost } from "./record.ts";

it.each([
  ["a", undefined, "first"],
  ["a", "second", "second"],
  ["a", "deleted", "first"],
  ["unlisted", "first", undefined],
])("the host %s, whose record names the provider %s, goes to %s", (address, current, expected) => {
  const providers = ["first", "second"].map((name) => buildProvider({ nodeTypes: [buildType(["a"])] }, name));
  expect(findListing(providers, buildHost({}, address).metadata.name, current)?.provider).toBe(expected);
});

it.each<[string, Partial<StoredHost>, boolean]>([
  ["has its key", {}, true],
  ["has its key in another form", { access: buildAccess({ hostKey: `256 ${HOST_KEY} root@a` }) }, true],
  [
    "got its key from a re-image",
    { access: buildAccess({ hostKey: OTHER_KEY }), newKey: { key: HOST_KEY, replaces: OTHER_KEY } },
    true,
  ],
  ["has another key", { access: buildAccess({ hostKey: OTHER_KEY }) }, false],
  ["was never used", { lastTenant: undefined }, false],
])("whether a host at a new address inherits from a record that %s", (_, fields, isInherited) => {
  const history = { lastTenant: "team", seals: ["digest"] };
  expect(findHistory([buildHost({ ...history, ...fields })], buildAccess({ address: "new" }))).toEqual(
    isInherited ? history : {},
  );
});

it.each([
  [{}, true],
  [{ loan: ALLOCATION }, false],
  [{ lastTenant: "team" }, false],
])("an unlisted record with %j may be deleted: %s", (fields, expected) => {
  expect(canDeleteRecord(buildHost(fields))).toBe(expected);
});
