import { expect, it } from "vitest";
import { mayHaveResources, parseState } from "./state.ts";

it("lists each managed instance by the address that untaint takes", () => {
  const resources = [
    { mode: "data", type: "image", name: "a", instances: [{}] },
    { mode: "managed", type: "vm", name: "b", instances: [{ status: "tainted" }] },
    { mode: "managed", module: "module.m", type: "disk", name: "c", instances: [{ index_key: 0 }, { index_key: "x" }] },
    { mode: "managed", type: "vm", name: "empty", instances: [] },
  ];
  expect(parseState(JSON.stringify({ resources })).resources).toMatchObject([
    { address: "vm.b", tainted: true },
    { address: "module.m.disk.c[0]", tainted: false },
    { address: 'module.m.disk.c["x"]', tainted: false },
  ]);
});

it.each(["", "\n", "{}"])("finds none in %j", (text) => {
  expect(parseState(text).resources).toEqual([]);
});

it("does not take a damaged state for an empty one", () => {
  expect(() => parseState('{"resources":')).toThrow(SyntaxError);
});

it.each([
  ['{"resources":[]}', false],
  ['{"encrypted_data":"c2VjcmV0","encryption_version":"v0"}', true],
])("whether the stored state %s may have resources", (text, expected) => {
  expect(mayHaveResources(text)).toBe(expected);
});
