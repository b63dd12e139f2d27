export * from "./check.ts";
export * from "./schema.ts";
export * from "./settings.ts";
export { type Mode, MODES } from "./vcluster-values.ts";
