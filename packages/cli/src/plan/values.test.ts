import { describe, expect, it } from "vitest";
import { stringify } from "yaml";
import { parseInputs, RefusedInput } from "./files.ts";
import { buildCloud } from "./test-fixtures.ts";
import { checkValues, detectChart, getClusterVersion, getShimValues } from "./values.ts";

const parse = (...texts: string[]) => parseInputs(texts.map((text, at) => ({ file: `${at + 1}.yaml`, text })));
const merge = (...texts: string[]) => checkValues(parse(...texts).values, "karpenter-shim", "team");
const provider = { apiVersion: "nodeyard.dev/v1alpha1", kind: "NodeProvider", ...buildCloud() };

function listProblems(...texts: string[]) {
  try {
    merge(...texts);
    return [];
  } catch (error) {
    if (!(error instanceof RefusedInput)) throw error;
    return error.reports.flatMap(({ file, problems }) =>
      problems.map(({ line, key = "" }) => `${file}:${line} ${key}`.trim()),
    );
  }
}

describe("values", () => {
  it.each([
    ["maps by key", "repair: { enabled: false }", "repair: { after: 1m }", { repair: { enabled: false, after: "1m" } }],
    ["lists by replacing", "providerNamespaces: [a]", "providerNamespaces: [b]", { providerNamespaces: ["b"] }],
    ["a null by removing", "repair: { after: 1m }", "repair: { after: null }", { repair: {} }],
    ["an empty file as nothing", "replicas: 1", "# none\n", { replicas: 1 }],
    ["a bad value that is overridden", "replicas: many", "replicas: 1", { replicas: 1 }],
  ])("merge %s", (_, first, second, merged) => expect(merge(first, second)).toEqual(merged));

  it("are read as Helm reads them", () => {
    const values = merge("privateNodes: { kubelet: { config: { a: 0.80, b: yes, c: '0.80', d: 010, e: [1.0] } } }");
    expect(values).toEqual({ privateNodes: { kubelet: { config: { a: 0.8, b: true, c: "0.80", d: 8, e: [1] } } } });
  });

  it.each([
    [["\nrepair: { after: soon }", "repair: { enabled: true }"], "1.yaml:2 repair.after"],
    [["repair: { after: 1m }", "\n\nrepair: { after: soon }"], "2.yaml:3 repair.after"],
    [["tenant: { name: no }"], "1.yaml:1 tenant.name"],
    [["replicas: 1", "repair:\n\tafter: 1m"], "2.yaml:2"],
    [["- a"], "1.yaml:1 the file"],
    [[`replicas: 1\n---\n${stringify({ ...provider, spec: {} })}`], "1.yaml:7 spec"],
  ])("%j have their problem at %s", (texts, place) => expect(listProblems(...texts)).toEqual([place]));

  it("in the umbrella take its tenant over their own, and their own claimNamespace over its", () => {
    const shared = (name: string) => ({ tenant: { name }, claimNamespace: name });
    const values = {
      autoNodes: { tenant: true },
      global: { nodeyard: shared("global") },
      "karpenter-shim": shared("own"),
    };
    expect(detectChart(values)).toBe("nodeyard");
    expect(getShimValues(values, "nodeyard")).toEqual({ tenant: { name: "global" }, claimNamespace: "own" });
    expect(getShimValues({ ...values, autoNodes: { host: true } }, "nodeyard")).toBeUndefined();
  });

  it.each([
    [{ version: "1.33.2", image: { tag: "v1.32.0" } }, "v1.33.2"],
    [{ version: "", image: { tag: "v1.32.0" } }, "v1.32.0"],
  ])("with %j ask for %s", (k8s, version) =>
    expect(getClusterVersion({ controlPlane: { distro: { k8s } } })).toBe(version),
  );
});

describe("a file", () => {
  it("may have values, NodeProviders and other objects, also in a List", () => {
    const list = { apiVersion: "v1", kind: "List", items: [provider, { apiVersion: "v1", kind: "Secret" }] };
    const { values, providers, notes } = parse(
      ["replicas: 1\n", stringify(list), stringify(provider), "replicas: 2"].join("---\n"),
    );
    expect([values.length, providers]).toEqual([2, [buildCloud()]]);
    expect(notes.map(({ reason }) => reason).sort()).toEqual(["NotPlanned", "SeveralDocuments"]);
  });

  it.each(["", "# nothing\n", "apiVersion: v1\nkind: Pod"])("with only %j is refused, and drains no pool", (text) => {
    expect(() => parse(text)).toThrow("1.yaml: has no chart values and no NodeProvider.");
  });
});
