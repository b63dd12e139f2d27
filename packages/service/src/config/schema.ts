import { field } from "@nodeyard/types";
import * as z from "zod";

/** Top-level keys of vCluster's values, current and older, and Helm's own `global`. */
const FOREIGN_KEYS = `
  controlPlane deletion deploy experimental exportKubeConfig external global integrations logging networking platform
  plugin plugins policies privateNodes pro rbac serviceCIDR sleep sleepMode snapshots sync telemetry

  affinity annotations api autoDeletePersistentVolumeClaims centralAdmission controller coredns defaultImageRegistry
  embeddedEtcd enableHA etcd fallbackHostDns fsGroup headless ingress init isolation labels mapServices monitoring
  multiNamespaceMode noopSyncer openshift podAnnotations podDisruptionBudget podLabels podSecurityContext
  priorityClassName proLicenseSecret proxy replicas scheduler securityContext serverToken service serviceAccount storage
  syncer vcluster volumes workloadServiceAccount`;

const common = { logLevel: z.enum(["debug", "info", "warn", "error"]).default("info") };
export type CommonConfig = z.infer<z.ZodObject<typeof common>>;

/** A service's config: its own keys, checked strictly, in what may be a whole `vcluster.yaml`. */
export function serviceConfig<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<typeof common & Shape> {
  const names = FOREIGN_KEYS.trim().split(/\s+/);
  const foreign: object = Object.fromEntries(names.map((name) => [name, z.unknown().optional()]));
  return z.strictObject({ ...foreign, ...common, ...shape });
}

export const tenantSchema = z
  .strictObject({
    name: field.dnsLabel.optional().describe("The virtual cluster's name. Default: its namespace."),
    namespace: field.dnsLabel.optional().describe("Its namespace on the host. Default: the service's own."),
    kubeconfigSecret: z
      .string()
      .optional()
      .describe("For the chart: a Secret with its kubeconfig under the key config."),
    isHost: z.boolean().optional().describe("For karpenter-shim's chart: the host itself gets the nodes."),
  })
  .prefault({});

export interface Tenant {
  name: string;
  namespace: string;
}

export function tenantOf(written: z.infer<typeof tenantSchema>, serviceNamespace: string): Tenant {
  const namespace = written.namespace ?? serviceNamespace;
  return { name: written.name ?? namespace, namespace };
}
