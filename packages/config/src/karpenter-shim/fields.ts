// The shim's keys, each checked on its own. schema.ts adds the checks that span several.
import { field } from "@nodeyard/types";
import * as z from "zod";
import { chartValues } from "../common/chart-values.ts";
import { serviceConfig, tenantSchema } from "../common/schema.ts";
import { autoNodes } from "./auto-nodes.ts";
import { applyAutoUpgrade, autoUpgrade } from "./auto-upgrade.ts";
import { batchSchema } from "./batch.ts";
import { joinNodeSchema, kubeletSchema } from "./join-node.ts";
import { joinSchema } from "./join.ts";
import { rejectIfSet } from "./unsupported.ts";

export const fields = serviceConfig({
  ...chartValues,
  tenant: tenantSchema,
  providerNamespaces: z.array(field.dnsLabel).optional().describe("For the chart: who may read the join Secrets."),
  claimNamespace: field.dnsLabel
    .optional()
    .describe("For MachineClaims and join Secrets. Default: TENANT-machines in the chart, else the service's own."),
  join: joinSchema.prefault({}),
  batch: batchSchema.prefault({}),
  repair: z
    .strictObject({
      enabled: z.boolean().default(true),
      after: field.milliseconds.prefault("20m").describe("How long a node may be not Ready before it is replaced."),
    })
    .prefault({}),
  drain: z
    .strictObject({
      timeout: field.milliseconds
        .prefault("10m")
        .describe("How long the machine of a deleted MachineClaim waits for its node to be drained."),
      removedPoolTimeout: field.milliseconds.prefault("24h").describe("The same, for each node of a removed pool."),
      lostNodeTimeout: field.milliseconds
        .optional()
        .describe(
          "How long a machine whose NodeClaim and Node are both lost has to stop its pods. Default: its drain's timeout.",
        ),
      replacementWait: field.milliseconds
        .prefault("2m")
        .describe("How long Karpenter has to begin replacing a removed pool's next node, before it is drained anyway."),
    })
    .prefault({}),
  privateNodes: z
    .strictObject({
      enabled: z.boolean().default(true),
      autoNodes: autoNodes.optional(),
      joinNode: joinNodeSchema.prefault({}),
      kubelet: kubeletSchema.prefault({}),
      autoUpgrade: autoUpgrade.optional(),
      // vCluster v0.26 copies programs into its own control plane by it.
      importNodeBinaries: z.unknown().optional(),
      daemon: rejectIfSet("Run a DaemonSet in the tenant."),
      defaultProfile: rejectIfSet("Use nodeLabels and taints on each pool."),
      vpn: rejectIfSet("Put the machines on a network that reaches the tenant's API server."),
    })
    .transform((nodes) => ({
      ...nodes,
      autoNodes: nodes.autoNodes?.map((pool) => applyAutoUpgrade(pool, nodes.autoUpgrade)),
    }))
    .prefault({}),
});

export type Config = z.infer<typeof fields>;
