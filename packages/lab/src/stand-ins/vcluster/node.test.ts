import { expect, it } from "vitest";
import { readVClusterValues } from "./config.ts";
import { buildRealNodePatch } from "./node.ts";

it("removes the labels and taints that the host has dropped, and keeps the tenant's own", () => {
  const [dropped, own, added] = ["dropped", "own", "added"].map((key) => ({ key, effect: "NoSchedule" }));
  const annotations = {
    "vcluster.loft.sh/managed-labels": "dropped",
    "vcluster.loft.sh/original-taints": JSON.stringify([JSON.stringify(dropped)]),
  };
  const node = {
    metadata: { name: "a", labels: { dropped: "x", own: "x" }, annotations },
    spec: { taints: [dropped!, own!] },
  };
  const host = { metadata: { name: "a", labels: { added: "x" } }, spec: { taints: [added!] } };
  const { metadata, spec } = buildRealNodePatch(node, host, { ...readVClusterValues({}), vclusterName: "vc" });
  expect(metadata?.labels).toEqual({ dropped: null, added: "x", "vcluster.loft.sh/managed-by": "vc" });
  expect(spec?.taints).toEqual([added, own]);
});
