import { expect, it } from "vitest";
import { parseDocument, type YAMLMap } from "yaml";
import { findOffset } from "./offsets.ts";

it("reads each pair once, however many keys are looked up", () => {
  const keys = Array.from({ length: 500 }, (_, index) => `k${String(index).padStart(3, "0")}`);
  const map = parseDocument(keys.map((key) => `${key}: v\n`).join("")).contents as YAMLMap;
  let reads = 0;
  map.items = new Proxy(map.items, {
    get(items, key) {
      reads += Number(/^\d/.test(String(key)));
      return Reflect.get(items, key);
    },
  });
  expect(keys.map((key) => findOffset(map, [key, "absent"]))).toEqual(keys.map((_, index) => 8 * index));
  expect(reads).toBe(500);
});
