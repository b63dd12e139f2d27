import { stripVTControlCharacters } from "node:util";
import { expect, it } from "vitest";
import { formatChanges, planChanges } from "./changes.ts";
import { buildConfigMap, buildHelmObject, toFiles, toSnapshots } from "./test-fixtures.ts";

const [old, current] = [buildConfigMap("x", "old"), buildConfigMap("x", "new")];
const buildSecret = (password: string) =>
  `apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {k: "${password}: x"}`;

/** Pushes x.yaml to servers that have these versions of it. */
function formatPush(text: string, ...versions: (string | undefined)[]) {
  const snapshots = toSnapshots(
    ...versions.map((version): Record<string, string> => (version ? { "x.yaml": version } : {})),
  );
  return stripVTControlCharacters(formatChanges(planChanges(snapshots, toFiles({ "x.yaml": text }))));
}

it("changes only the files that a server lacks or has in another version", () => {
  const snapshots = toSnapshots({ "x.yaml": current, "y.yaml": old }, { "x.yaml": old }, {});
  expect(planChanges(snapshots, toFiles({ "x.yaml": current }))).toEqual([
    { server: "b", path: "x.yaml", before: Buffer.from(old), after: Buffer.from(current) },
    { server: "c", path: "x.yaml", after: Buffer.from(current) },
  ]);
});

it("shows one diff for the servers that have the same version", () => {
  const [changed, added] = formatPush(current, old, undefined, old, current).split("\n\n");
  expect(changed).toMatch(/^x.yaml on a, c\n@@ [^]*\n-data: \{k: old}\n\+data: \{k: new}$/);
  expect(added).toMatch(/^x.yaml on b \(new\)\n@@ .*\n\+apiVersion: v1\n/);
});

it("warns of each object that the new file lacks", () => {
  expect(formatPush(current, `${old}---\n${buildConfigMap("y")}`).match(/^This deletes.*/gm)).toEqual([
    "This deletes ConfigMap y from the cluster.",
  ]);
});

it("shortens a long line, and still shows that its end has changed", () => {
  const [before, after] = ["1", "2"].map((end) => buildConfigMap("x", "v".repeat(300) + end));
  const lines = [...formatPush(after!, before).matchAll(/^[-+]data: \{k: v{49}\.\.\. \(313 characters, (\w{8})\)$/gm)];
  expect(new Set(lines.map(([, checksum]) => checksum)).size).toBe(2);
});

it.each<[string, (password: string) => string, string]>([
  ["a Secret", buildSecret, "Changes Secret s: stringData.k."],
  [
    "a HelmChart",
    (password) => buildHelmObject("HelmChart", "c", `{valuesContent: "db: {user: u, password: ${password}}"}`),
    "kube-system/c: spec.valuesContent.db.password.",
  ],
  [
    "a HelmChartConfig",
    (password) => buildHelmObject("HelmChartConfig", "traefik", `{values: {token: ${password}}}`),
    "kube-system/traefik: spec.values.token.",
  ],
  ["a file that cannot be parsed", (password) => `password: [${password}`, "its lines are not shown"],
])("names only the keys that change in %s", (_, buildText, line) => {
  const text = formatPush(buildText("hunter2"), buildText("hunter1"), undefined);
  expect(text).toContain(line);
  expect(text).not.toContain("hunter");
});

it("does not show a password that only the old file has", () => {
  expect(formatPush(current, buildSecret("hunter1"))).toBe(
    "x.yaml on a\nIt may hold passwords, so its lines are not shown.\nAdds ConfigMap x.\nThis deletes Secret s from the cluster.",
  );
});
