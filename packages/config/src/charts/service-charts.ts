import { CLAIM_DEFINITIONS, nodeEnvironmentDefinition, placementPolicyDefinition } from "@nodeyard/types";
import { configSchema as capiProvider } from "../capi-provider.ts";
import { configSchema as cloudController } from "../cloud-controller.ts";
import { configSchema as shim } from "../karpenter-shim/schema.ts";
import { configSchema as metalProvider } from "../metal-provider.ts";
import { checkConfig, configSchema as webhook } from "../placement-webhook/schema.ts";
import { checkSharedNodes, sharedNodesSchema } from "../shared-nodes/index.ts";
import { configSchema as tofuProvider } from "../tofu-provider.ts";
import { configSchema as vmProvider } from "../vm-provider.ts";
import { type Chart, defineChart } from "./chart.ts";

/** By their folders under charts/. node-syncer's also installs kubelet-proxy. */
export const SERVICE_CHARTS: Record<string, Chart> = {
  "placement-webhook": defineChart(webhook, [placementPolicyDefinition], checkConfig),
  "node-syncer": defineChart(sharedNodesSchema, [placementPolicyDefinition], checkSharedNodes),
  "karpenter-shim": defineChart(shim, CLAIM_DEFINITIONS),
  "vm-provider": defineChart(vmProvider, CLAIM_DEFINITIONS),
  "tofu-provider": defineChart(tofuProvider, [...CLAIM_DEFINITIONS, nodeEnvironmentDefinition]),
  "metal-provider": defineChart(metalProvider, CLAIM_DEFINITIONS),
  "capi-provider": defineChart(capiProvider, CLAIM_DEFINITIONS),
  "cloud-controller": defineChart(cloudController, []),
};
