import { chmodSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { createFolder, nodeyard } from "../support/cli.ts";

const buildConfigMap = (name: string, data = "a") =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: ${name}}\ndata: {k: ${data}}\n`;
const buildHelmObject = (kind: string, name: string, spec = "{}") =>
  `apiVersion: helm.cattle.io/v1\nkind: ${kind}\nmetadata: {name: ${name}, namespace: kube-system}\nspec: ${spec}\n`;
const onBoth = (files: Record<string, string>) =>
  Object.fromEntries(
    Object.entries(files).flatMap(([path, text]) => ["a", "b"].map((server) => [`${server}/${path}`, text])),
  );
const readTree = (folder: string) =>
  Object.fromEntries(
    readdirSync(folder, { recursive: true, encoding: "utf8" }).flatMap((path) =>
      statSync(join(folder, path)).isFile() ? [[path, readFileSync(join(folder, path), "utf8")]] : [],
    ),
  );

describe("check", () => {
  const check = (files: Record<string, string>, ...flags: string[]) =>
    nodeyard(["manifests", "check", "a", "b", ...flags], { cwd: createFolder({ "a/": "", "b/": "", ...files }) });

  it("passes servers that agree in all that the controller reads", async () => {
    const same = {
      "x.yaml": buildConfigMap("x"),
      "sub dir/y.JSON": '{"apiVersion":"v1","kind":"List","items":[]}',
      "chart.yml": buildHelmObject("HelmChart", "c"),
      "config.yaml": buildHelmObject("HelmChartConfig", "c"),
    };
    const skipped = { "x.old.yaml": buildConfigMap("x"), "other/x.old.yaml.skip": "" };
    expect(
      await check({ ...onBoth({ ...same, ...skipped }), "a/.x.yaml": "hidden", "b/notes.txt": "ignored" }),
    ).toMatchObject({ code: 0, out: expect.stringContaining("agree") });
  });

  it("exits with 1 on a finding", async () => {
    const { code, out } = await check(
      { "a/x.yaml": buildConfigMap("x"), "b/x.yaml": buildConfigMap("x", "b") },
      "-o",
      "json",
    );
    expect([code, JSON.parse(out)]).toEqual([
      1,
      { servers: ["a", "b"], findings: [{ kind: "Differs", subject: "x.yaml", message: expect.any(String) }] },
    ]);
  });

  it.each(["absent", "https://a", "--kubeconfig=absent"])("exits with 2 for %s", async (word) => {
    expect(await check({}, word)).toMatchObject({
      code: 2,
      out: "",
      err: expect.stringContaining(word.replace("--kubeconfig=", "")),
    });
  });
});

describe("push", () => {
  const push = (cwd: string, ...flags: string[]) => nodeyard(["manifests", "push", "new", "a", "b", ...flags], { cwd });

  it("shows the difference, writes the same files everywhere, and leaves the rest", async () => {
    const wanted = { "x.yaml": buildConfigMap("x", "new"), "it's $(odd)/y.yaml": buildConfigMap("y") };
    const cwd = createFolder({
      "new/x.yaml": wanted["x.yaml"],
      "new/it's $(odd)/y.yaml": buildConfigMap("y"),
      "a/x.yaml": `${buildConfigMap("x")}---\n${buildConfigMap("old")}`,
      ...onBoth({ "z.yaml": buildConfigMap("z") }),
    });
    const before = readTree(cwd);
    expect((await push(cwd, "--dry-run")).out).toMatch(
      /y.yaml on a, b \(new\)[^]*x.yaml on a\n[^]*-data: \{k: a\}\n[^]*\+data: \{k: new\}\n[^]*This deletes ConfigMap old/,
    );
    expect(readTree(cwd)).toEqual(before);

    const inode = statSync(join(cwd, "a/x.yaml")).ino;
    expect((await push(cwd, "--yes")).code).toBe(0);
    for (const server of ["a", "b"])
      expect(readTree(join(cwd, server))).toEqual({ ...wanted, "z.yaml": buildConfigMap("z") });
    expect(statSync(join(cwd, "a/x.yaml")).ino).not.toBe(inode);
    expect((await push(cwd)).out).toContain("already");
  });

  it.each<[string, number, Record<string, string>]>([
    ["one server cannot take a file", 2, { "b/x.yaml/": "" }],
    ["the files would collide", 1, onBoth({ "x.old.yaml": buildConfigMap("y") })],
  ])("changes no server if %s", async (_, code, files) => {
    const cwd = createFolder({
      "new/w.yaml": buildConfigMap("w"),
      "new/x.yaml": buildConfigMap("x"),
      "a/": "",
      ...files,
    });
    const before = readTree(cwd);
    expect([(await push(cwd, "--yes")).code, readTree(cwd)]).toEqual([code, before]);
  });

  it("writes nothing without a terminal, unless it gets --yes", async () => {
    const cwd = createFolder({ "new/x.yaml": buildConfigMap("x"), "a/": "", "b/": "" });
    const before = readTree(cwd);
    expect(await push(cwd)).toMatchObject({ code: 2, err: expect.stringContaining("Pass --yes") });
    expect(readTree(cwd)).toEqual(before);
  });

  it("prints no password of a Secret, and lets no other user read its file", async () => {
    const buildSecret = (password: string) =>
      `apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {k: "${password}: x"}`;
    const cwd = createFolder({ "new/s.yaml": buildSecret("hunter2"), "a/s.yaml": buildSecret("hunter1"), "b/": "" });
    chmodSync(join(cwd, "a/s.yaml"), 0o644);
    const { code, out, err } = await push(cwd, "--yes");
    expect([code, out + err]).toEqual([0, expect.not.stringContaining("hunter")]);
    expect(out).toContain("Changes Secret s: stringData.k.");
    expect(["a", "b"].map((server) => statSync(join(cwd, server, "s.yaml")).mode & 0o777)).toEqual([0o600, 0o600]);
  });
});
