import { parseToleration, type Toleration } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { buildPolicy, type Policy } from "../policy/policy.ts";
import { checkTolerations } from "./tolerations.ts";

const GPU = "nvidia.com/gpu";
const strict = buildPolicy("p", "the policy", { allowedTolerations: [] });
const times = <T>(length: number, make: (index: number) => T) => Array.from({ length }, (_, index) => make(index));
const podWith = (spec: object) => ({ metadata: { name: "web" }, spec: { containers: [], ...spec } });

describe("allowedTolerations", () => {
  const policy = buildPolicy("p", "the policy", {
    tolerations: [parseToleration("team=a:NoSchedule")],
    allowedTolerations: [parseToleration("gpu:NoSchedule")],
  });
  const check = (texts: string[], { policies = [policy], granted = [] as Toleration[], metadata = {} } = {}) =>
    checkTolerations(
      { ...podWith({ tolerations: texts.map(parseToleration) }), metadata: { name: "web", ...metadata } },
      policies,
      granted,
    ).map(({ message }) => message);

  it.each([
    "*",
    "other=x:NoSchedule",
    "gpu:NoExecute",
    "gpu=a100",
    "team:NoSchedule",
    "node.kubernetes.io/unschedulable:NoSchedule",
  ])("denies %s", (text) => {
    expect(check([text])).toEqual([
      `the pod tolerates ${text}, which is not among the allowedTolerations (gpu:NoSchedule). Remove that from the pod, or have it allowed.`,
    ]);
  });

  it.each([
    "gpu:NoSchedule",
    "gpu=a100:NoSchedule",
    "team=a:NoSchedule",
    "node.kubernetes.io/not-ready:NoExecute",
    "node.kubernetes.io/unreachable:NoExecute",
    "node.kubernetes.io/memory-pressure:NoSchedule",
  ])("allows %s", (text) => {
    expect(check([text])).toEqual([]);
  });

  it("allows a DaemonSet's pod the tolerations that its controller adds", () => {
    const metadata = { ownerReferences: [{ kind: "DaemonSet" }] };
    expect(check(["node.kubernetes.io/unschedulable:NoSchedule"], { metadata })).toEqual([]);
  });

  it("allows what is granted, and nothing wider", () => {
    const granted = [parseToleration("old=x:NoSchedule")];
    expect([check(["old=x:NoSchedule"], { granted }).length, check(["old:NoSchedule"], { granted }).length]).toEqual([
      0, 1,
    ]);
  });

  it.each<[Policy["mode"], number]>([
    ["Enforce", 0],
    ["Warn", 1],
  ])("with a toleration from another policy in %s mode has %i violations", (mode, count) => {
    const other = buildPolicy("o", "o", { mode, tolerations: [parseToleration("extra")] });
    expect(check(["extra"], { policies: [policy, other] })).toHaveLength(count);
  });

  it("allows everything when it is not set", () => {
    expect(check(["*"], { policies: [buildPolicy("p", "p", {})] })).toEqual([]);
  });

  it("lists at most five tolerations", () => {
    expect(check(["a=1", "b=1", "c=1", "d=1", "e=1"])[0]).toContain("tolerates a=1, b=1, c=1, d=1, e=1, which");
    expect(check(["a=1", "b=1", "c=1", "d=1", "e=1", "f=1"])[0]).toContain(
      "tolerates a=1, b=1, c=1, d=1, e=1 and more, which",
    );
  });
});

describe("the toleration of a device", () => {
  const check = (spec: object) =>
    checkTolerations(podWith({ tolerations: [parseToleration(`${GPU}:NoSchedule`)], ...spec }), [strict], []);
  const buildSpecs = (amount: unknown) =>
    ["containers", "initContainers"].flatMap((list) =>
      ["limits", "requests"].map((kind) => ({ [list]: [{ resources: { [kind]: { [GPU]: amount } } }] })),
    );

  it.each(["0", 0, "0m", "0e3", "0E9", "0Ki", "0.000", ".0", "+0", "-0", "00", "-1", "", null])(
    "is refused for a request of %j",
    (amount) => {
      for (const spec of buildSpecs(amount)) expect(check(spec)[0]?.message).toContain(`request for ${GPU} is zero`);
    },
  );

  it.each(["1", 2, "1000m", "1e3", "0.5e1", "01"])("passes for a request of %j", (amount) => {
    for (const spec of buildSpecs(amount)) expect(check(spec)).toEqual([]);
  });

  it("follows the request, and any one container's", () => {
    const resources = { limits: { [GPU]: "1" }, requests: { [GPU]: "0" } };
    expect(check({ containers: [{ resources }] })).toHaveLength(1);
    const containers = ["0", "1", "0"].map((amount) => ({ resources: { limits: { [GPU]: amount } } }));
    expect(check({ containers })).toEqual([]);
  });

  it("is refused for the pod's own resources and overhead, which give no container a device", () => {
    expect(check({ resources: { limits: { [GPU]: "1" } }, overhead: { [GPU]: "1" } })).toHaveLength(1);
  });
});

describe("the work for a large pod", () => {
  /** How often the members of the objects that `make` wraps are read, for each of them. */
  function countReads(count: number, make: (wrap: <T extends object>(object: T) => T) => unknown) {
    let reads = 0;
    make((object) => new Proxy(object, { get: (target, key) => (reads++, Reflect.get(target, key)) }));
    return reads / count;
  }

  it.each([
    ["keys", (index: number) => ({ key: `k${index}`, operator: "Exists" })],
    ["values", (index: number) => ({ key: "k", value: `v${index}` })],
    ["times", (index: number) => ({ key: "k", effect: "NoExecute", tolerationSeconds: index })],
  ])("is linear in the old and new tolerations, of many %s", (_, make) => {
    const reads = countReads(1000, (wrap) => {
      const tolerations = times(1000, (index) => wrap(make(index)));
      expect(checkTolerations(podWith({ tolerations }), [strict], tolerations)).toEqual([]);
    });
    expect(reads).toBeLessThan(100);
  });

  it("is linear in the tolerations and the devices", () => {
    const reads = countReads(1000, (wrap) => {
      const tolerations = times(1000, (index) => wrap(parseToleration(`a.io/d${index}:NoSchedule`)));
      const containers = times(1000, (index) => ({ resources: { limits: { [`a.io/d${index}`]: "1" } } }));
      expect(checkTolerations(podWith({ tolerations, containers }), [strict], [])).toEqual([]);
    });
    expect(reads).toBeLessThan(100);
  });

  it("gives a short message", () => {
    const tolerations = times(1000, (index) => ({ key: `${index}`.padEnd(1000, "k") }));
    expect(checkTolerations(podWith({ tolerations }), [strict], [])[0]?.message.length).toBeLessThan(2500);
  });
});
