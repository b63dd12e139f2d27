export * from "./chart-archive.ts";
export * from "./files.ts";
