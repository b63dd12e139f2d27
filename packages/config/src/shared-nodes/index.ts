export * from "./config.ts";
export { type Mode, MODES } from "./vcluster-values.ts";
