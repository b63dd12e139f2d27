import { spawnSync } from "node:child_process";
import { copyFileSync, readFileSync, symlinkSync } from "node:fs";
import { join, relative } from "node:path";
import { findBundle, resolveInRepository, run } from "@nodeyard/lab";
import { describe, expect, it } from "vitest";
import { createFolder, nodeyard } from "../support/cli.ts";

const validate = (text: string | Buffer, ...flags: string[]) =>
  nodeyard(["validate", "f.yaml", ...flags], { cwd: createFolder({ "f.yaml": text }) });
describe("validate", () => {
  it("exits with 0 for valid files, and with 1 if one has a problem", async () => {
    const cwd = createFolder({ "good.yaml": "mode: all", "bad.yaml": "mode: all\nmod: all" });
    const good = "good.yaml: ok: values for node-syncer\n";
    expect(await nodeyard(["validate", "good.yaml"], { cwd })).toEqual({ code: 0, out: good, err: "" });
    expect(await nodeyard(["validate", "good.yaml", "bad.yaml"], { cwd })).toMatchObject({
      code: 1,
      out: expect.stringContaining(`${good}bad.yaml:2: mod: `),
    });
  });

  it("lists the first of 8,000 problems, and counts the rest", async () => {
    const { out } = await validate(Array.from({ length: 8000 }, (_, index) => `k${index}: v`).join("\n"));
    expect(out).toMatch(/^(f.yaml:\d+: k\d+: .*\n){50}f.yaml: ... and 7950 more.\n$/);
  });

  it("reads a file as Windows saves it, answers in JSON, and takes a chart's name", async () => {
    const text = Buffer.from("\ufeffmode: all\r\nnodeSelector: {gpu: true}\r\n", "utf16le");
    expect(JSON.parse((await validate(text, "-o=json")).out)).toEqual([
      { file: "f.yaml", documents: ["values for node-syncer"], problems: [] },
    ]);
    expect(JSON.parse((await validate(text, "-ojson", "--chart", "vm-provider")).out)[0].problems).toMatchObject([
      { line: 1, key: "mode" },
      { line: 2 },
    ]);
  });
});

describe("the command line", () => {
  it("prints help and the version to standard output", async () => {
    expect(await Promise.all([nodeyard(["--help"]), nodeyard(["--version"])])).toEqual([
      { code: 0, out: expect.stringContaining("Usage: nodeyard COMMAND"), err: "" },
      { code: 0, out: expect.stringMatching(/^\d+\.\d+\.\d+\S*\n$/), err: "" },
    ]);
  });

  it.each([
    ["stauts", "Did you mean status?"],
    ["status", "There is no kubeconfig at /nonexistent/.kube/config"],
  ])("`nodeyard %s` exits with 2", async (word, message) => {
    expect(await nodeyard([word])).toEqual({ code: 2, out: "", err: expect.stringContaining(message) });
  });

  it("has colour only on a terminal, and not with NO_COLOR", async () => {
    const file = resolveInRepository("examples/node-syncer.yaml");
    const runOnTerminal = (NO_COLOR: string) =>
      run("script", ["-qec", `'${process.execPath}' '${findBundle("cli")}' validate '${file}'`, "/dev/null"], {
        env: { NO_COLOR, FORCE_COLOR: "", TERM: "xterm" },
      });
    const outputs = [await runOnTerminal(""), await runOnTerminal("1"), (await nodeyard(["validate", file])).out];
    expect(outputs.map((text) => text.includes("\u001b[32mok"))).toEqual([true, false, false]);
  });

  it("names itself as a plugin when kubectl starts it", async () => {
    const link = join(createFolder(), "kubectl-nodeyard");
    symlinkSync(findBundle("cli"), link);
    expect(await run(process.execPath, [link, "help", "explain"])).toContain("Usage: kubectl nodeyard explain POD");
  });
});

describe("the bundle", () => {
  it("holds no lab and no service", () => {
    const { sources } = JSON.parse(readFileSync(`${findBundle("cli")}.map`, "utf8")) as { sources: string[] };
    const paths = sources.map((source) => relative(resolveInRepository(), join(findBundle("cli"), "..", source)));
    const packages = paths.flatMap((path) => /^packages\/([^/]+)\/src\//.exec(path)?.[1] ?? []);
    expect([...new Set(packages)].sort()).toEqual(["auto-nodes", "cli", "config", "kube", "types"]);
    expect(paths.filter((path) => /node_modules\/(@nodeyard|express|pino|ssh2|node-forge)\//.test(path))).toEqual([]);
  });

  it.each([
    ["is missing", {}, /packages\/demo\/dist\/main.js is missing.*npm run build/],
    [
      "fails",
      {
        "packages/demo/dist/main.js": "export function runDemo(options) { throw new Error(JSON.stringify(options)); }",
      },
      /^\{"once":true}\n$/,
    ],
  ])("exits with 1 if the demo's own bundle %s", (_, files, message) => {
    const root = createFolder({ "package.json": '{"type": "module"}', "charts/library/Chart.yaml": "", ...files });
    copyFileSync(findBundle("cli"), join(root, "main.js"));
    const { status, stderr } = spawnSync(process.execPath, [join(root, "main.js"), "demo", "--once"], {
      encoding: "utf8",
    });
    expect([status, stderr]).toEqual([1, expect.stringMatching(message)]);
  });
});
