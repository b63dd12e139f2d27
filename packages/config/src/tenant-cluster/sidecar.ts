// What charts/tenant-cluster gives its sidecars. The chart has filled in every default, and each pod has its own copy.
import { field } from "@nodeyard/types";
import * as z from "zod";
import { serviceConfig } from "../common/schema.ts";

const cluster = { name: field.dnsLabel, etcdMembers: z.int().min(1) };

export const etcdSidecarSchema = serviceConfig({
  ...cluster,
  backups: z.strictObject({ schedule: z.string(), keep: z.int().min(1) }),
});

const addOn = { image: z.string(), extraArgs: z.array(z.string()) };

/** One that is switched off is absent. */
const addOns = z.strictObject({
  coreDns: z.strictObject({ image: z.string(), corefile: z.string(), resources: field.anyMap }).optional(),
  /** Without a tag, it gets the API server's version. */
  kubeProxy: z.strictObject({ ...addOn, config: field.anyMap }).optional(),
  konnectivityAgent: z.strictObject(addOn),
  flannel: z.strictObject({ image: z.string(), initImage: z.string() }).optional(),
  localPath: z.strictObject({ image: z.string(), helperImage: z.string() }).optional(),
});

export const controlPlaneSidecarSchema = serviceConfig({
  ...cluster,
  version: z.string().regex(/^v\d+\.\d+\.\d+$/),
  network: z.strictObject({ podCIDR: z.string(), serviceCIDR: z.string(), clusterDomain: z.string() }),
  /** Both are host:port, or empty for the Service's. */
  endpoint: z.string(),
  tunnelEndpoint: z.string(),
  extraSANs: z.array(z.string()),
  adminKubeconfigs: z.array(z.strictObject({ secret: z.string(), server: z.string(), context: z.string() })),
  hasCloudController: z.boolean(),
  addOns,
});

export type EtcdSidecarConfig = z.infer<typeof etcdSidecarSchema>;
export type ControlPlaneSidecarConfig = z.infer<typeof controlPlaneSidecarSchema>;
