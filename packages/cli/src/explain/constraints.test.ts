import {
  canMatch,
  getNodeSelectors,
  type LabelValues,
  type PodSpec,
  type Taint,
  toNodeSelectors,
} from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { describeResources, describeSelectors, describeUntoleratedTaint } from "./constraints.ts";

describe("a node selector with two affinity terms", () => {
  const nodeSelectorTerms = [
    { matchExpressions: [{ key: "zone", operator: "In", values: ["x", "y"] }] },
    { matchExpressions: [{ key: "gpu", operator: "Exists" }] },
  ];
  const spec: PodSpec = {
    containers: [],
    nodeSelector: { pool: "a" },
    affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } },
  };

  it.each<[Record<string, LabelValues>, boolean]>([
    [{ pool: ["a"], zone: ["x"] }, true],
    [{ pool: ["a"], gpu: ["1"] }, true],
    [{ pool: ["b", "a"], zone: ["z", "y"] }, true],
    [{ pool: "any", zone: "any" }, true],
    [{ pool: ["a"], zone: ["z"] }, false],
    [{ pool: ["b"], zone: ["x"], gpu: ["1"] }, false],
    [{ pool: [], zone: ["x"] }, false],
  ])("can match the labels %j: %j", (labels, expected) => {
    expect(canMatch(getNodeSelectors(spec), (key) => labels[key] ?? [undefined])).toBe(expected);
  });

  it("is described with the selector in each term", () => {
    expect(describeSelectors(getNodeSelectors(spec))).toBe("pool=a,zone in (x,y) or pool=a,gpu");
  });
});

it("a pod without constraints matches any node", () => {
  expect(canMatch(getNodeSelectors({ containers: [] }), () => [undefined])).toBe(true);
});

it("two requirements on one label need one value that meets both", () => {
  const selector = ["x", "y"].map((value) => ({ key: "zone", operator: "In" as const, values: [value] }));
  expect(canMatch([selector], () => ["x", "y"])).toBe(false);
});

it("an empty term matches no node", () => {
  expect(canMatch(toNodeSelectors([{}]), () => "any")).toBe(false);
});

it.each<[Taint[] | undefined, string | undefined]>([
  [undefined, undefined],
  [[{ key: "gpu", effect: "NoSchedule" }], undefined],
  [[{ key: "spot", effect: "PreferNoSchedule" }], undefined],
  [[{ key: "spot", effect: "NoExecute" }], "spot:NoExecute"],
  [
    [
      { key: "gpu", effect: "NoSchedule" },
      { key: "team", value: "a", effect: "NoSchedule" },
    ],
    "team=a:NoSchedule",
  ],
])("of the taints %j, a pod that tolerates gpu is stopped by %j", (taints, expected) => {
  const spec = { containers: [], tolerations: [{ key: "gpu", operator: "Exists" }] };
  expect(describeUntoleratedTaint(spec, taints)).toBe(expected);
});

it.each<[Record<string, string>, string]>([
  [{ pods: "1" }, "nothing"],
  [{ cpu: "2", pods: "1", memory: "1Gi" }, "cpu=2, memory=1Gi"],
])("describes the requests %j as %j", (requests, text) => {
  expect(describeResources(requests)).toBe(text);
});
