// The keys that take effect in charts/tenant-cluster, besides those of the shim and cloud-controller.
import { field, isMap } from "@nodeyard/types";
import * as z from "zod";
import { ETCD, nestPaths } from "./key-paths.ts";

const text = (description: string, fallback = ""): z.ZodType => z.string().default(fallback).describe(description);
const toggle = (description: string): z.ZodType => z.boolean().default(true).describe(description);
const size = field.quantity.prefault("5Gi");
const textMap = z.record(z.string(), field.text).default({});
const objects = z.array(field.anyMap).default([]);
const extraArgs = z.array(z.string()).default([]).describe("More flags. They win over the chart's.");
const image = text("In place of upstream's image.");
const nodePort = z.int().min(0).max(65_535).default(0).describe("With 0, the host picks one.");
const alwaysOn = z.boolean().optional().describe("It runs with either value.");

/** What the control plane's and etcd's sections have in common. */
const WORKLOAD = {
  labels: textMap,
  annotations: textMap,
  "pods.labels": textMap,
  "pods.annotations": textMap,
  imagePullPolicy: z.enum(["", "Always", "IfNotPresent", "Never"]).default("").describe("For upstream's images."),
  "scheduling.nodeSelector": z.record(z.string(), z.string()).default({}),
  "scheduling.affinity": field.anyMap.default({}),
  "scheduling.tolerations": objects,
  "scheduling.topologySpreadConstraints": objects,
  "scheduling.priorityClassName": z.string().default(""),
};

const additionalSecret = z.strictObject({
  name: z.string().min(1),
  namespace: z.string().nullish().describe("Only the release's own."),
  server: z.string().nullish(),
  context: z.string().nullish(),
  insecure: z.unknown().optional(),
  serviceAccount: z.unknown().optional(),
});

export const SETTINGS: Record<string, z.ZodType> = {
  ...nestPaths("controlPlane", {
    endpoint: text("host:port, as machines reach the API server. Default: the Service's address."),
    "proxy.extraSANs": z.array(z.string()).default([]).describe("More names for the API server's certificate."),
    "service.labels": textMap,
    "service.annotations": textMap,
    "service.httpsNodePort": nodePort,
    "service.konnectivityNodePort": nodePort,
    "service.spec": z
      .looseObject({
        type: z
          .enum(["LoadBalancer", "NodePort", "ClusterIP"])
          .nullish()
          .describe("Default: LoadBalancer, or ClusterIP if there is an endpoint."),
      })
      .default({}),
  }),
  ...nestPaths("controlPlane.distro.k8s", {
    enabled: alwaysOn,
    version: field.text.prefault("").describe("Such as v1.34.3, and 1.31 or later. It wins over image.tag."),
    "image.tag": field.text.prefault("v1.34.3"),
    "apiServer.extraArgs": extraArgs,
    "controllerManager.extraArgs": extraArgs,
    "scheduler.enabled": alwaysOn,
    "scheduler.extraArgs": extraArgs,
  }),
  ...nestPaths("controlPlane.statefulSet", {
    ...WORKLOAD,
    hostAliases: objects,
    "highAvailability.replicas": z.int().min(0).default(1),
    env: objects.describe("The API server's."),
    resources: field.anyMap
      .default({ requests: { cpu: "200m", memory: "384Mi" }, limits: { memory: "4Gi" } })
      .describe("The API server's."),
    "persistence.addVolumes": objects,
    "persistence.addVolumeMounts": objects.describe("The API server's."),
  }),
  "controlPlane.backingStore.etcd.deploy.enabled": alwaysOn,
  ...nestPaths(ETCD, {
    ...WORKLOAD,
    "image.registry": z.string().default("registry.k8s.io"),
    "image.repository": z.string().default("etcd"),
    "image.tag": field.text.prefault("3.6.8-0"),
    extraArgs,
    env: objects,
    resources: field.anyMap.default({ requests: { cpu: "20m", memory: "150Mi" } }),
    "highAvailability.replicas": z.int().default(1).describe("1 or 3."),
    "persistence.volumeClaim.size": size,
    "persistence.volumeClaim.storageClass": text("Default: the host's default class."),
    "persistence.volumeClaim.accessModes": z.array(z.string()).default(["ReadWriteOnce"]),
  }),
  ...nestPaths("controlPlane.coredns", {
    enabled: toggle("CoreDNS, on each node."),
    overwriteConfig: text("A whole Corefile."),
    "deployment.image": image,
    "deployment.resources": field.anyMap.default({
      requests: { cpu: "20m", memory: "64Mi" },
      limits: { memory: "170Mi" },
    }),
  }),
  ...nestPaths("controlPlane.advanced", {
    defaultImageRegistry: text("In place of the registries of upstream's images."),
    "virtualScheduler.enabled": alwaysOn,
    "konnectivity.endpoint": text(
      "host:port, as machines reach the tunnel. Default: the API server's host, and the Service's port.",
    ),
    "konnectivity.server.image": image,
    "konnectivity.server.extraArgs": extraArgs,
    "konnectivity.agent.image": image,
    "konnectivity.agent.extraArgs": extraArgs,
    "cloudControllerManager.enabled": toggle("cloud-controller. New nodes wait for it to initialise them."),
  }),
  ...nestPaths("networking", {
    podCIDR: text("IPv4. Each node gets a /24 of it.", "10.244.0.0/16"),
    serviceCIDR: text("IPv4, from /12 to /28.", "10.96.0.0/12"),
    "advanced.clusterDomain": z.string().default("cluster.local"),
  }),
  ...nestPaths("deploy", {
    "kubeProxy.enabled": toggle("kube-proxy, on each node."),
    "kubeProxy.image": image,
    "kubeProxy.extraArgs": extraArgs,
    "kubeProxy.config": field.anyMap.default({}).describe("Fields of a KubeProxyConfiguration."),
    "cni.flannel.enabled": toggle("With false, nodes are not Ready until you install another CNI."),
    "cni.flannel.image": image,
    "cni.flannel.initImage": image,
    "localPathProvisioner.enabled": toggle("A default StorageClass, on the nodes' own disks."),
    "localPathProvisioner.image": image,
  }),
  ...nestPaths("exportKubeConfig", {
    context: text("Its name in the Secret vc-RELEASE. Default: the release's name."),
    server: text("Its server there. Default: https://localhost:8443."),
    additionalSecrets: z.array(additionalSecret).default([]).describe("More Secrets with such a kubeconfig."),
  }),
  ...nestPaths("backups", {
    schedule: text("Five cron fields in UTC, or @daily. Without it, only upgrades and restores make a backup."),
    keep: z.int().min(1).default(7),
    "volumeClaim.size": size.describe("Each etcd member has such a volume."),
    "volumeClaim.storageClass": text("Default: that of etcd's data."),
  }),
};

/** What values.yaml has. Helm drops a default whose key or section is null, so the chart fills them in again. */
export const DEFAULTS: Record<string, unknown> = {
  ...Object.fromEntries(
    Object.entries(SETTINGS)
      .map(([path, schema]): [string, unknown] => [path, schema.parse(undefined)])
      .filter(([, value]) => value !== undefined),
  ),
  "loadBalancer.backEnd": "none",
  providerNamespaces: ["nodeyard"],
  replicas: 1,
  "image.registry": "",
  "image.pullPolicy": "IfNotPresent",
};

/** As `cluster.fillDefaults` does in the chart. A section that is no map is left for the schema to report. */
export function fillDefaults(written: Record<string, unknown>): Record<string, unknown> {
  const values = structuredClone(written);
  for (const path of Object.keys({ ...SETTINGS, ...DEFAULTS })) {
    const steps = path.split(".");
    const key = steps.pop() ?? "";
    const parent = steps.reduce<unknown>((map, step) => (isMap(map) ? (map[step] ??= {}) : undefined), values);
    if (isMap(parent) && (parent[key] ?? "") === "") parent[key] = structuredClone(DEFAULTS[path]);
  }
  return values;
}
