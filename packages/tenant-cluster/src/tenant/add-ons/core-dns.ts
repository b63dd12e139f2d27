import { type Service, ServiceAccounts, Services } from "@nodeyard/types";
import { buildConfigMap, declare, type Desired, grantRules, SYSTEM_NAMESPACE, toAccount } from "../desired.ts";
import { computeDnsAddress } from "../join.ts";
import type { TenantSettings } from "../settings.ts";
import { buildDaemonSet, type Container } from "./daemon-set.ts";

const REF = { namespace: SYSTEM_NAMESPACE, name: "coredns" };
const LABELS = { "k8s-app": "kube-dns" };

const PORTS = [
  { name: "dns", port: 53, protocol: "UDP" },
  { name: "dns-tcp", port: 53, protocol: "TCP" },
  { name: "metrics", port: 9153, protocol: "TCP" },
];

const RULES = [
  { apiGroups: [""], resources: ["endpoints", "services", "pods", "namespaces"], verbs: ["list", "watch"] },
  { apiGroups: ["discovery.k8s.io"], resources: ["endpointslices"], verbs: ["list", "watch"] },
];

type Options = NonNullable<TenantSettings["addOns"]["coreDns"]>;

export function buildCoreDns({ network, version }: TenantSettings, options: Options): Desired[] {
  const config = { Corefile: options.corefile || renderCorefile(network.clusterDomain) };
  const container: Container = {
    name: REF.name,
    image: options.image,
    command: ["/coredns", "-conf", "/etc/coredns/Corefile"],
    ports: PORTS.map(({ port, ...rest }) => ({ ...rest, containerPort: port })),
    livenessProbe: { ...buildProbe(config.Corefile, "health", 8080), initialDelaySeconds: 60, timeoutSeconds: 5 },
    // A new node's first pods wait for it.
    readinessProbe: { ...buildProbe(config.Corefile, "ready", 8181), periodSeconds: 1, timeoutSeconds: 5 },
    resources: options.resources,
    securityContext: {
      allowPrivilegeEscalation: false,
      capabilities: { add: ["NET_BIND_SERVICE"], drop: ["ALL"] },
      readOnlyRootFilesystem: true,
    },
    volumeMounts: [{ name: "config", mountPath: "/etc/coredns", readOnly: true }],
  };
  const volumes = [{ name: "config", configMap: { name: REF.name } }];
  return [
    declare(ServiceAccounts, { metadata: REF }),
    ...grantRules({ name: "system:coredns" }, RULES, [toAccount(REF)]),
    buildConfigMap(REF, config),
    declare(Services, {
      metadata: { namespace: SYSTEM_NAMESPACE, name: "kube-dns", labels: LABELS },
      spec: {
        type: "ClusterIP",
        clusterIP: computeDnsAddress(network.serviceCIDR),
        selector: LABELS,
        ports: PORTS.map((each) => ({ ...each, targetPort: each.port })),
        ...selectRouting(version),
      },
    }),
    buildDaemonSet(REF, {
      labels: LABELS,
      config,
      pod: { dnsPolicy: "Default", serviceAccountName: REF.name, containers: [container], volumes },
    }),
  ];
}

/**
 * A pod that tolerates every taint is not drained, so it is an endpoint until after its machine is destroyed. Each node
 * therefore asks its own. From 1.34 on, a node whose own is not yet Ready can ask the others.
 */
export function selectRouting(version: string): Service["spec"] {
  return Number(version.split(".")[1]) >= 34
    ? { internalTrafficPolicy: "Cluster", trafficDistribution: "PreferSameNode" }
    : { internalTrafficPolicy: "Local" };
}

/** A user's Corefile may lack the plugin, or give it another port. */
function buildProbe(corefile: string, plugin: string, port: number): Container["livenessProbe"] {
  const hasPlugin = new RegExp(String.raw`^\s*${plugin}( +:${port})? *\{?$`, "m").test(corefile);
  return hasPlugin ? { httpGet: { path: `/${plugin}`, port } } : { tcpSocket: { port: 53 } };
}

function renderCorefile(clusterDomain: string): string {
  return `.:53 {
    errors
    health {
        lameduck 5s
    }
    ready
    kubernetes ${clusterDomain} in-addr.arpa ip6.arpa {
        pods insecure
        fallthrough in-addr.arpa ip6.arpa
        ttl 30
    }
    prometheus :9153
    forward . /etc/resolv.conf {
        max_concurrent 1000
    }
    cache 30 {
        disable success ${clusterDomain}
        disable denial ${clusterDomain}
    }
    loop
    reload
    loadbalance
}
`;
}
