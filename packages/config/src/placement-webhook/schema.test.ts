import { expect, it } from "vitest";
import { parseConfig } from "../loader/load.ts";
import { checkConfig, configSchema } from "./schema.ts";

const read = (text: string) =>
  parseConfig("values.yaml", text, {
    schema: configSchema,
    check: (config, written) => checkConfig(config, { namespace: "nodeyard" }, written),
  });

it.each(["", "nodeSelector: pool=a\nnamespaces: [team-a, 2024]", "allowedTolerations: []\nnamespaceSelector: {}"])(
  "accepts %j",
  (text) => {
    expect(read(text)).toMatchObject({ mode: "Enforce", onConflict: "Deny" });
  },
);

it.each([
  [
    "nodeSelector: pool=a\nnamespaces:\n  - team-a\n  - nodeyard",
    "values.yaml:4: namespaces[1]: nodeyard is the webhook's own namespace",
  ],
  ["nodeSelector: pool=a\nnamespaces: [kube-system]", "values.yaml:2: namespaces[0]: kube-system is never governed"],
  [
    "nodeSelector: pool=a\nnamespaceSelector: kubernetes.io/metadata.name=nodeyard",
    "values.yaml:2: namespaceSelector: nodeyard is the webhook's own",
  ],
  ["nodeSelector: pool=a", "namespaces: is missing"],
  ["namespaces: [team-a]", "nodeSelector: is missing, so nothing is enforced"],
  ["nodeSelector: pool=a,pool=b\nnamespaces: [team-a]", "no node can have pool=a,pool=b"],
  ["nodeSelector: pool=a\nnamespaces: [a]\nnamespaceSelector: x=y", "cannot be set together with namespaces"],
  ["nodeSelector: pool=a\nnamespaceSelector: tier>1", "compares numbers"],
])("refuses %j, which would silently do less than it says", (text, message) =>
  expect(() => read(text)).toThrow(message),
);
