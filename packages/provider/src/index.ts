export * from "./back-end.ts";
export * from "./serve-claims.ts";
export * from "./uninstall.ts";
