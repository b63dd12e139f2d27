import type { Node } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { LocalTargets } from "./local-targets.ts";
import { requireTargets } from "./reachability.ts";
import { EXCLUDE_LABEL, filterEligibleNodes } from "./targets.ts";

const node = (name: string, labels = {}, status = "True"): Node => ({
  metadata: { name, labels },
  status: { conditions: [{ type: "Ready", status }] },
});
const [good, bare, silent] = [node("good"), node("bare"), node("silent", {}, "Unknown")];
const [excluded, leaving] = [
  node("excluded", { [EXCLUDE_LABEL]: "" }),
  node("leaving", { [EXCLUDE_LABEL]: "karpenter" }),
];
const hasAddress = (each: Node) => each !== bare;
const ingress = [{ ip: "192.0.2.1" }];

/** `pods` says by node whether its pod is ready, and makes the Service Local. */
function check(nodes: Node[], pods?: Record<string, boolean>) {
  const endpoints = Object.entries(pods ?? {}).map(([nodeName, ready]) => ({
    addresses: [],
    nodeName,
    conditions: { ready },
  }));
  const slices = pods && [{ metadata: { name: "s" }, addressType: "IPv4", endpoints }];
  const chosen = slices ? new LocalTargets().choose(nodes, slices).nodes : filterEligibleNodes(nodes);
  const targets = chosen.filter(hasAddress).map(({ metadata }) => metadata.name);
  const status = requireTargets({ ingress, warnings: [] }, { targets, nodes, hasAddress, slices });
  return [status.ingress, status.warnings.map(({ message }) => message).join()];
}

it.each<[string, Node[], string]>([
  ["there is no node", [], "There is no node"],
  ["all nodes are excluded", [excluded, leaving], `has the label ${EXCLUDE_LABEL}`],
  ["no node has an address", [bare, excluded], "none has a usable IPv4 address"],
])("a Service has no address when %s", (_, nodes, message) => {
  const expected = [[], expect.stringContaining(message)];
  expect([check(nodes), check(nodes, {})]).toEqual([expected, expected]);
});

describe("under externalTrafficPolicy Local, a Service", () => {
  const all = [good, bare, silent, excluded, leaving];

  it.each<[Record<string, boolean>, string]>([
    [{ excluded: true }, `excluded has the label ${EXCLUDE_LABEL}`],
    [{ excluded: false }, `excluded has the label ${EXCLUDE_LABEL}`],
    [{ excluded: true, good: false }, `excluded has the label ${EXCLUDE_LABEL}`],
    [{ silent: true }, "silent is not Ready"],
    [{ bare: true }, "bare has no usable IPv4 address"],
    [{ unknown: true }, "no known node"],
  ])("with the pods %j has no address", (pods, message) => {
    expect(check(all, pods)).toEqual([[], expect.stringContaining(message)]);
  });

  it.each<Record<string, boolean>>([{ good: true, excluded: true }, { leaving: true }])(
    "with the pods %j has one",
    (pods) => {
      expect(check(all, pods)).toEqual([ingress, ""]);
    },
  );

  it.each<Record<string, boolean>>([{}, { good: false }])("with the pods %j keeps it for those to come", (pods) => {
    expect(check(all, pods)).toEqual([ingress, expect.stringContaining("no ready pod")]);
  });
});
