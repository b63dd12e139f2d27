export * from "./archive.ts";
export type { Chart } from "./chart.ts";
export * from "./charts.ts";
