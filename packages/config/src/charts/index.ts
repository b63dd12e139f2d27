export * from "./archive.ts";
export * from "./charts.ts";
