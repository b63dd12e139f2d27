import type { Node, Pod, PodSpec } from "@nodeyard/types";
import { expect, it } from "vitest";
import { buildContainer, buildNode, buildPod } from "../test-fixtures.ts";
import { checkNodes, listCandidateNodes } from "./node-check.ts";

const needing = (cpu: string) => ({ containers: [buildContainer({ cpu })] });
const tainted = (key: string) => ({ taints: [{ key, effect: "NoSchedule" }] });
const plain = buildNode("plain", { host: "plain" });
const master = buildNode("master", {}, tainted("node-role.kubernetes.io/control-plane"));
const cordoned = buildNode("cordoned", {}, { unschedulable: true });
const dead = buildNode("dead", {}, tainted("node.kubernetes.io/unreachable"), "Unknown");
const hog = (nodeName: string, metadata: object = {}) =>
  buildPod({ nodeName, ...needing("4") }, { name: "hog", ...metadata });
const placeholder = hog("plain", { namespace: "kube-system", labels: { "nodeyard.dev/spare": "a" } });
const evicted = { deletionTimestamp: "2026-01-01T00:00:00Z" };
const named = (name: string) => ({
  affinity: {
    nodeAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: {
        nodeSelectorTerms: [{ matchFields: [{ key: "metadata.name", operator: "In", values: [name] }] }],
      },
    },
  },
});
const hermit = buildPod(
  {
    nodeName: "plain",
    affinity: {
      podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey: "host", labelSelector: {} }] },
    },
  },
  { name: "hermit" },
);

it.each<[string, Partial<PodSpec>, Node[], Pod[], string?, string?]>([
  ["has room", {}, [master, plain], []],
  ["has room that a placeholder holds", {}, [plain], [placeholder]],
  ["has room that it may not preempt", { preemptionPolicy: "Never" }, [plain], [placeholder], "Unschedulable"],
  ["has no node", {}, [], [], "NoNodeMatches", "no nodes"],
  ["lacks a label", { nodeSelector: { host: "plian" } }, [plain], [], "NoNodeMatches", "The nodes have host=plain."],
  ["has room only on another node than the named one", named("cordoned"), [plain, cordoned], [], "NodeCordoned"],
  ["is all tainted", {}, [master], [], "NotTolerated", "control-plane:NoSchedule on master"],
  ["has room only behind a taint", {}, [master, plain], [hog("plain")], "Unschedulable", "(shop/hog 4)"],
  ["has room only behind a cordon", {}, [plain, cordoned], [hog("plain")], "NodeCordoned", "node cordoned"],
  ["would have no room without the cordon", {}, [cordoned], [hog("cordoned")], "Unschedulable"],
  ["has a cordon that the pod tolerates", { tolerations: [{ operator: "Exists" }] }, [cordoned], []],
  [
    "has a node that Karpenter removes",
    {},
    [buildNode("old", {}, tainted("karpenter.sh/disrupted"))],
    [],
    "NodeCordoned",
    "Karpenter",
  ],
  [
    "has a node that is short of disk",
    {},
    [buildNode("n", {}, tainted("node.kubernetes.io/disk-pressure"))],
    [],
    "NodeNotReady",
    "disk-pressure",
  ],
  ["has a dead node, full of evicted pods", {}, [dead], [hog("dead", evicted)], "NodeNotReady"],
  ["has a live node, full of terminating pods", {}, [plain], [hog("plain", evicted)], "Unschedulable"],
  [
    "has a node with its most pods",
    {},
    [plain],
    [1, 2, 3].map(() => buildPod({ nodeName: "plain" })),
    "Unschedulable",
    "room for 3 pods",
  ],
  [
    "lacks a device",
    { containers: [buildContainer({ "x.io/gpu": "1" })] },
    [plain],
    [],
    "Unschedulable",
    "x.io/gpu, which plain does not have",
  ],
  ["has a pod that keeps all others away", {}, [plain], [hermit], "PodAntiAffinity", "plain has shop/hermit"],
])("a cluster that %s", (_, spec, nodes, ...[pods, reason, cause = ""]) => {
  const { explanation } = checkNodes({
    pod: buildPod({ ...needing("1"), ...spec }),
    nodes,
    pods,
    constraints: [],
    namespaces: [],
  });
  expect([explanation?.reason, explanation?.cause ?? ""]).toEqual([reason, expect.stringContaining(cause)]);
});

it("lists the nodes that an earlier check has ruled out", () => {
  const input = {
    pod: buildPod(needing("1")),
    nodes: [master, plain, cordoned],
    pods: [hog("plain")],
    constraints: [],
    namespaces: [],
  };
  expect(checkNodes(input).explanation?.steps.map(({ name, finding }) => `${name} ${finding.split(".")[0]}`)).toEqual([
    "master is ruled out: NotTolerated",
    "plain is ruled out: Unschedulable",
  ]);
});

it.each([
  ["4", [plain, cordoned]],
  ["5", []],
])("for %s CPUs, reads only the pods of the nodes that could take it when empty", (cpu, expected) => {
  const input = { pod: buildPod(needing(cpu)), nodes: [master, plain, cordoned], constraints: [], namespaces: [] };
  expect(listCandidateNodes(input)).toEqual(expected);
});
