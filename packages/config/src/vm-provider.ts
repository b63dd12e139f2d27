import { field } from "@nodeyard/types";
import * as z from "zod";
import { chartValues } from "./common/chart-values.ts";
import { serviceConfig } from "./common/schema.ts";

/** What to build, and where, is in the NodeProviders. */
export const configSchema = serviceConfig({
  ...chartValues,
  gracePeriod: field.milliseconds
    .prefault("3m")
    .describe("How long a VM may be unable to start, or to migrate, before the provider stops waiting."),
  slowBootAfter: field.milliseconds
    .prefault("1m")
    .describe("How long a VM may run without a Ready node before its serial console is read, for `nodeyard logs`."),
  vmNamespaces: z
    .array(field.dnsLabel)
    .optional()
    .describe("For the chart: the host's namespaces in which VMs may be made. None, if all are in other clusters."),
});
