export * from "./back-end.ts";
export { collectStrings, createRedactor } from "./redaction.ts";
export * from "./serve-claims.ts";
export * from "./uninstall.ts";
