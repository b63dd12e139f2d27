export * from "./policy.ts";
export * from "./schema.ts";
