import { describe, expect, it } from "vitest";
import type { NameLookup } from "../host/name-mapping.ts";
import { filterSummary } from "./summary.ts";

const [POD, CLAIM] = ["web-x-dev-x-vc", "data-x-dev-x-vc"];
const mapTo = (name: string) => ({
  host: { name: "", uid: "" },
  tenant: { namespace: "dev", name, uid: "tenant-uid" },
});
const names: NameLookup = {
  hostNamespace: "team-a",
  findPod: (name) => (name === POD ? mapTo("web") : undefined),
  findClaim: (name) => (name === CLAIM ? mapTo("data") : undefined),
};

describe("a summary", () => {
  const volume = [
    { name: "scratch", usedBytes: 1 },
    { name: "data", pvcRef: { namespace: "team-a", name: CLAIM } },
    { name: "other", pvcRef: { namespace: "team-b", name: CLAIM } },
    { name: "unknown", pvcRef: { namespace: "team-a", name: "data-vc-0" } },
  ];
  const summary = {
    node: {
      nodeName: "n1",
      cpu: { usageNanoCores: 5 },
      systemContainers: [{ name: "kubelet" }],
      network: { name: "eth0", rxBytes: 1, interfaces: [{ name: "cali-other" }] },
    },
    pods: [
      { podRef: { namespace: "team-a", name: POD, uid: "host-uid" }, cpu: { usageNanoCores: 2 }, volume },
      { podRef: { namespace: "team-b", name: POD } },
      { podRef: { namespace: "team-a", name: "vc-0" } },
    ],
  };

  it("has the tenant's pods and claims under its own names, and none of the node's stats", () => {
    expect(filterSummary(summary, names)).toEqual({
      node: { nodeName: "n1" },
      pods: [
        {
          podRef: { namespace: "dev", name: "web", uid: "tenant-uid" },
          cpu: { usageNanoCores: 2 },
          volume: [volume[0], { name: "data", pvcRef: { namespace: "dev", name: "data" } }],
        },
      ],
    });
  });

  it.each([undefined, null])("has an empty list when the kubelet's is %s", (pods) => {
    expect(filterSummary({ node: summary.node, pods }, names)).toEqual({ node: { nodeName: "n1" }, pods: [] });
  });
});
