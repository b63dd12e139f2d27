import { chmodSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { createFolder, nodeyard } from "../support/cli.ts";

const map = (name: string, data = "a") =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: ${name}}\ndata: {k: ${data}}\n`;
const helm = (kind: string, name: string, spec = "{}") =>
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
      "x.yaml": map("x"),
      "sub dir/y.JSON": '{"apiVersion":"v1","kind":"List","items":[]}',
      "chart.yml": helm("HelmChart", "c"),
      "config.yaml": helm("HelmChartConfig", "c"),
    };
    const skipped = { "x.old.yaml": map("x"), "other/x.old.yaml.skip": "" };
    expect(
      await check({ ...onBoth({ ...same, ...skipped }), "a/.x.yaml": "hidden", "b/notes.txt": "ignored" }),
    ).toMatchObject({ code: 0, out: expect.stringContaining("agree") });
  });

  it.each<[string, string, Record<string, string>]>([
    ["Differs", "x.yaml", { "a/x.yaml": map("x"), "b/x.yaml": map("x", "b") }],
    ["Partial", "x.yaml", { "a/x.yaml": map("x") }],
    ["AddonCollision", "app", onBoth({ "app.chart.yaml": map("x"), "app.config.yaml": map("y") })],
    ["AddonCollision", "x", onBoth({ "one/x.yaml": map("x"), "two/x.yaml": map("y") })],
    [
      "ObjectInTwoFiles",
      "ConfigMap x",
      onBoth({
        "x.yaml": map("x, namespace: default"),
        "y.yaml": `${map("y")}---\nkind: List\nitems: [{apiVersion: v1, kind: ConfigMap, metadata: {name: x}}]`,
      }),
    ],
    ["SkipDiffers", "x.yaml.skip", { ...onBoth({ "x.yaml": map("x") }), "b/x.yaml.skip": "" }],
    [
      "ConfigWithoutChart",
      "HelmChartConfig.helm.cattle.io kube-system/d",
      onBoth({ "c.yaml": helm("HelmChart", "c"), "d.yaml": helm("HelmChartConfig", "d") }),
    ],
    [
      "UnsafeConfig",
      "HelmChartConfig.helm.cattle.io kube-system/c",
      onBoth({ "c.yaml": helm("HelmChart", "c", "{failurePolicy: abort}"), "d.yaml": helm("HelmChartConfig", "c") }),
    ],
    ["Unusable", "x.yaml", onBoth({ "x.yaml": "password: [hunter2" })],
    ["Unusable", "My_App.yaml", onBoth({ "My_App.yaml": map("x") })],
  ])("finds %s %s", async (kind, subject, files) => {
    const { code, out } = await check(files, "-o", "json");
    expect([code, JSON.parse(out).findings]).toEqual([
      1,
      [{ kind, subject, message: expect.not.stringContaining("hunter2") }],
    ]);
  });

  it.each([["absent"], ["ssh://-oProxyCommand=x"], ["https://a"], ["a"], ["--kubeconfig=absent"]])(
    "exits with 2 for %s",
    async (word) => {
      expect(await check({}, word)).toMatchObject({
        code: 2,
        out: "",
        err: expect.stringContaining(word.replace("--kubeconfig=", "")),
      });
    },
  );
});

describe("push", () => {
  const push = (cwd: string, ...flags: string[]) => nodeyard(["manifests", "push", "new", "a", "b", ...flags], { cwd });

  it("shows the difference, writes the same files everywhere, and leaves the rest", async () => {
    const wanted = { "x.yaml": map("x", "new"), "it's $(odd)/y.yaml": map("y") };
    const cwd = createFolder({
      "new/x.yaml": wanted["x.yaml"],
      "new/it's $(odd)/y.yaml": map("y"),
      "a/x.yaml": `${map("x")}---\n${map("old")}`,
      ...onBoth({ "z.yaml": map("z") }),
    });
    const before = readTree(cwd);
    expect((await push(cwd, "--dry-run")).out).toMatch(
      /y.yaml on a, b \(new\)[^]*x.yaml on a\n[^]*-data: \{k: a\}\n[^]*\+data: \{k: new\}\n[^]*This deletes ConfigMap old/,
    );
    expect(readTree(cwd)).toEqual(before);

    const inode = statSync(join(cwd, "a/x.yaml")).ino;
    expect((await push(cwd, "--yes")).code).toBe(0);
    for (const server of ["a", "b"]) expect(readTree(join(cwd, server))).toEqual({ ...wanted, "z.yaml": map("z") });
    expect(statSync(join(cwd, "a/x.yaml")).ino).not.toBe(inode);
    expect((await push(cwd)).out).toContain("already");
  });

  it.each<[string, number, Record<string, string>]>([
    ["one server cannot take a file", 2, { "b/x.yaml/": "" }],
    ["the files would collide", 1, onBoth({ "x.old.yaml": map("y") })],
  ])("changes no server if %s", async (_, code, files) => {
    const cwd = createFolder({ "new/w.yaml": map("w"), "new/x.yaml": map("x"), "a/": "", ...files });
    const before = readTree(cwd);
    expect([(await push(cwd, "--yes")).code, readTree(cwd)]).toEqual([code, before]);
  });

  it("writes nothing without a terminal, unless it gets --yes", async () => {
    const cwd = createFolder({ "new/x.yaml": map("x"), "a/": "", "b/": "" });
    const before = readTree(cwd);
    expect(await push(cwd)).toMatchObject({ code: 2, err: expect.stringContaining("Pass --yes") });
    expect(readTree(cwd)).toEqual(before);
  });

  it.each<[string, (password: string) => string, string]>([
    [
      "a Secret",
      (password) => `apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {k: "${password}: x"}`,
      "Changes Secret s: stringData.k.",
    ],
    [
      "a HelmChart",
      (password) => helm("HelmChart", "c", `{valuesContent: "db: {user: u, password: ${password}}"}`),
      "kube-system/c: spec.valuesContent.db.password.",
    ],
    [
      "a HelmChartConfig",
      (password) => helm("HelmChartConfig", "traefik", `{values: {token: ${password}}}`),
      "kube-system/traefik: spec.values.token.",
    ],
  ])("names only the keys that change in %s, and lets no other user read its file", async (_, textWith, line) => {
    const cwd = createFolder({ "new/s.yaml": textWith("hunter2"), "a/s.yaml": textWith("hunter1"), "b/": "" });
    chmodSync(join(cwd, "a/s.yaml"), 0o644);
    const { code, out, err } = await push(cwd, "--yes");
    expect([code, out + err]).toEqual([0, expect.not.stringContaining("hunter")]);
    expect(out).toContain(line);
    expect(["a", "b"].map((server) => statSync(join(cwd, server, "s.yaml")).mode & 0o777)).toEqual([0o600, 0o600]);
  });
});
