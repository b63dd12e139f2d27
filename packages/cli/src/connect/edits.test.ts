import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { buildKubeconfig, findCurrentTenant, type Kubeconfig } from "../kubeconfig.ts";
import { applyEdits, buildEdits, chooseName, findTargetPath, planConnect, planDisconnect } from "./edits.ts";

const origin = { hostContext: "host", hostServer: "https://host", namespace: "team", name: "demo" };
const tenant = { name: "demo", origin, server: "https://lb", ca: Buffer.from("ca"), token: "secret" };
const HOST = buildKubeconfig("host", { server: "https://host" }, {});
const buildOwn = (name: string, change = {}): Kubeconfig =>
  parse(applyEdits("", buildEdits({ ...tenant, name, origin: { ...origin, ...change } })));
const toFiles = (...configs: Kubeconfig[]) => configs.map((config, at) => ({ path: `/${at}`, config }));

it.each<[string, Kubeconfig[], string]>([
  ["nothing of that name", [HOST], "demo"],
  ["its own entries", [buildOwn("demo")], "demo"],
  ["its own, from another context of the host", [buildOwn("demo", { hostContext: "admin" })], "demo"],
  ["its own under a longer name", [buildOwn("demo.team")], "demo.team"],
  ["an unrelated context", [{ contexts: [{ name: "demo" }] }], "demo.team"],
  ["an unrelated cluster in a later file", [HOST, { clusters: [{ name: "demo" }] }], "demo.team"],
  ["an unrelated user beside its own context", [{ ...buildOwn("demo"), users: [{ name: "demo" }] }], "demo.team"],
  ["a tenant of another namespace", [buildOwn("demo", { namespace: "other" })], "demo.team"],
  [
    "tenants of other hosts",
    ["demo", "demo.team"].map((name) => buildOwn(name, { hostServer: name })),
    "demo.team@host",
  ],
  [
    "every name taken",
    [{ users: ["demo", "demo.team", "demo.team@host"].map((name) => ({ name })) }],
    "demo.team@host-2",
  ],
])("chooses a name in a kubeconfig with %s", (_, configs, name) => {
  expect(chooseName(toFiles(...configs), tenant)).toBe(name);
});

it("goes back to the context that was current, or to the host's if that was its own", () => {
  expect(planConnect(toFiles({ "current-context": "other" }, HOST), tenant).previous).toBe("other");
  expect(planConnect(toFiles(buildOwn("demo"), HOST), tenant).previous).toBe("host");
});

it("renews entries in the file that has them, and switches in the first", () => {
  const files = toFiles(HOST, buildOwn("demo"));
  expect(planConnect(files, tenant).edits.map((edit) => findTargetPath(files, edit))).toEqual(["/1", "/1", "/1", "/0"]);
});

it.each([
  ["is still its own", [buildOwn("demo")], "https://lb", [{ currentContext: "host" }]],
  ["was switched by the user", [HOST, buildOwn("demo")], "https://lb", []],
  ["was taken over by another forward", [buildOwn("demo")], "https://127.0.0.1:1", []],
])("on exit, with a current context that %s", (_, configs, server, edits) => {
  expect(planDisconnect(toFiles(...configs), { name: "demo", server, previous: "host" })).toEqual({ edits });
});

describe("the text", () => {
  it("keeps its comments and other entries", () => {
    const kept = "# mine\nclusters:\n- name: a # old\n  cluster: { server: x }\n";
    const text = applyEdits(`${kept}contexts: []\nusers: null\n`, buildEdits(tenant));
    expect(text).toContain(kept);
    expect(parse(text)).toMatchObject({ users: [{ user: { token: "secret" } }], "current-context": "demo" });
    expect(applyEdits(text, buildEdits(tenant))).toBe(text);
  });

  it("stays JSON", () => {
    expect(JSON.parse(applyEdits(JSON.stringify(HOST), buildEdits(tenant))).contexts).toHaveLength(2);
  });

  it.each(["no", "y", "1_000", "true", "2026-01-01"])("has the name %s as text for kubectl", (name) => {
    const config = parse(applyEdits("current-context: a\n", buildEdits({ ...tenant, name })), { version: "1.1" });
    expect([config["current-context"], config.users[0].name]).toEqual([name, name]);
  });
});

describe("the host of the current context", () => {
  it("is found by the extension", () => {
    expect(findCurrentTenant(toFiles(buildOwn("demo"), HOST), {})).toEqual({ ...origin, podNamespace: "default" });
  });

  it.each([{ context: "demo" }, { cluster: "host" }, { server: "https://other" }])(
    "is not looked for with %j",
    (flags) => {
      expect(findCurrentTenant(toFiles(buildOwn("demo"), HOST), flags)).toBeUndefined();
    },
  );

  it.each([
    ["is gone", {}],
    ["now leads elsewhere", buildKubeconfig("host", { server: "https://other" }, {})],
  ])("is an error if its context %s", (_, host) => {
    expect(() => findCurrentTenant(toFiles(buildOwn("demo"), host), {})).toThrow('no context "host" for its host');
  });
});
