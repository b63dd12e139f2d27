import { gzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { collectStrings, createRedactor } from "./redaction.ts";

describe("redaction", () => {
  const userData =
    '#cloud-config\nwrite_files:\n- content: |\n    password = "hunter2hunter2"\n    token: abcdef.0123456789abcdef\n';
  const redact = createRedactor([
    userData,
    JSON.stringify({ type: "sa", private_key: "BEGIN\nMIIEvQIBADANBg\nEND" }),
    "a/b+c=d",
    '<p&ss"word>',
    "true",
  ]);

  it.each([
    ["whole", userData],
    ["escaped", JSON.stringify(userData)],
    ["in base64", btoa(userData)],
    ["by its token alone", "abcdef.0123456789abcdef"],
    ["by one value", "hunter2hunter2"],
    ["by a line of a key file", "MIIEvQIBADANBg"],
    ["in a URL", encodeURIComponent("a/b+c=d")],
    ["by its token's secret half", "0123456789abcdef"],
    ["in capitals", userData.toUpperCase()],
    ["by jsonencode", String.raw`\u003cp\u0026ss\"word\u003e`],
    ["by jsonencode, and then escaped", String.raw`\\u003cp\\u0026ss\\\"word\\u003e`],
    ["in base64, after a module has added to it", btoa(`#\n${userData}runcmd: []`)],
    ["by base64gzip", gzipSync(userData).toString("base64")],
    ["by the start of that", gzipSync(userData).toString("base64").slice(0, -16)],
  ])("finds a secret that is quoted %s", (_, quoted) => {
    expect(redact(`true: ${quoted}.`)).toMatch(/^true: "?\[redacted\]"?\.$/);
  });

  it("keeps what only looks like base64", () => {
    const text = `projects/demo/zones/b/instances/worker InsufficientInstanceCapacity ${btoa("nothing that is secret")}`;
    expect(redact(text)).toBe(text);
  });
});

it.each([
  ["a secret of five characters", ["abcde"], "x abcde", "x [redacted]"],
  ["no secret of four", ["abcd", ""], "x abcd", "x abcd"],
  ["the longer of two secrets whole", ["secret", "secret-and-more"], "secret-and-more", "[redacted]"],
  ["a secret without its final newline", ["secret\n"], "a secret.", "a [redacted]."],
  ["a bootstrap token that it was not given", [], "abcdef.0123456789abcdef", "[redacted]"],
])("redacts %s", (_, secrets, text, expected) => {
  expect(createRedactor(secrets)(text)).toBe(expected);
});

it("collects the strings and numbers of a nested value", () => {
  expect(collectStrings({ a: ["x", { b: 12_345 }], c: null, d: true, e: undefined })).toEqual(["x", "12345"]);
});
