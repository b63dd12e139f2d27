export * from "./schema.ts";
export { type Mode, MODES } from "./vcluster-values.ts";
