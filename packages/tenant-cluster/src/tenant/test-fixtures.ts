import type { TenantSettings } from "./settings.ts";

export const ADD_ONS = {
  coreDns: { image: "coredns:1", corefile: "", resources: { requests: { cpu: "20m" } } },
  kubeProxy: { image: "kube-proxy", extraArgs: [], config: {} },
  konnectivityAgent: { image: "proxy-agent:1", extraArgs: [] },
  flannel: { image: "flannel:1", initImage: "flannel-cni-plugin:1" },
  localPath: { image: "local-path-provisioner:1", helperImage: "busybox:1" },
} satisfies TenantSettings["addOns"];

export const SETTINGS = {
  name: "demo",
  version: "v1.34.3",
  caCertificate: "PEM",
  hasCloudController: true,
  network: { podCIDR: "10.244.0.0/16", serviceCIDR: "10.96.0.0/16", clusterDomain: "cluster.local" },
  addOns: ADD_ONS,
  endpoints: {
    apiServer: { host: "demo.example", port: 443, addresses: ["192.0.2.1", "192.0.2.2"] },
    tunnel: { host: "demo.example", port: 8132, addresses: ["192.0.2.1"] },
  },
} satisfies TenantSettings;
