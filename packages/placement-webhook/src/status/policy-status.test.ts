import { parseSelector } from "@nodeyard/types";
import { expect, it } from "vitest";
import { buildPolicy, type Policy } from "../policy/policy.ts";
import type { RegistrationState } from "../registration/controller.ts";
import { buildPolicyStatus } from "./policy-status.ts";

interface Case {
  state?: RegistrationState;
  nodes?: number;
  outside?: number;
  mode?: Policy["mode"];
  problem?: string;
}

function build({ state = "registered", nodes = 2, outside = 0, mode, problem }: Case) {
  const policy = buildPolicy("p", "p", { nodeSelector: parseSelector("pool=a"), mode });
  return buildPolicyStatus({ policy, problem }, { matchingNodes: nodes, podsOutsidePool: outside }, state);
}

it.each<[Case, string, string, string]>([
  [{}, "Available", "Enforced", "Nodes in the pool: 2."],
  [{ outside: 1 }, "Available", "Enforced", "Pods running outside it: 1."],
  [{ mode: "Warn" }, "Available", "WarnOnly", "Nodes in the pool: 2."],
  [{ nodes: 0 }, "Available", "NoMatchingNodes", "No node matches pool=a"],
  [{ state: "no-configuration" }, "Available", "Enforced", "webhook configurations are absent"],
  [{ state: "pending", nodes: 0 }, "Pending", "Registering", "being registered"],
  [{ state: "rewritten" }, "Failed", "SelectorRewritten", "keeps rewriting"],
  [{ state: "rewritten", problem: "Why." }, "Failed", "Invalid", "Why."],
])("%j is %s, %s", (input, phase, reason, message) => {
  expect(build(input)).toMatchObject({ phase, reason, message: expect.stringContaining(message) });
});

it.each<[Case, string[]]>([
  [{}, ["PoolHasNodes True NodesMatch", "Registered True Registered"]],
  [
    { nodes: 0, state: "no-configuration" },
    ["PoolHasNodes False NoMatchingNodes", "Registered False NoWebhookConfiguration"],
  ],
])("%j has the conditions %j", (input, expected) => {
  expect(build(input).conditions?.map(({ type, status, reason }) => `${type} ${status} ${reason}`)).toEqual(expected);
});
