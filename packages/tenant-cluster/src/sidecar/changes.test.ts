import { expect, it } from "vitest";
import { NETWORK } from "../test-fixtures.ts";
import { findRefusedChange } from "./changes.ts";

const record = { cluster: { version: "v1.33.9", networking: NETWORK }, etcd: { members: 1, restoreId: 0 } };
const wanted = { version: "v1.33.9", networking: NETWORK, etcdMembers: 1 };

it.each([
  ["the same version", {}, undefined],
  ["a later patch with more digits", { version: "v1.33.10" }, undefined],
  ["the next minor version", { version: "v1.34.0" }, "v1.31.0"],
  ["the same version beside a kubelet that is too old", {}, "v1.28.0"],
])("allows %s", (_, change, kubelet) => {
  expect(findRefusedChange(record, { ...wanted, ...change }, kubelet)).toBeUndefined();
});

it.each([
  [
    { version: "v1.32.11" },
    undefined,
    "v1.32.11 would be a downgrade. Set controlPlane.distro.k8s.version to v1.33.9.",
  ],
  [{ version: "v1.33.8" }, undefined, "would be a downgrade"],
  [{ version: "v1.35.0" }, undefined, "skip a minor version. Set controlPlane.distro.k8s.version to a release of 1.34"],
  [{ version: "v1.34.0" }, "v1.30.5", "A node has kubelet v1.30.5"],
  [{ networking: { ...NETWORK, podCIDR: "10.1.0.0/16" } }, undefined, "networking.podCIDR 10.244.0.0/16, which cannot"],
  [{ networking: { ...NETWORK, serviceCIDR: "10.1.0.0/16" } }, undefined, "networking.serviceCIDR 10.96.0.0/12"],
  [{ networking: { ...NETWORK, clusterDomain: "a" } }, undefined, "networking.advanced.clusterDomain cluster.local"],
  [{ etcdMembers: 3 }, undefined, "was 1 when the cluster was made, and cannot change to 3"],
])("refuses %j", (change, kubelet, message) => {
  expect(findRefusedChange(record, { ...wanted, ...change }, kubelet)).toContain(message);
});

it("allows any version and ranges until an API server has run", () => {
  const change = { version: "v1.31.0", networking: { ...NETWORK, podCIDR: "10.1.0.0/16" } };
  expect(findRefusedChange({ ...record, cluster: {} }, { ...wanted, ...change })).toBeUndefined();
});
