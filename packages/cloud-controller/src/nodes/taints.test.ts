import type { MachineClaim } from "@nodeyard/types";
import { expect, it } from "vitest";
import { computeTaints } from "./taints.ts";

const toTaint = (name: string) => ({ key: `node.cloudprovider.kubernetes.io/${name}`, effect: "NoSchedule" });

it.each<[string[], string, string | undefined, string[] | undefined]>([
  [["uninitialized", "other"], "True", "On", ["other"]],
  [["uninitialized"], "Unknown", "Off", ["shutdown"]],
  [["other"], "Unknown", "Off", ["other", "shutdown"]],
  [["shutdown", "other"], "True", "Off", ["other"]],
  [[], "True", "Off", undefined],
  [[], "Unknown", undefined, undefined],
  [["shutdown"], "Unknown", "On", undefined],
])("a Node with the taints %j, Ready %s and power %s gets %j", (names, status, power, expected) => {
  const node = {
    metadata: { name: "a" },
    spec: { taints: names.map(toTaint) },
    status: { conditions: [{ type: "Ready", status }] },
  };
  expect(computeTaints(node, { status: { power } } as MachineClaim)).toEqual(expected?.map(toTaint));
});
