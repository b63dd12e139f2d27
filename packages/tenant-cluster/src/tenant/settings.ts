import type { ControlPlaneSidecarConfig } from "@nodeyard/config/tenant-cluster";

/** Konnectivity cannot reload its certificate, so that has a fixed name. The agents get it as a host alias. */
export const TUNNEL_SERVER_NAME = "konnectivity.nodeyard.internal";

/** The names in the client certificates that the sidecar issues, and to which it binds roles in the tenant. */
export const Identity = {
  adminGroup: "nodeyard:cluster-admins",
  kubeletClient: "kube-apiserver-kubelet-client",
  konnectivity: "system:konnectivity-server",
  shim: "nodeyard:karpenter-shim",
  cloudController: "nodeyard:cloud-controller",
} as const;

export interface Endpoint {
  host: string;
  port: number;
  /** The IPv4 addresses of `host`, sorted. There is at least one. */
  addresses: string[];
}

/** All that the objects in the tenant follow from. */
export interface TenantSettings extends Pick<ControlPlaneSidecarConfig, "name" | "network" | "addOns"> {
  hasCloudController: boolean;
  /** The API server's, such as v1.34.3. */
  version: string;
  /** As PEM. */
  caCertificate: string;
  /** Absent until the Service has an address. */
  endpoints?: { apiServer: Endpoint; tunnel: Endpoint };
}
