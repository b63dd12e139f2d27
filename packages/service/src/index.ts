// A service declares its config with this, beside `runService`.
export { serviceConfig } from "@nodeyard/config";
export type { Flags } from "./flags.ts";
export type { HookContext } from "./hooks.ts";
export * from "./http.ts";
export { type Clusters, runLeaderElection, type Term } from "./leadership.ts";
export * from "./logger.ts";
export * from "./metrics.ts";
export * from "./run-service.ts";
export * from "./service.ts";
export * from "./short-list.ts";
export * from "./tls/certificate-source.ts";
export * from "./tls/https.ts";
export * from "./tls/issue.ts";
