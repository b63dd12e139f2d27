import { ServiceAccounts } from "@nodeyard/types";
import { declare, type Desired, SYSTEM_NAMESPACE } from "../desired.ts";
import { type Endpoint, type TenantSettings, TUNNEL_SERVER_NAME } from "../settings.ts";
import { buildDaemonSet, buildFieldVariable, LOOPBACK } from "./daemon-set.ts";

/** The server's flags name this account and this audience. */
const REF = { namespace: SYSTEM_NAMESPACE, name: "konnectivity-agent" };
const AUDIENCE = "system:konnectivity-server";
const DIRECTORY = "/var/run/secrets/konnectivity";
const [HEALTH_PORT, ADMIN_PORT] = [10_272, 10_273];

export function buildKonnectivityAgent({ addOns }: TenantSettings, tunnel: Endpoint): Desired[] {
  const { image, extraArgs } = addOns.konnectivityAgent;
  const health = { host: LOOPBACK, port: HEALTH_PORT };
  const container = {
    name: REF.name,
    image,
    command: [
      "/proxy-agent",
      `--proxy-server-host=${TUNNEL_SERVER_NAME}`,
      `--proxy-server-port=${tunnel.port}`,
      `--ca-cert=${DIRECTORY}/ca.crt`,
      `--service-account-token-path=${DIRECTORY}/token`,
      // The API server calls a kubelet at this address.
      "--agent-identifiers=ipv4=$(HOST_IP)",
      // It looks for new servers without end, and each look costs a TokenReview.
      "--sync-forever",
      "--sync-interval=3s",
      // The server hangs up on an agent that pings more often than every 30 s.
      "--keepalive-time=40s",
      `--health-server-host=${LOOPBACK}`,
      `--health-server-port=${HEALTH_PORT}`,
      `--admin-bind-address=${LOOPBACK}`,
      `--admin-server-port=${ADMIN_PORT}`,
      ...extraArgs,
    ],
    // The kubelet holds the container back while its node has no address.
    env: [buildFieldVariable("HOST_IP", "status.hostIP")],
    livenessProbe: { httpGet: { ...health, path: "/healthz" }, initialDelaySeconds: 15, timeoutSeconds: 15 },
    readinessProbe: { httpGet: { ...health, path: "/readyz" }, periodSeconds: 5, timeoutSeconds: 5 },
    resources: { requests: { cpu: "10m", memory: "24Mi" } },
    securityContext: {
      runAsUser: 65_532,
      allowPrivilegeEscalation: false,
      capabilities: { drop: ["ALL"] },
      readOnlyRootFilesystem: true,
    },
    volumeMounts: [{ name: "credentials", mountPath: DIRECTORY, readOnly: true }],
  };
  const sources = [
    { serviceAccountToken: { audience: AUDIENCE, expirationSeconds: 3600, path: "token" } },
    { configMap: { name: "kube-root-ca.crt" } },
  ];
  return [
    declare(ServiceAccounts, { metadata: REF }),
    buildDaemonSet(REF, {
      labels: { "k8s-app": REF.name },
      pod: {
        hostNetwork: true,
        // A webhook's URL resolves as on a kubeadm control plane: by the machine's resolver, also while CoreDNS is down.
        dnsPolicy: "Default",
        hostAliases: tunnel.addresses.map((ip) => ({ ip, hostnames: [TUNNEL_SERVER_NAME] })),
        serviceAccountName: REF.name,
        automountServiceAccountToken: false,
        containers: [container],
        volumes: [{ name: "credentials", projected: { sources } }],
      },
    }),
  ];
}
