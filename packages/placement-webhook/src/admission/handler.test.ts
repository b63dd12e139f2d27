import { Readable } from "node:stream";
import { coversToleration, parseSelector, parseToleration } from "@nodeyard/types";
import fc from "fast-check";
import jsonPatch from "fast-json-patch";
import { describe, expect, it } from "vitest";
import { buildPolicy } from "../policy/policy.ts";
import { computeMutation } from "./mutation.ts";
import { buildSpecPatch } from "./patch.ts";
import { JsonPruner } from "./pruner.ts";
import { OversizedReviewError, ReviewReader } from "./reader.ts";
import { EMPTY_ITEM } from "./shape.ts";
import { TolerationSet } from "./toleration-set.ts";
import { checkTolerations } from "./tolerations.ts";

const GPU = "nvidia.com/gpu";
const strict = buildPolicy("p", "the policy", { allowedTolerations: [] });
const times = <T>(length: number, make: (index: number) => T) => Array.from({ length }, (_, index) => make(index));
const podWith = (spec: object) => ({ metadata: { name: "web" }, spec: { containers: [], ...spec } });
const requiring = (nodeSelectorTerms: object[]) => ({
  affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } },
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

  it("gives short messages", () => {
    const tolerations = times(1000, (index) => ({ key: `${index}`.padEnd(1000, "k") }));
    const { spec } = podWith({ nodeSelector: { pool: "b".repeat(100_000) } });
    const violations = [
      ...checkTolerations(podWith({ tolerations }), [strict], []),
      ...computeMutation(spec, [{ ...strict, pool: parseSelector("pool=a") }]).violations,
    ];
    expect(violations.map(({ message }) => message.length < 2500)).toEqual([true, true]);
  });

  const wide = { ...strict, pool: parseSelector(times(20, (index) => `!key-${index}`).join()) };

  it("denies terms that could not be stored with the pool in each", () => {
    const { violations } = computeMutation(podWith(requiring(times(10_000, () => ({})))).spec, [wide]);
    expect(violations).toMatchObject([{ message: expect.stringContaining("the pod has 10000 nodeSelectorTerms") }]);
  });

  it("gives a patch that is little more than what it adds", () => {
    const { spec } = podWith(requiring(times(1000, () => ({ matchExpressions: [{ key: "a", operator: "Exists" }] }))));
    const patch = buildSpecPatch("", spec, computeMutation(spec, [wide]).mutation);
    const confined = jsonPatch.applyPatch(structuredClone(spec), patch).newDocument;
    expect(confined).toMatchObject(
      requiring(times(1000, () => ({ matchExpressions: [{ key: "a", operator: "Exists" }, ...wide.pool] }))),
    );
    expect(JSON.stringify(patch).length).toBeLessThan(JSON.stringify(confined).length + 100);
  });
});

it("a set of tolerations covers what one of them does", () => {
  const toleration = fc.record(
    {
      key: fc.constantFrom("", "a", "b"),
      operator: fc.constantFrom("", "Equal", "Exists", "Other"),
      value: fc.constantFrom("", "x", "*"),
      effect: fc.constantFrom("", "NoSchedule", "NoExecute"),
      tolerationSeconds: fc.nat(2),
    },
    { requiredKeys: [] },
  );
  const property = fc.property(fc.array(toleration), toleration, (all, one) => {
    expect(new TolerationSet(all).covers(one)).toBe(all.some((wide) => coversToleration(wide, one)));
  });
  fc.assert(property, { numRuns: 5000 });
});

it("the pruner keeps what the shape names, whatever the text holds and however it is cut", () => {
  const key = fc.constantFrom("a", "b", "c", "d", '":,{', "constructor");
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      fc.constantFrom(null, 1.5, "", "\\", '\\"', '"}],:', "é\n\u0001"),
      fc.array(tie("value"), { maxLength: 3 }),
      fc.dictionary(key, tie("value"), { maxKeys: 4 }),
    ),
  }));
  const shape = { a: "any", b: [{ a: "string", c: [{}] }], c: { b: { a: "map" } } };
  const prune = (from: unknown, by: unknown): unknown => {
    if (typeof by === "string" || typeof from !== "object" || !from || Array.isArray(from) !== Array.isArray(by))
      return from;
    if (Array.isArray(from))
      return from
        .map((item) => prune(item, (by as unknown[])[0]))
        .map((item) => (JSON.stringify(item) === "{}" ? EMPTY_ITEM : item));
    const named = Object.entries(from).filter(([name]) => Object.hasOwn(by as object, name));
    return Object.fromEntries(named.map(([name, member]) => [name, prune(member, (by as never)[name])]));
  };
  const property = fc.property(fc.dictionary(key, value), fc.nat(2), fc.nat(9), (object, indent, step) => {
    const [bytes, pruner] = [Buffer.from(JSON.stringify(object, null, indent)), new JsonPruner(shape as never)];
    for (let at = 0; at < bytes.length; at += step + 1) pruner.write(bytes.subarray(at, at + step + 1));
    expect(JSON.stringify(JSON.parse(pruner.text()))).toBe(JSON.stringify(prune(object, shape)));
  });
  fc.assert(property, { numRuns: 3000 });
});

describe("reading a review", () => {
  const buildBody = (object: object, oldObject = object) => {
    const request = { uid: "1", kind: { kind: "Pod" }, operation: "UPDATE", object, oldObject };
    return Readable.from([Buffer.from(JSON.stringify({ request }))]);
  };

  it("keeps nothing of the 36 MB that two pods of 3 MB can be as JSON, but what it needs", async () => {
    const pod = podWith({ nodeName: "n1", containers: [{ name: "app", args: ["\u0001".repeat(3_000_000)] }] });
    expect(await new ReviewReader().read(buildBody(pod), async ({ object, oldObject }) => [object, oldObject])).toEqual(
      [
        { metadata: {}, spec: { containers: [{}], nodeName: "n1" } },
        { metadata: {}, spec: {} },
      ],
    );
  });

  it("refuses more objects than 3 MiB of protobuf can hold", async () => {
    const pod = podWith({ tolerations: Array(1_600_000).fill({}) });
    await expect(new ReviewReader().read(buildBody(pod), async () => {})).rejects.toThrow(OversizedReviewError);
  });

  it("holds one large pod at a time, and lets small ones pass", async () => {
    const [reader, seen] = [new ReviewReader(), [] as string[]];
    const large = podWith({ tolerations: Array(100_000).fill({}) });
    let release = () => {};
    const first = reader.read(
      buildBody(large),
      () => (seen.push("first"), new Promise<void>((end) => (release = end))),
    );
    const second = reader.read(buildBody(large), async () => seen.push("second"));
    await expect.poll(() => seen).toEqual(["first"]);
    await reader.read(buildBody(podWith({})), async () => seen.push("small"));
    release();
    await Promise.all([first, second]);
    expect(seen).toEqual(["first", "small", "second"]);
  });
});
