import { expect, it } from "vitest";
import { selectCredentials } from "./credentials.ts";

const KEYS: Record<string, string> = { key: "KEY", account: "ACCOUNT", "second-key": "KEY" };

function select(names: string[], choice?: string) {
  const secrets = names.map((name) => ({ metadata: { name }, data: { [KEYS[name]!]: "" } }));
  return selectCredentials(secrets, { namespace: "nodeyard", provider: "cloud", choice });
}

it.each([
  [[], undefined, []],
  [["key", "account"], undefined, ["key", "account"]],
  [["key", "account"], "*", ["key", "account"]],
  [["key", "account", "second-key"], "second-key, account", ["second-key", "account"]],
  [["key"], "vcluster-platform/key", ["key"]],
])("of the Secrets %j, the property %j selects %j", (names, choice, expected) => {
  expect(select(names, choice)).toEqual(expected);
});

it.each([
  [["key", "second-key"], undefined, "CredentialsAmbiguous", "key, second-key have the key KEY"],
  [["key", "second-key"], "key,second-key", "CredentialsAmbiguous", "have the key KEY"],
  [["key"], "other/planted", "CredentialsMissing", "nodeyard/planted does not exist"],
  [["key"], "", "CredentialsMissing", "does not exist"],
])("of the Secrets %j, the property %j fails with %s", (names, choice, reason, text) => {
  expect(() => select(names, choice)).toThrow(
    expect.objectContaining({ reason, message: expect.stringContaining(text) }),
  );
});
