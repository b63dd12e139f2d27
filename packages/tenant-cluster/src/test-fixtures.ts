import type { ControlPlaneSidecarConfig } from "@nodeyard/config/tenant-cluster";

export const NETWORK = { podCIDR: "10.244.0.0/16", serviceCIDR: "10.96.0.0/12", clusterDomain: "cluster.local" };

export const CONFIG: ControlPlaneSidecarConfig = {
  logLevel: "info",
  name: "demo",
  etcdMembers: 1,
  version: "v1.34.3",
  network: NETWORK,
  endpoint: "",
  tunnelEndpoint: "",
  extraSANs: [],
  adminKubeconfigs: [{ secret: "vc-demo", server: "https://localhost:8443", context: "demo" }],
  hasCloudController: true,
  addOns: { konnectivityAgent: { image: "agent", extraArgs: [] } },
};
