import { expect, it } from "vitest";
import { backEndKindSchema, getBackEndKind, listDeclaredTypes } from "./back-end-kind.ts";

const nodeTypes = [{ name: "small" }];
const custom = (kind: string) => ({ metadata: { name: "p" }, spec: { custom: { kind, nodeTypes } } });

it("tells a custom kind from nodeyard's of the same name, and from other custom kinds", () => {
  const ssh = { metadata: { name: "p" }, spec: { ssh: { nodeTypes } } };
  expect([ssh, custom("ssh")].map(getBackEndKind)).toEqual(["ssh", "custom.ssh"]);
  expect([ssh, custom("ssh")].map((each) => listDeclaredTypes(each, "ssh"))).toEqual([nodeTypes, []]);
  expect([custom("a"), custom("b")].map((each) => listDeclaredTypes(each, "custom.a"))).toEqual([nodeTypes, []]);
});

it.each([
  ["kubeVirt", true],
  ["custom.my-cloud", true],
  ["custom", false],
  ["custom.", false],
  ["custom.My_Cloud", false],
  ["custom.a/b", false],
  [`custom.${"a".repeat(30)}`, true],
  [`custom.${"a".repeat(31)}`, false],
])("%s is a kind: %s", (kind, expected) => {
  expect(backEndKindSchema.safeParse(kind).success).toBe(expected);
});
