import { expect, it } from "vitest";
import { getPermanentJoinTaints } from "./taints.ts";

const effect = "NoSchedule";

it.each([
  ["keeps a taint of the user's", { key: "a", value: "b", effect }, [{ key: "a", value: "b", effect }]],
  ["drops an empty value", { key: "a", value: "", effect }, [{ key: "a", effect }]],
  ["leaves out a CNI's start-up taint", { key: "node.cilium.io/agent-not-ready", effect }, []],
  ["leaves out a start-up taint by its prefix", { key: "readiness.k8s.io/gpu", effect }, []],
  ["leaves out one that the pool has, whatever its value", { key: "own", value: "b", effect }, []],
  [
    "keeps one that the pool has with another effect",
    { key: "own", effect: "NoExecute" },
    [{ key: "own", effect: "NoExecute" }],
  ],
])("getPermanentJoinTaints %s", (_, taint, expected) => {
  expect(getPermanentJoinTaints([{ key: "own", effect }], [taint])).toStrictEqual(expected);
});
