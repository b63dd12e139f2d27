import { configSchema } from "@nodeyard/config/placement-webhook";
import { parseToleration, POLICY_ANNOTATION } from "@nodeyard/types";
import fastJsonPatch, { type Operation } from "fast-json-patch";
import { describe, expect, it } from "vitest";
import { PolicyIndex } from "../policy/policy-index.ts";
import { buildValuesPolicy } from "../policy/sources.ts";
import { RULES_ANNOTATION } from "./annotations.ts";
import { AdmissionHandler } from "./handler.ts";
import type { AdmissionRequest } from "./review.ts";

const WORKLOAD = { "vcluster.loft.sh/managed-by": "vc" };
const STORED: Record<string, object> = {
  "Node/inside": { metadata: { labels: { pool: "a" } } },
  "Node/outside": { metadata: { labels: { pool: "b" } } },
  "Pod/workload": { metadata: { labels: WORKLOAD }, spec: {} },
  "Pod/control-plane": { metadata: {}, spec: {} },
  "Namespace/team": { metadata: { name: "team", labels: { tier: "gold" } } },
  "RuntimeClass/sandbox": { scheduling: { tolerations: [parseToleration("sandbox:NoSchedule")] } },
};

/** A handler with one policy for the namespace `team`. `reads` lists its live reads. */
function setUp(values: object = {}) {
  const policyIndex = new PolicyIndex({
    ownNamespace: "nodeyard",
    values: buildValuesPolicy(configSchema.parse({ namespaces: ["team"], nodeSelector: "pool=a", ...values })),
    readsAnnotation: false,
    objects: { onChange: () => () => {} },
    namespaces: { list: () => [] },
  });
  const reads: string[] = [];
  const get = async ({ kind }: { kind: string }, { name }: { name: string }) => {
    reads.push(`${kind}/${name}`);
    return STORED[`${kind}/${name}`] as never;
  };
  const namespaces = { get: (name: string) => (name === "team" ? { metadata: { name } } : undefined) };
  const handler = new AdmissionHandler({ host: { get }, ownNamespace: "nodeyard", policyIndex, namespaces });
  const send = (hook: "mutate" | "validate", kind: string, object: object, overrides: Partial<AdmissionRequest> = {}) =>
    handler[hook]({
      uid: "1",
      kind: { kind },
      operation: overrides.oldObject ? "UPDATE" : "CREATE",
      namespace: "team",
      name: "",
      object: structuredClone(object),
      ...overrides,
    });
  return { send, reads };
}

const pod = (spec: object = {}, metadata: object = {}) => ({ metadata, spec });
/** With another library than the handler's. */
const apply = <T>(object: T, patch: object[] = []) =>
  fastJsonPatch.applyPatch(structuredClone(object), structuredClone(patch) as Operation[], true).newDocument;

describe("/mutate for a pod", () => {
  const team = parseToleration("team=a:NoSchedule");
  const values = { nodeSelector: "pool=a,!spot", tolerations: ["team=a:NoSchedule"] };

  it.each([
    ["nothing", {}, [team]],
    ["null members", { nodeSelector: null, affinity: null, tolerations: null }, [team]],
    ["a toleration", { tolerations: [{ key: "own" }], affinity: { nodeAffinity: {} } }, [{ key: "own" }, team]],
  ])("with %s confines it, and annotates it with what it then has", async (_, spec, tolerations) => {
    const { send, reads } = setUp(values);
    const patched = apply(pod(spec), (await send("mutate", "Pod", pod(spec))).patch);
    const nodeSelectorTerms = [{ matchExpressions: [{ key: "spot", operator: "DoesNotExist" }] }];
    expect(patched).toEqual({
      metadata: {
        annotations: {
          [POLICY_ANNOTATION]: "values",
          [RULES_ANNOTATION]: `pool=a; spot DoesNotExist (); ${tolerations.length} tolerations`,
        },
      },
      spec: {
        nodeSelector: { pool: "a" },
        affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } },
        tolerations,
      },
    });
    expect([await send("mutate", "Pod", patched), await send("validate", "Pod", patched)]).toEqual([
      { warnings: [], patch: [] },
      { warnings: [] },
    ]);
    expect(reads).toEqual([]);
  });

  it("denies it if the patch would not confine it, as under a stored policy that contradicts itself", async () => {
    expect(await setUp({ nodeSelector: "pool=a,pool=b" }).send("mutate", "Pod", pod())).toEqual({
      denial:
        "the policy in placement-webhook's values: the pod cannot be made to select pool=a, because the terms of pool=a,pool=b contradict each other. Fix the policy's nodeSelector.",
      warnings: [],
    });
  });

  it("removes the annotations that an ungoverned pod supplies", async () => {
    const own = pod({}, { annotations: { [POLICY_ANNOTATION]: "x", [RULES_ANNOTATION]: "y", other: "z" } });
    const { patch } = await setUp({ podSelector: "app=ml" }).send("mutate", "Pod", own);
    expect(apply(own, patch)).toEqual(pod({}, { annotations: { other: "z" } }));
  });

  it("only warns in Warn mode", async () => {
    const violating = pod({ nodeName: "outside", nodeSelector: { pool: "b" }, tolerations: [{ operator: "Exists" }] });
    expect(await setUp({ mode: "Warn", allowedTolerations: [] }).send("mutate", "Pod", violating)).toEqual({
      patch: [],
      warnings: Array(3).fill(expect.stringContaining("would deny this")),
    });
  });

  it("reads the namespace live if the cached one matches no policy", async () => {
    const { send, reads } = setUp({ namespaces: [], namespaceSelector: "tier=gold" });
    expect(apply(pod(), (await send("mutate", "Pod", pod())).patch).spec).toEqual({ nodeSelector: { pool: "a" } });
    expect(reads).toEqual(["Namespace/team"]);
  });

  it.each<Partial<AdmissionRequest>>([
    { operation: "UPDATE" },
    { operation: "DELETE" },
    { subResource: "status" },
    { namespace: "free" },
    { namespace: "kube-system" },
  ])("changes nothing with %j", async (overrides) => {
    const { patch = [], denial } = await setUp().send("mutate", "Pod", pod({ nodeName: "outside" }), overrides);
    expect([patch, denial]).toEqual([[], undefined]);
  });
});

describe.each(["mutate", "validate"] as const)("/%s", (hook) => {
  const confined = (spec: object) => pod({ nodeSelector: { pool: "a" }, ...spec });

  it("allows a spec.nodeName in the pool", async () => {
    expect((await setUp().send(hook, "Pod", confined({ nodeName: "inside" }))).denial).toBeUndefined();
  });

  it.each([
    ["outside", 1],
    ["unknown", 1],
    ["..", 0],
    ["a/b", 0],
  ])("denies the spec.nodeName %s, after %i reads", async (nodeName, count) => {
    const { send, reads } = setUp();
    expect((await send(hook, "Pod", confined({ nodeName }))).denial).toContain(
      `spec.nodeName names "${nodeName}", which is outside the pool pool=a or does not exist. Name a node in the pool`,
    );
    expect(reads).toHaveLength(count);
  });

  it.each([
    ["sandbox", false],
    ["unknown", true],
    [undefined, true],
  ])("with the RuntimeClass %s, denies sandbox's toleration: %s", async (runtimeClassName, isDenied) => {
    const object = confined({ runtimeClassName, tolerations: [parseToleration("sandbox:NoSchedule")] });
    expect(!!(await setUp({ allowedTolerations: [] }).send(hook, "Pod", object)).denial).toBe(isDenied);
  });
});

describe("/mutate for a DaemonSet", () => {
  const daemonSet = (spec: object = {}) => ({ spec: { template: pod(spec) } });

  it("confines a new or changed template, and leaves an unchanged one", async () => {
    const mutate = async (oldObject?: object) =>
      (await setUp().send("mutate", "DaemonSet", daemonSet(), { oldObject })).patch;
    const patch = [{ op: "add", path: "/spec/template/spec/nodeSelector", value: { pool: "a" } }];
    expect([await mutate(), await mutate(daemonSet({ hostname: "old" })), await mutate(daemonSet())]).toEqual([
      patch,
      patch,
      undefined,
    ]);
  });

  it("denies one that selects other nodes", async () => {
    expect((await setUp().send("mutate", "DaemonSet", daemonSet({ nodeSelector: { pool: "b" } }))).denial).toContain(
      "Remove pool=b",
    );
  });
});

describe("/validate", () => {
  it("denies a new pod that has lost its selector", async () => {
    expect((await setUp().send("validate", "Pod", pod())).denial).toContain("does not select pool=a");
  });

  it.each([
    ["keeps an old toleration", ["old"], { app: "ml" }, false],
    ["adds an allowed one", ["old", "gpu"], { app: "ml" }, false],
    ["adds another", ["old", "new"], { app: "ml" }, true],
    ["adds another and drops the selected label", ["old", "new"], {}, true],
  ])("decides on an update that %s", async (_, texts, labels, isDenied) => {
    const { send } = setUp({ podSelector: "app=ml", allowedTolerations: ["gpu"] });
    const oldObject = pod({ tolerations: [parseToleration("old")] }, { labels: { app: "ml" } });
    const { denial } = await send("validate", "Pod", pod({ tolerations: texts.map(parseToleration) }, { labels }), {
      oldObject,
    });
    expect(!!denial).toBe(isDenied);
  });

  it.each([
    ["workload", "inside", false],
    ["workload", "outside", true],
    ["control-plane", "outside", false],
    ["not-created-yet", "outside", true],
  ])("denies the binding of the pod %s to %s: %s", async (name, node, isDenied) => {
    const { denial } = await setUp({ vclusterName: "vc" }).send("validate", "Binding", {
      metadata: { name },
      target: { name: node },
    });
    expect(denial).toEqual(isDenied ? expect.stringContaining(`the binding names "${node}"`) : undefined);
  });

  const policy = (spec: object) => ({ metadata: { name: "p" }, spec });

  it.each([
    [{ namespaces: ["a"], nodeSelector: "pool=a" }, undefined],
    [
      { namespaces: ["nodeyard"], nodeSelector: "pool=a" },
      "spec.namespaces[0]: nodeyard is the webhook's own namespace",
    ],
    [{ namespaces: ["a"], nodeSelector: "pool: a" }, 'spec.nodeSelector: "pool: a" is not a selector term'],
    [{ nodeSelector: "pool=a" }, "spec.namespaces: is missing"],
    [{ namespaces: ["a"], nodeSelector: { os: 22.1 } }, "spec.nodeSelector.os: is a number"],
  ])("checks the policy %j, unless its spec is unchanged", async (spec, message) => {
    const { send } = setUp();
    expect((await send("validate", "PlacementPolicy", policy(spec))).denial).toEqual(
      message && expect.stringContaining(message),
    );
    expect(await send("validate", "PlacementPolicy", policy(spec), { oldObject: policy(spec) })).toEqual({});
  });
});
