export { buildDeclaredOffer } from "@nodeyard/auto-nodes/node-types";
export { computeDigest, type JoinData, MACHINE_LOST, type MachineClaim, type NodeProvider } from "@nodeyard/types";
export * from "./back-end.ts";
export { STOP_CONFIRMATION_MS } from "./claims/stopped.ts";
export { collectStrings, createRedactor } from "./redaction.ts";
export * from "./run-provider.ts";
export * from "./serve-claims.ts";
export * from "./settings.ts";
export * from "./uninstall.ts";
