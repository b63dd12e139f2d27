export * from "./back-end.ts";
export { STOP_CONFIRMATION_MS } from "./claims/stopped.ts";
export { collectStrings, createRedactor } from "./redaction.ts";
export * from "./serve-claims.ts";
export * from "./uninstall.ts";
