// The order of a push. e2e/manifests runs its scripts in a real shell.
import { UsageError } from "@nodeyard/config";
import { expect, it } from "vitest";
import { planChanges } from "./changes.ts";
import { writeChanges } from "./push.ts";
import { buildConfigMap, buildHelmObject, toFiles, toSnapshots } from "./test-fixtures.ts";

/** The servers a and b lack the file, and c has it. `failing` is a server and a command, such as "b mv". */
async function push(text: string, failing?: string) {
  const calls: string[] = [];
  const scripts: string[] = [];
  const servers = ["a", "b", "c"].map((name) => ({
    name,
    run(script: string) {
      const call = `${name} ${/^(mv|rm) /.exec(script)?.[1] ?? "stage"}`;
      calls.push(call);
      scripts.push(script);
      return call === failing ? Promise.reject(new Error(`${name}: lost.`)) : Promise.resolve("");
    },
  }));
  const changes = planChanges(toSnapshots({}, {}, { "x.yaml": text }), toFiles({ "x.yaml": text }));
  const error = await writeChanges(servers, changes).catch((cause: Error) => cause);
  return { calls, scripts, error };
}

it("stages the file on every server, under a hidden name, before it renames any", async () => {
  const { calls, scripts, error } = await push(buildConfigMap("x"));
  expect([calls, error]).toEqual([["a stage", "b stage", "a mv", "b mv"], undefined]);
  expect(scripts[2]).toMatch(/^mv -f \.\/\.\/\.x\.yaml\.nodeyard-\S+ \.\/x\.yaml$/);
});

it("renames nothing if one server cannot stage the file", async () => {
  const { calls, error } = await push(buildConfigMap("x"), "b stage");
  expect(calls).toEqual(["a stage", "b stage", "a rm", "b rm"]);
  expect(error).toEqual(new UsageError("b: lost.\nNo file was changed on any server."));
});

it("says that the servers differ if one is lost after staging", async () => {
  const { calls, error } = await push(buildConfigMap("x"), "a mv");
  expect(calls).toEqual(["a stage", "b stage", "a mv", "b mv", "a rm", "b rm"]);
  expect(error).not.toBeInstanceOf(UsageError);
  expect(error?.message).toMatch(/^a: lost.\n.*Push again/);
});

it.each([
  ["a ConfigMap", false, buildConfigMap("x")],
  ["a HelmChart", true, buildHelmObject("HelmChart", "x")],
  ["a HelmChartConfig", true, buildHelmObject("HelmChartConfig", "x")],
])("a replaced file with %s becomes private: %j", async (_, isPrivate, text) => {
  expect((await push(text)).scripts[0]?.includes("chmod go=")).toBe(isPrivate);
});
