export * from "./host-pods.ts";
export * from "./kubelet-hostname.ts";
export * from "./kubelet-service.ts";
export * from "./node-lease.ts";
export * from "./node-pages.ts";
export * from "./used-nodes.ts";
export * from "./visibility.ts";
