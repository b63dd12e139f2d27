// The names, commands and paths are those that flannel's images and its documentation expect.
import { ServiceAccounts } from "@nodeyard/types";
import { buildConfigMap, declare, type Desired, grantRules, toAccount } from "../desired.ts";
import type { Endpoint, TenantSettings } from "../settings.ts";
import {
  buildDaemonSet,
  buildFieldVariable,
  buildPrivilegedNamespace,
  type Container,
  LOOPBACK,
  XTABLES_LOCK,
} from "./daemon-set.ts";

const namespace = "kube-flannel";
const ACCOUNT = { namespace, name: "flannel" };
const CONFIG_MAP = { namespace, name: "kube-flannel-cfg" };
const CONFIG_MOUNT = { name: "flannel-cfg", mountPath: "/etc/kube-flannel/" };
/** Near the kubelet's ports. flannel's usual 8081 is one that users' pods ask for. */
const HEALTH_PORT = 10_271;

const RULES = [
  { apiGroups: [""], resources: ["pods"], verbs: ["get"] },
  { apiGroups: [""], resources: ["nodes"], verbs: ["get", "list", "watch"] },
  { apiGroups: [""], resources: ["nodes/status"], verbs: ["patch"] },
];

const CNI_CONFIG = {
  name: "cbr0",
  cniVersion: "0.3.1",
  plugins: [
    { type: "flannel", delegate: { hairpinMode: true, isDefaultGateway: true } },
    { type: "portmap", capabilities: { portMappings: true } },
  ],
};

type Options = NonNullable<TenantSettings["addOns"]["flannel"]>;

export function buildFlannel(
  { network }: TenantSettings,
  { image, initImage }: Options,
  apiServer: Endpoint,
): Desired[] {
  const config = {
    "cni-conf.json": JSON.stringify(CNI_CONFIG),
    "net-conf.json": JSON.stringify({ Network: network.podCIDR, EnableNFTables: false, Backend: { Type: "vxlan" } }),
  };
  const initContainers = [
    {
      name: "install-cni-plugin",
      image: initImage,
      command: ["cp"],
      args: ["-f", "/flannel", "/opt/cni/bin/flannel"],
      volumeMounts: [{ name: "cni-plugin", mountPath: "/opt/cni/bin" }],
    },
    {
      name: "install-cni",
      image,
      command: ["/opt/bin/install-conf"],
      args: ["/etc/kube-flannel/cni-conf.json", "/etc/cni/net.d/10-flannel.conflist"],
      volumeMounts: [{ name: "cni", mountPath: "/etc/cni/net.d" }, CONFIG_MOUNT],
    },
  ];
  const volumes = [
    { name: "run", hostPath: { path: "/run/flannel" } },
    { name: "cni-plugin", hostPath: { path: "/opt/cni/bin" } },
    { name: "cni", hostPath: { path: "/etc/cni/net.d" } },
    { name: CONFIG_MOUNT.name, configMap: { name: CONFIG_MAP.name } },
    XTABLES_LOCK.volume,
  ];
  const containers = [buildDaemon(image, apiServer)];
  return [
    buildPrivilegedNamespace(namespace),
    declare(ServiceAccounts, { metadata: ACCOUNT }),
    ...grantRules({ name: ACCOUNT.name }, RULES, [toAccount(ACCOUNT)]),
    buildConfigMap(CONFIG_MAP, config),
    buildDaemonSet(
      { namespace, name: "kube-flannel-ds" },
      {
        labels: { app: "flannel" },
        config,
        pod: { hostNetwork: true, serviceAccountName: ACCOUNT.name, initContainers, containers, volumes },
      },
    ),
  ];
}

function buildDaemon(image: string, apiServer: Endpoint): Container {
  const health = { host: LOOPBACK, port: HEALTH_PORT };
  return {
    name: "kube-flannel",
    image,
    command: ["/opt/bin/flanneld"],
    args: ["--ip-masq", "--kube-subnet-mgr", `--healthz-port=${HEALTH_PORT}`],
    env: [
      buildFieldVariable("POD_NAME", "metadata.name"),
      buildFieldVariable("POD_NAMESPACE", "metadata.namespace"),
      { name: "EVENT_QUEUE_DEPTH", value: "5000" },
      { name: "CONT_WHEN_CACHE_NOT_READY", value: "false" },
      // It starts beside kube-proxy, and a call to the Service before that has written its rules would hang.
      { name: "KUBERNETES_SERVICE_HOST", value: apiServer.host },
      { name: "KUBERNETES_SERVICE_PORT", value: String(apiServer.port) },
    ],
    livenessProbe: { httpGet: { ...health, path: "/healthz" }, initialDelaySeconds: 10, periodSeconds: 30 },
    readinessProbe: { httpGet: { ...health, path: "/readyz" }, periodSeconds: 5 },
    resources: { requests: { cpu: "20m", memory: "50Mi" } },
    securityContext: { capabilities: { add: ["NET_ADMIN", "NET_RAW"] } },
    volumeMounts: [{ name: "run", mountPath: "/run/flannel" }, CONFIG_MOUNT, XTABLES_LOCK.mount],
  };
}
