import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { mergeCloudConfigs, parseCloudConfig, toYaml } from "./cloud-config.ts";

describe("parseCloudConfig", () => {
  it.each([
    ["", {}],
    ["#cloud-config\n", {}],
    ["#cloud-config\npackages: [a]\nssh_pwauth: no", { packages: ["a"], ssh_pwauth: false }],
    ["a: &a [x]\nruncmd: *a", { a: ["x"], runcmd: ["x"] }],
    [{ runcmd: ["a"] }, { runcmd: ["a"] }],
  ])("reads %j", (written, config) => expect(parseCloudConfig(written)).toEqual(config));

  it("turns a script into a file and a command that runs it", () => {
    const content = "#!/bin/sh\necho a\n";
    const { write_files: files, runcmd } = parseCloudConfig(content);
    expect(runcmd).toEqual([expect.stringMatching(/^\/var\/lib\/nodeyard\/user-data-[0-9a-f]{16}$/)]);
    expect(files).toEqual([{ path: runcmd![0], permissions: "0700", content }]);
  });

  it.each([
    ["a: 1\npassword: s3cret\n  x: [", "is not valid YAML at its line 2."],
    ["password: *s3cret", "has an invalid alias."],
    ["s3cret", "is neither cloud-config nor a script."],
    ["- s3cret", "is neither cloud-config nor a script."],
    ["## template: jinja\npassword: s3cret", "is a template"],
    ["runcmd: s3cret", "has a runcmd that is not a list."],
    ["write_files: {s3cret: a}", "has a write_files that is not a list."],
  ])("rejects %j, and quotes none of it", (text, message) => {
    expect(() => parseCloudConfig(text)).toThrow(message);
    expect(() => parseCloudConfig(text)).not.toThrow("s3cret");
  });
});

it.each([
  ["concatenates lists", [{ a: [1] }, { a: [2] }, { a: [1] }], { a: [1, 2, 1] }],
  ["merges maps at any depth", [{ a: { b: [1], c: 1 } }, { a: { b: [2], d: 2 } }], { a: { b: [1, 2], c: 1, d: 2 } }],
  ["takes the later scalar, also false", [{ a: true }, { a: false }], { a: false }],
  ["takes the later value of another type", [{ a: [1] }, { a: { b: 1 } }], { a: { b: 1 } }],
  ["keeps a value when the later one is null", [{ a: [1] }, { a: null }], { a: [1] }],
  ["gives an empty map for no configs", [], {}],
])("mergeCloudConfigs %s", (_, configs, merged) => expect(mergeCloudConfigs(configs)).toEqual(merged));

it("toYaml quotes the text that YAML 1.1 would read as something else", () => {
  const value = { texts: ["no", "on", "0644", "1e3", "12:30", "2024-01-01", "~"] };
  expect(parse(toYaml(value), { version: "1.1" })).toEqual(value);
});
