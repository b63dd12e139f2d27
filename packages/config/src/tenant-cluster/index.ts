export * from "./sidecar.ts";
