import { expect, it, vi } from "vitest";
import { Store } from "./store.ts";

type Item = { tags: (string | undefined)[] };
const createStore = () => new Store<Item, "tag">({ tag: ({ tags }) => tags });

it("returns what it replaces or removes", () => {
  const store = createStore();
  const [old, next] = [{ tags: ["old"] }, { tags: ["next"] }];
  expect([store.set("a", old), store.set("a", next), store.get("a"), store.keys()]).toEqual([
    undefined,
    old,
    next,
    ["a"],
  ]);
  expect([store.set("a", undefined), store.set("a", undefined), store.size]).toEqual([next, undefined, 0]);
});

it("finds an object once under each of its values", () => {
  const store = createStore();
  const [a, b] = [{ tags: ["x", "y", "x", undefined] }, { tags: ["y"] }];
  store.set("a", a);
  store.set("b", b);
  expect(["x", "y", "undefined"].map((tag) => store.byIndex("tag", tag))).toEqual([[a], [a, b], []]);
});

it("moves a changed object between values, and drops a removed one", () => {
  const store = createStore();
  store.set("a", { tags: ["x"] });
  store.set("b", { tags: ["x"] });
  store.set("a", { tags: ["y"] });
  store.set("b", undefined);
  expect([store.byIndex("tag", "x"), store.byIndex("tag", "y")]).toEqual([[], [{ tags: ["y"] }]]);
});

it("keeps an object whose indexer throws, also in its other indexes", () => {
  const onError = vi.fn();
  const store = new Store({ broken: (text: string) => JSON.parse(text), self: (text: string) => [text] }, onError);
  store.set("a", "not JSON");
  expect([store.list(), store.byIndex("self", "not JSON")]).toEqual([["not JSON"], ["not JSON"]]);
  expect(onError.mock.calls).toEqual([["a", expect.any(SyntaxError)]]);
});
