import { field } from "@nodeyard/types";
import * as z from "zod";
import { chartValues } from "./common/chart-values.ts";
import { serviceConfig } from "./common/schema.ts";

/** What to build, and where, is in the NodeProviders. */
export const configSchema = serviceConfig({
  ...chartValues,
  provisionTimeout: field.milliseconds
    .prefault("30m")
    .describe("How long the infrastructure may take to provision a machine. A pool's joinTimeout applies too."),
  machineNamespaces: z
    .array(field.dnsLabel)
    .optional()
    .describe(
      "For the chart: the host's namespaces in which Machines may be made. None, if all are in other clusters.",
    ),
  infrastructureResources: z
    .array(
      z
        .string()
        .regex(
          /^(\*|[a-z0-9]+)(\.[-a-z0-9]+){2,}$/,
          "is not a resource and its group. Write one such as vspheremachines.infrastructure.cluster.x-k8s.io.",
        ),
    )
    .optional()
    .describe("For the chart: the infrastructure machines that may be made there, each as PLURAL.GROUP or *.GROUP."),
});
