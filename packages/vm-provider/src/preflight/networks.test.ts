import { NetworkAttachments, Nodes } from "@nodeyard/types";
import { expect, it } from "vitest";
import { createHarvester, createKubeVirt } from "../testing/fake-cluster.ts";
import { buildNode, withInstance } from "../testing/objects.ts";

it("a network that does not exist is looked for in the VMs' namespace", async () => {
  expect(await createHarvester().findFailure({ network: "vlan10" })).toBe(
    "NetworkUnreachable: The network vms/vlan10 does not exist. Create it, or write namespace/name of another.",
  );
});

it("a cluster without Multus is told to install it", async () => {
  expect(await createKubeVirt().removeCrd(NetworkAttachments).findFailure({ network: "lan" })).toContain(
    "Install Multus",
  );
});

it("networks that are forbidden to read are not checked", async () => {
  const { failure, notChecked } = await createKubeVirt().forbid(NetworkAttachments).check({ network: "lan" });
  expect([failure, notChecked]).toEqual([undefined, ["network-attachment-definitions.k8s.cni.cncf.io in vms"]]);
});

it("only the hosts that the cluster network reaches are feasible", async () => {
  const type = { network: "default/vlan10" };
  const nodes = ["false", "true"].map((value) =>
    buildNode(value, { labels: { "network.harvesterhci.io/data": value } }),
  );
  expect(await createHarvester().findFailure(type)).toContain(
    "NetworkUnreachable: Host a matches, but network default/vlan10 does not reach it. Add a network config for the cluster network data",
  );
  const cluster = createKubeVirt()
    .set(Nodes, ...nodes)
    .set(NetworkAttachments, {
      metadata: { namespace: "default", name: "vlan10", labels: { "network.harvesterhci.io/clusternetwork": "data" } },
    });
  expect((await cluster.check(type)).feasibleHosts).toMatchObject([{ name: "true" }]);
});

it("an SR-IOV network needs its resource on the host, and requests one", async () => {
  const annotations = { "k8s.v1.cni.cncf.io/resourceName": "intel.com/vf" };
  const cluster = createKubeVirt().set(NetworkAttachments, {
    metadata: { namespace: "vms", name: "fast", annotations },
  });
  expect(await cluster.findFailure({ network: "fast" })).toContain("does not reach it: it offers no intel.com/vf");
  cluster.set(Nodes, buildNode("a", { allocatable: { "intel.com/vf": "4" } }));
  expect(await cluster.check({ network: "fast" })).toMatchObject({
    failure: undefined,
    requests: { "intel.com/vf": 1 },
  });
});

it("masquerade is a warning", async () => {
  const type = withInstance({
    networks: [{ name: "n", pod: {} }],
    domain: { devices: { interfaces: [{ name: "n", masquerade: {} }] } },
  });
  expect(await createKubeVirt().check(type)).toMatchObject({
    failure: undefined,
    warnings: [expect.stringContaining("Use bridge")],
  });
});
