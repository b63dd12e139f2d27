import { readFileSync } from "node:fs";
import { resolveInRepository } from "@nodeyard/lab";
import { expect, it } from "vitest";
import { parse } from "yaml";
import { observeCheck, observeStack } from "../../packages/tofu-provider/src/observation.ts";
import { buildNextCheck } from "../../packages/tofu-provider/src/stacks/checks.ts";
import { parseStack } from "../../packages/tofu-provider/src/stacks/record.ts";

it("a stack's stored native ID and check are understood", async () => {
  const stack = parseStack(
    parse(readFileSync(resolveInRepository("e2e/compatibility/unreleased/tofu-stack.yaml"), "utf8")),
  );
  const [notReadySince, now] = ["2025-06-02T10:05:00Z", Date.parse("2025-06-02T10:06:00Z")];
  expect(await observeStack(stack, async () => true)).toMatchObject({ providerId: "hcloud://42" });
  expect(observeCheck(stack, notReadySince, now)).toMatchObject({ state: "stopped", isUnsettled: false });
  expect(buildNextCheck(stack, notReadySince, now)?.run).toBe(3);
});
