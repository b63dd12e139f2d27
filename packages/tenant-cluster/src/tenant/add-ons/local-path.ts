// local-path-provisioner cannot run as a DaemonSet, because its copies would race. local-volumes.ts starts and stops it.
import {
  type Deployment,
  Deployments,
  NodeLabel,
  ServiceAccounts,
  type StorageClass,
  StorageClasses,
} from "@nodeyard/types";
import { buildConfigMap, declare, type Desired, formatYaml, grantRules, toAccount } from "../desired.ts";
import type { TenantSettings } from "../settings.ts";
import { buildFieldVariable, buildPrivilegedNamespace } from "./daemon-set.ts";

export const PROVISIONER_NAME = "rancher.io/local-path";
const namespace = "local-path-storage";
export const PROVISIONER = { namespace, name: "local-path-provisioner" };
// The program's defaults.
const ACCOUNT = { namespace, name: "local-path-provisioner-service-account" };
const CONFIG_MAP = { namespace, name: "local-path-config" };

const DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class";
const TOLERATIONS = [{ operator: "Exists" }];

const READ = ["get", "list", "watch"];
const WRITE = [...READ, "create", "patch", "update", "delete"];
const CLUSTER_RULES = [
  { apiGroups: [""], resources: ["nodes"], verbs: READ },
  // After a failure, it takes the selected node off the claim.
  { apiGroups: [""], resources: ["persistentvolumeclaims"], verbs: [...READ, "update"] },
  { apiGroups: [""], resources: ["persistentvolumes"], verbs: WRITE },
  { apiGroups: [""], resources: ["events"], verbs: ["create", "patch"] },
  { apiGroups: ["storage.k8s.io"], resources: ["storageclasses"], verbs: READ },
];
const NAMESPACE_RULES = [
  { apiGroups: [""], resources: ["pods"], verbs: WRITE },
  { apiGroups: [""], resources: ["configmaps", "pods/log"], verbs: READ },
];

type Options = NonNullable<TenantSettings["addOns"]["localPath"]>;

export function buildLocalPath({ image, helperImage }: Options): Desired[] {
  const helper = {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: "helper-pod" },
    spec: {
      priorityClassName: "system-node-critical",
      tolerations: TOLERATIONS,
      containers: [{ name: "helper-pod", image: helperImage, imagePullPolicy: "IfNotPresent" }],
    },
  };
  const nodePathMap = [{ node: "DEFAULT_PATH_FOR_NON_LISTED_NODES", paths: ["/opt/local-path-provisioner"] }];
  const provisioner: Desired<Deployment> = {
    ...declare(Deployments, buildProvisioner(image)),
    adapt: (stored) => buildProvisioner(image, stored),
  };
  const storageClass: Desired<StorageClass> = {
    ...declare(StorageClasses, buildStorageClass(true)),
    // Which class is the default is the administrator's choice.
    adapt: (stored, others) => buildStorageClass(stored ? isDefaultClass(stored) : !others.some(isDefaultClass)),
  };
  return [
    buildPrivilegedNamespace(namespace),
    declare(ServiceAccounts, { metadata: ACCOUNT }),
    ...grantRules({ name: PROVISIONER.name }, CLUSTER_RULES, [toAccount(ACCOUNT)]),
    ...grantRules(PROVISIONER, NAMESPACE_RULES, [toAccount(ACCOUNT)]),
    buildConfigMap(CONFIG_MAP, {
      "config.json": JSON.stringify({ nodePathMap }),
      "helperPod.yaml": formatYaml(helper),
      setup: 'mkdir -p -m 777 "${VOL_DIR:?}"\n',
      teardown: 'rm -rf "${VOL_DIR:?}"\n',
    }),
    provisioner,
    storageClass,
  ];
}

/** The hostname of the node that the provisioner is tied to. */
export function getProvisionerHost(deployment: Deployment | undefined): string | undefined {
  return deployment?.spec?.template.spec?.nodeSelector?.[NodeLabel.hostname];
}

/** It keeps the stored replicas and node. */
function buildProvisioner(image: string, stored?: Deployment): Deployment {
  const labels = { app: PROVISIONER.name };
  const host = getProvisionerHost(stored);
  const container = {
    name: PROVISIONER.name,
    image,
    command: ["local-path-provisioner", "start", "--config", "/etc/config/config.json"],
    env: [
      buildFieldVariable("POD_NAMESPACE", "metadata.namespace"),
      { name: "CONFIG_MOUNT_PATH", value: "/etc/config/" },
    ],
    // It requests nothing, so that it fits beside the pod that waits for it.
    volumeMounts: [{ name: "config", mountPath: "/etc/config/", readOnly: true }],
  };
  return {
    metadata: PROVISIONER,
    spec: {
      replicas: stored?.spec?.replicas ?? 0,
      strategy: { type: "Recreate" },
      revisionHistoryLimit: 1,
      selector: { matchLabels: labels },
      template: {
        metadata: { labels },
        spec: {
          nodeSelector: host ? { [NodeLabel.hostname]: host } : undefined,
          tolerations: TOLERATIONS,
          priorityClassName: "system-cluster-critical",
          serviceAccountName: ACCOUNT.name,
          containers: [container],
          volumes: [{ name: "config", configMap: { name: CONFIG_MAP.name } }],
        },
      },
    },
  };
}

function isDefaultClass({ metadata }: StorageClass): boolean {
  return metadata.annotations?.[DEFAULT_CLASS] === "true";
}

function buildStorageClass(isDefault: boolean): StorageClass {
  return {
    metadata: { name: "local-path", annotations: { [DEFAULT_CLASS]: String(isDefault) } },
    provisioner: PROVISIONER_NAME,
    volumeBindingMode: "WaitForFirstConsumer",
    reclaimPolicy: "Delete",
  };
}
