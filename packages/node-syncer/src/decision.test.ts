import { describe, expect, it } from "vitest";
import { decideAction, type NodeFacts } from "./decision.ts";

const MODES = ["fake", "used", "all", "selector", "selector-and-used"] as const;
const CHOICES = {
  hostNode: ["present", "absent"],
  matchesSelector: [true, false],
  hasHostPods: [true, false],
  hasTenantPods: [true, false],
  owner: ["none", "nodeyard", "vcluster", "other"],
  wasOnHost: [true, false],
};
const everyCase = Object.entries(CHOICES).reduce<object[]>(
  (cases, [key, values]) => cases.flatMap((each) => values.map((value) => ({ ...each, [key]: value }))),
  [{}],
) as NodeFacts[];

describe.each(MODES)("in mode %s", (mode) => {
  const actionsWhere = (holds: (facts: NodeFacts) => boolean) =>
    new Set(everyCase.filter(holds).map((facts) => decideAction(mode, facts)));

  it("a Node that any pod names is not withdrawn", () => {
    expect(actionsWhere((facts) => facts.hasHostPods || facts.hasTenantPods)).not.toContain("withdraw");
  });

  it("someone else's Node is left alone", () => {
    expect(actionsWhere(({ owner }) => owner === "other")).toEqual(new Set(["ignore"]));
  });

  it("a node that the host has lost is never left Ready under its pods", () => {
    const isLost = ({ hostNode, wasOnHost, owner, hasHostPods, hasTenantPods }: NodeFacts) =>
      hostNode === "absent" && wasOnHost && owner === "nodeyard" && (hasHostPods || hasTenantPods);
    expect(actionsWhere(isLost)).toEqual(new Set(["lost"]));
  });
});

it.each(MODES.filter((mode) => mode !== "all"))(
  "in mode %s, nothing that a tenant writes tells a hidden node from one that does not exist",
  (mode) => {
    const hidden = everyCase.filter((facts) => !facts.hasHostPods && !facts.matchesSelector);
    const actionsIf = (hostNode: NodeFacts["hostNode"]) =>
      hidden.map((facts) => decideAction(mode, { ...facts, hostNode }));
    expect(actionsIf("present")).toEqual(actionsIf("absent"));
    expect(actionsIf("present").filter((action) => ["real", "fake", "outside"].includes(action))).toEqual([]);
  },
);
