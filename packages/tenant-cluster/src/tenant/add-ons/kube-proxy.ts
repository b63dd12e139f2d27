import { isMap, ServiceAccounts } from "@nodeyard/types";
import { renderKubeconfig } from "../../pki/kubeconfig.ts";
import {
  bindClusterRole,
  buildConfigMap,
  declare,
  type Desired,
  formatYaml,
  grantConfigMap,
  SYSTEM_NAMESPACE,
  toAccount,
} from "../desired.ts";
import { BOOTSTRAPPERS, formatServerUrl } from "../join.ts";
import type { Endpoint, TenantSettings } from "../settings.ts";
import { buildDaemonSet, buildFieldVariable, XTABLES_LOCK } from "./daemon-set.ts";

const REF = { namespace: SYSTEM_NAMESPACE, name: "kube-proxy" };
const DIRECTORY = "/var/lib/kube-proxy";
const ACCOUNT_DIRECTORY = "/var/run/secrets/kubernetes.io/serviceaccount";

type Options = NonNullable<TenantSettings["addOns"]["kubeProxy"]>;

export function buildKubeProxy({ network, version }: TenantSettings, options: Options, apiServer: Endpoint): Desired[] {
  const defaults = {
    apiVersion: "kubeproxy.config.k8s.io/v1alpha1",
    kind: "KubeProxyConfiguration",
    mode: "iptables",
    clusterCIDR: network.podCIDR,
    clientConnection: { kubeconfig: `${DIRECTORY}/kubeconfig.conf` },
    // The kernel sizes the table by the machine's memory. A machine that is a container may not change that.
    conntrack: { maxPerCore: 0 },
  };
  const config = {
    "config.conf": formatYaml(mergeMaps(defaults, options.config)),
    "kubeconfig.conf": buildKubeconfig(apiServer),
  };
  const container = {
    name: REF.name,
    image: addDefaultTag(options.image, version),
    command: [
      "kube-proxy",
      `--config=${DIRECTORY}/config.conf`,
      "--hostname-override=$(NODE_NAME)",
      ...options.extraArgs,
    ],
    env: [buildFieldVariable("NODE_NAME", "spec.nodeName")],
    resources: { requests: { cpu: "10m", memory: "32Mi" } },
    securityContext: { privileged: true },
    volumeMounts: [
      { name: "config", mountPath: DIRECTORY },
      { name: "modules", mountPath: "/lib/modules", readOnly: true },
      XTABLES_LOCK.mount,
    ],
  };
  const volumes = [
    { name: "config", configMap: { name: REF.name } },
    { name: "modules", hostPath: { path: "/lib/modules" } },
    XTABLES_LOCK.volume,
  ];
  return [
    declare(ServiceAccounts, { metadata: REF }),
    bindClusterRole("kubeadm:node-proxier", "system:node-proxier", [toAccount(REF)]),
    buildConfigMap(REF, config),
    // `kubeadm join` asks for it.
    ...grantConfigMap(REF.name, REF, [BOOTSTRAPPERS]),
    buildDaemonSet(REF, {
      labels: { "k8s-app": REF.name },
      config,
      pod: { hostNetwork: true, serviceAccountName: REF.name, containers: [container], volumes },
    }),
  ];
}

/** The Service `kubernetes` works only once kube-proxy does. */
function buildKubeconfig(apiServer: Endpoint): string {
  const cluster = { server: formatServerUrl(apiServer), "certificate-authority": `${ACCOUNT_DIRECTORY}/ca.crt` };
  return renderKubeconfig("default", cluster, { tokenFile: `${ACCOUNT_DIRECTORY}/token` });
}

/** A colon before the last slash is a registry's port. A tag cannot hold the plus of a build. */
export function addDefaultTag(image: string, version: string): string {
  return /[:@][^/]*$/.test(image) ? image : `${image}:${version.replace("+", "_")}`;
}

function mergeMaps(defaults: Record<string, unknown>, given: Record<string, unknown>): Record<string, unknown> {
  const merged = { ...defaults };
  for (const [key, value] of Object.entries(given)) {
    const own = defaults[key];
    merged[key] = isMap(own) && isMap(value) ? mergeMaps(own, value) : value;
  }
  return merged;
}
