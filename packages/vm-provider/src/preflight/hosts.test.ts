import { LAUNCHER_LABELS, NodeyardLabel } from "@nodeyard/types";
import { expect, it } from "vitest";
import { buildNode, type NodeChanges } from "../testing/objects.ts";
import { ACTIVE_PODS, ALL_HOSTS, type Host, type PodUsage } from "./hosts.ts";

it.each<[string, NodeChanges, boolean]>([
  ["a cordon", { spec: { unschedulable: true } }, true],
  ["a request for maintenance", { annotations: { "harvesterhci.io/drain-requested": "true" } }, true],
  ["a new label", { labels: { rack: "1" } }, false],
])("whether %s on a host reconciles the machines", (_, changes, expected) => {
  const [before, after] = [{}, changes].map((each) => ALL_HOSTS.trim!(buildNode("a", each) as Host));
  expect(ALL_HOSTS.affectsMachines!(before!, after!)).toBe(expected);
});

const owner = { [NodeyardLabel.claimUid]: "uid" };
const container = (cpu: string, rest = {}) => ({ resources: { requests: { cpu }, limits: { cpu } }, ...rest });

it.each<[string, object, string | undefined, Partial<PodUsage>]>([
  ["our scheduled launcher", { ...LAUNCHER_LABELS, ...owner }, "a", { claimUid: "uid", limits: { cpu: 1015 } }],
  ["someone else's pending launcher", LAUNCHER_LABELS, undefined, { constraints: { nodeSelector: { rack: "1" } } }],
  ["a pod that only has our label, such as CDI's importer", owner, undefined, {}],
])("the cache keeps what is needed of %s", (...[, labels, nodeName, expected]) => {
  const initContainers = [container("15m", { restartPolicy: "Always" }), container("100m")];
  const spec = { nodeName, nodeSelector: { rack: "1" }, containers: [container("1")], initContainers };
  expect(ACTIVE_PODS.trim!({ metadata: { name: "p", labels }, spec } as unknown as PodUsage)).toEqual({
    metadata: { name: "p" },
    host: nodeName,
    requests: expect.objectContaining({ cpu: 1015 }),
    ...expected,
  });
});
