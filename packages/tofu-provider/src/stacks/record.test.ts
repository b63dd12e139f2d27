import { expect, it } from "vitest";
import { APPLY, buildResult, buildStack, toSecret } from "../test-fixtures.ts";
import { encodeFields, getEnvironmentKey, parseStack, STACK_CACHE } from "./record.ts";

const inputs = { timeoutMs: 1, vcluster: { userData: "sécret" }, provider: "cloud", credentials: [], workspace: "w" };
const outputs = { key: { value: "secret", sensitive: true } };
const stack = buildStack({ inputs, outputs, order: APPLY, applied: buildResult(1), journal: {}, archive: "H4sI" });

it("stores each field as JSON under its own key, and leaves out undefined ones", () => {
  expect(encodeFields({ order: APPLY, outputs: undefined })).toEqual({ order: btoa('{"run":1,"goal":"apply"}') });
  expect(parseStack(toSecret(stack))).toEqual(stack);
});

it("caches no module, input or output", () => {
  expect(parseStack(STACK_CACHE.trim(toSecret(stack)))).toEqual(buildStack({ order: APPLY, applied: buildResult(1) }));
});

it("finds the environment of a machine and of a stage", () => {
  const environment = {
    metadata: { namespace: "team", name: "blue.cloud" },
    spec: { providerRef: "cloud", tenant: "blue" },
  };
  const stacks = [
    buildStack({ subject: { ...stack.subject, environment } }),
    buildStack(),
    buildStack({}, "kubernetes"),
  ];
  expect(stacks.map(getEnvironmentKey)).toEqual(["team/blue.cloud", undefined, "team/m"]);
});
