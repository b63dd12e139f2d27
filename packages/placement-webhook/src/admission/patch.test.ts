import type { Labels } from "@nodeyard/types";
import { expect, it } from "vitest";
import { applyPatchInPlace, buildMapPatch } from "./patch.ts";

it.each<[string, Labels | undefined, Partial<Labels>, object[]]>([
  ["creates a missing map", undefined, { a: "1", b: undefined }, [{ op: "add", path: "/map", value: { a: "1" } }]],
  ["creates no map only to remove a key", undefined, { a: undefined }, []],
  ["leaves what is already so", { a: "1", other: "2" }, { a: "1", b: undefined }, []],
  ["replaces a value", { a: "1" }, { a: "" }, [{ op: "replace", path: "/map/a", value: "" }]],
  ["removes a key", { a: "1" }, { a: undefined }, [{ op: "remove", path: "/map/a" }]],
  ["escapes a key", {}, { "x.io/a~1": "1" }, [{ op: "add", path: "/map/x.io~1a~01", value: "1" }]],
])("buildMapPatch %s", (_, map, changes, patch) => {
  expect(buildMapPatch("/map", map, changes)).toEqual(patch);
});

it("applyPatchInPlace copies no map or list, however large", () => {
  const [map, list] = [{ old: "1" }, ["first"]];
  const object = { map, list };
  applyPatchInPlace(object, [
    ...buildMapPatch("/map", map, { old: undefined, "x.io/a~1": "2" }),
    { op: "add", path: "/list/-", value: "last" },
  ]);
  expect([map, list]).toEqual([{ "x.io/a~1": "2" }, ["first", "last"]]);
});

it.each([
  [{ op: "add", path: "/absent/key", value: "" }, "Path not found"],
  [{ op: "replace", path: "/map/absent", value: "" }, "existing value"],
  [{ op: "remove", path: "/map/absent" }, "existing value"],
] as const)("applyPatchInPlace refuses %j, as the API server would", (operation, message) => {
  expect(() => applyPatchInPlace({ map: {} }, [operation])).toThrow(message);
});
