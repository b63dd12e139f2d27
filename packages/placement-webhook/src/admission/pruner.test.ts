import fc from "fast-check";
import { expect, it } from "vitest";
import { JsonPruner } from "./pruner.ts";
import { EMPTY_ITEM } from "./shape.ts";

it("the pruner keeps what the shape names, whatever the text holds and however it is cut", () => {
  const key = fc.constantFrom("a", "b", "c", "d", '":,{', "constructor");
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      fc.constantFrom(null, 1.5, "", "\\", '\\"', '"}],:', "é\n\u0001"),
      fc.array(tie("value"), { maxLength: 3 }),
      fc.dictionary(key, tie("value"), { maxKeys: 4 }),
    ),
  }));
  const shape = { a: "any", b: [{ a: "string", c: [{}] }], c: { b: { a: "map" } } };
  const prune = (from: unknown, by: unknown): unknown => {
    if (typeof by === "string" || typeof from !== "object" || !from || Array.isArray(from) !== Array.isArray(by))
      return from;
    if (Array.isArray(from))
      return from
        .map((item) => prune(item, (by as unknown[])[0]))
        .map((item) => (JSON.stringify(item) === "{}" ? EMPTY_ITEM : item));
    const named = Object.entries(from).filter(([name]) => Object.hasOwn(by as object, name));
    return Object.fromEntries(named.map(([name, member]) => [name, prune(member, (by as never)[name])]));
  };
  const property = fc.property(fc.dictionary(key, value), fc.nat(2), fc.nat(9), (object, indent, step) => {
    const [bytes, pruner] = [Buffer.from(JSON.stringify(object, null, indent)), new JsonPruner(shape as never)];
    for (let at = 0; at < bytes.length; at += step + 1) pruner.write(bytes.subarray(at, at + step + 1));
    expect(JSON.stringify(JSON.parse(pruner.text()))).toBe(JSON.stringify(prune(object, shape)));
  });
  fc.assert(property, { numRuns: 3000 });
});
