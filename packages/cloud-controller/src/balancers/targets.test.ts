import type { Node } from "@nodeyard/types";
import { expect, it } from "vitest";
import { EXCLUDE_LABEL, filterEligibleNodes, findNodeAddress } from "./targets.ts";

const node = (metadata: object = {}, status = "True", spec: Node["spec"] = {}): Node => ({
  metadata: { name: "a", ...metadata },
  spec,
  status: { conditions: [{ type: "Ready", status }] },
});
const labeled = (value: string) => node({ labels: { [EXCLUDE_LABEL]: value } });

it.each<[string, Node, boolean]>([
  ["is Ready", node(), true],
  ["is not Ready", node({}, "Unknown"), false],
  ["has the exclude label, empty", labeled(""), false],
  ["has the exclude label from Karpenter", labeled("karpenter"), false],
  ["has the exclude label set to false", labeled("False"), true],
  ["is being deleted", node({ deletionTimestamp: "2026-01-01T00:00:00Z" }), false],
  [
    "has the autoscaler's taint",
    node({}, "True", { taints: [{ key: "ToBeDeletedByClusterAutoscaler", effect: "NoSchedule" }] }),
    false,
  ],
])("beside a Ready node, decides on one that %s", (_, candidate, isEligible) => {
  expect(filterEligibleNodes([node(), candidate]).includes(candidate)).toBe(isEligible);
});

it("uses nodes that are not Ready if no eligible one is", () => {
  const unknown = node({}, "Unknown");
  expect(filterEligibleNodes([unknown, labeled("")])).toEqual([unknown]);
});

it.each([
  [["InternalIP", "ExternalIP"], "10.0.0.1"],
  [["ExternalIP", "InternalIP"], "192.0.2.1"],
  [["Hostname"], undefined],
])("the first IPv4 address of the types %j is %s", (types, expected) => {
  const addresses = [
    { type: "ExternalIP", address: "192.0.2.1" },
    { type: "InternalIP", address: "fd00::1" },
    { type: "InternalIP", address: "10.0.0.1" },
    { type: "Hostname", address: "a" },
  ];
  expect(findNodeAddress({ metadata: { name: "a" }, status: { addresses } }, ...types)).toBe(expected);
});
