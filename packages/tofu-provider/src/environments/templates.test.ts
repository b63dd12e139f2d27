import { expect, it } from "vitest";
import { buildProvider } from "../test-fixtures.ts";
import { buildEnvironment, getStageTemplates } from "./templates.ts";

const [a, b] = [{ inline: "a" }, { inline: "b" }];

it.each([
  [undefined, {}],
  [a, { infrastructure: a }],
  [{ ...a, infrastructure: b }, { infrastructure: b }],
  [{ ...a, infrastructure: { timeout: "1m" } }, { infrastructure: a }],
  [{ timeout: "1m", kubernetes: b }, { kubernetes: b }],
])("the nodeEnvironmentTemplate %j has the stages %j", (nodeEnvironmentTemplate, expected) => {
  expect(getStageTemplates(buildProvider({ nodeEnvironmentTemplate }))).toEqual(expected);
});

it.each([
  [a, "blue", "blue.cloud"],
  [a, "Not a label", expect.stringMatching(/^[0-9a-f]{16}\.cloud$/)],
  [undefined, "blue", undefined],
])("with the template %j, the tenant %j gets the right environment", (nodeEnvironmentTemplate, tenant, name) => {
  const spec = { providerRef: "cloud", typeRef: "t", tenant, pool: "p", joinSecretRef: { name: "m" } };
  const claim = { metadata: { namespace: "team", name: "m" }, spec };
  expect(buildEnvironment(buildProvider({ nodeEnvironmentTemplate }), claim, {})?.metadata).toEqual(
    name && { namespace: "team", name },
  );
});
