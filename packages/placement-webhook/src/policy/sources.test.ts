import { formatSelector } from "@nodeyard/types";
import { expect, it } from "vitest";
import { checkUnquotedNumbers, parsePolicyObject } from "./sources.ts";

const policy = (spec: object) => ({ metadata: { name: "p" }, spec: { namespaces: ["a"], ...spec } });

it("refuses to write a number for a label, and keeps one that is stored in force", () => {
  const stored = policy({ nodeSelector: { cores: 4 }, tolerations: [{ key: "a", value: 1.1 }] });
  expect(checkUnquotedNumbers(stored)).toMatch(
    /^spec.nodeSelector.cores: is a number.* spec.tolerations\[0\].value: is a/,
  );
  const { policy: read, problem } = parsePolicyObject(stored, "nodeyard");
  expect([formatSelector(read.pool), problem]).toEqual(["cores=4", undefined]);
});

it("writes text, true, and a number where one is wanted", () => {
  const tolerations = [{ key: "a", effect: "NoExecute", tolerationSeconds: 5 }];
  expect(checkUnquotedNumbers(policy({ nodeSelector: { a: "1.10", b: true }, tolerations }))).toBeUndefined();
});
