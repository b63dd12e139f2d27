export * from "./kubelet-endpoint.ts";
export * from "./visibility.ts";
