import { field } from "@nodeyard/types";
import { chartValues } from "./common/chart-values.ts";
import { serviceConfig } from "./common/schema.ts";

/** The hosts are in the NodeProviders. */
export const configSchema = serviceConfig({
  ...chartValues,
  checkInterval: field.milliseconds
    .prefault("1m")
    .describe("How often each host is checked, and a quarantined one is retried."),
});
