import { chartValues, serviceConfig } from "@nodeyard/service";
import { field } from "@nodeyard/types";

/** The hosts are in the NodeProviders. */
export const configSchema = serviceConfig({
  ...chartValues,
  checkInterval: field.milliseconds
    .prefault("1m")
    .describe("How often each host is looked at, and a quarantined one tried again."),
});
