// The keys that charts/tenant-cluster refuses. The chart gets this table through `npm run generate`.
import { ETCD, nestPaths } from "./key-paths.ts";

export interface UnsupportedKey {
  /** The cause and the fix. */
  advice: string;
  /** vCluster's default, without its empty parts. It is accepted, so that a copy of vCluster's values installs. */
  accepted?: unknown;
}

const refuse = (advice: string, accepted?: unknown): UnsupportedKey => ({ advice, accepted });
const ON = { enabled: true };

const UPSTREAM = "The control plane is upstream's Kubernetes, from its own images.";
const OTHER_DISTRO = refuse(`${UPSTREAM} Remove it, and set controlPlane.distro.k8s.version.`);
const OTHER_STORE = refuse("The data is in the release's own etcd. Remove it, and see backingStore.etcd.deploy.");
const ROUTE = refuse(
  "Machines need two TCP ports. Use a Service of type LoadBalancer or NodePort, or set controlPlane.endpoint.",
);
const ALWAYS_RUNS = refuse("A cluster cannot work without it. Remove it.", true);
const COMMAND = refuse("The chart sets each program's command. Add flags with extraArgs.");
const OTHER_IMAGES = `${UPSTREAM} For a mirror, set controlPlane.advanced.defaultImageRegistry.`;
const SECURITY = "The pods have a fixed security context, at the restricted Pod Security level. Remove it.";
const FIXED_POD = "The chart does not change this part of its pods. Remove it.";
const FIXED_SERVICES = "Each etcd member has a fixed Service, and there is no headless one. Remove it.";
const FIXED_PORTS = "The chart sets the Service's ports and selector. Use httpsNodePort and konnectivityNodePort.";
const EVERY_NODE = "The add-on is a DaemonSet on every node, so that it keeps no machine alive. Remove it.";
const FIXED_ADD_ON = refuse("The add-on has no such setting. Remove it, or switch the add-on off and run your own.");
const FIXED_AGENT = refuse("The agent has only image and extraArgs. Remove it.");
const NOT_BUNDLED = refuse("The chart does not bring it. Remove it, and install it in the tenant.");
const SHARED_NODES = "It is for pods on the host's nodes, and this cluster has its own. Remove it.";
const LEASE = "The programs have their own leases. Set --leader-elect flags in their extraArgs.";
const OWN_ACCOUNTS = refuse("Each service has its own ServiceAccount and permissions. Remove it.");

const KUBECONFIG = {
  insecure: refuse("The kubeconfig always checks the server. Add its name to controlPlane.proxy.extraSANs."),
  serviceAccount: refuse("The kubeconfig has a client certificate. For a token, run nodeyard connect --print."),
};

const WORKLOAD = {
  enableServiceLinks: refuse(FIXED_POD, true),
  "scheduling.podManagementPolicy": refuse(FIXED_POD, "Parallel"),
};

const SCHEDULING = {
  nodeSelector: refuse(EVERY_NODE),
  tolerations: refuse(EVERY_NODE),
};

export const UNSUPPORTED_KEYS: Record<string, UnsupportedKey> = {
  ...nestPaths("controlPlane", {
    "distro.k3s": OTHER_DISTRO,
    "distro.k0s": OTHER_DISTRO,
    standalone: refuse("The control plane runs as pods on the host. Remove it.", {
      dataDir: "/var/lib/vcluster",
      joinNode: { ...ON, containerd: ON },
    }),
    "backingStore.database": OTHER_STORE,
    "backingStore.etcd.embedded": OTHER_STORE,
    "backingStore.etcd.external": OTHER_STORE,
    "backingStore.etcd.deploy.service": refuse(FIXED_SERVICES, ON),
    "backingStore.etcd.deploy.headlessService": refuse(FIXED_SERVICES),
    "proxy.bindAddress": refuse("The API server listens on every address of its pod. Remove it.", "0.0.0.0"),
    "proxy.port": refuse("The API server listens on 8443, behind the Service's 443. Remove it.", 8443),
    hostPathMapper: refuse(SHARED_NODES),
    ingress: ROUTE,
    tlsRoute: ROUTE,
    "service.enabled": refuse("Machines and the shim reach the cluster through it. Remove it.", true),
    "service.kubeletNodePort": refuse(SHARED_NODES),
    "service.spec.ports": refuse(FIXED_PORTS),
    "service.spec.selector": refuse(FIXED_PORTS),
    serviceMonitor: refuse("The API server is not scraped. For nodeyard's own metrics, set metrics.serviceMonitor."),
  }),
  ...nestPaths("controlPlane.distro.k8s", {
    "image.registry": refuse(OTHER_IMAGES, "ghcr.io"),
    "image.repository": refuse(OTHER_IMAGES, "loft-sh/kubernetes"),
    imagePullPolicy: refuse(
      "There is no container that copies programs. Set controlPlane.statefulSet.imagePullPolicy.",
    ),
    env: refuse("There is no container that copies programs. Set controlPlane.statefulSet.env."),
    resources: refuse("There is no container that copies programs. Set controlPlane.statefulSet.resources.", {
      limits: { cpu: "100m", memory: "256Mi" },
      requests: { cpu: "40m", memory: "64Mi" },
    }),
    securityContext: refuse(SECURITY),
    "apiServer.enabled": ALWAYS_RUNS,
    "apiServer.command": COMMAND,
    "controllerManager.enabled": ALWAYS_RUNS,
    "controllerManager.command": COMMAND,
    "scheduler.command": COMMAND,
  }),
  ...nestPaths("controlPlane.statefulSet", {
    ...WORKLOAD,
    image: refuse(OTHER_IMAGES, { registry: "ghcr.io", repository: "loft-sh/vcluster-pro" }),
    command: COMMAND,
    args: COMMAND,
    workingDir: refuse(FIXED_POD),
    dnsPolicy: refuse(FIXED_POD),
    dnsConfig: refuse(FIXED_POD),
    initContainers: refuse(FIXED_POD),
    sidecarContainers: refuse(FIXED_POD),
    runtimeClassName: refuse(FIXED_POD),
    "highAvailability.leaseDuration": refuse(LEASE, 60),
    "highAvailability.renewDeadline": refuse(LEASE, 40),
    "highAvailability.retryPeriod": refuse(LEASE, 15),
    security: refuse(SECURITY),
    probes: refuse("Each program has its own fixed probes. Remove it.", {
      livenessProbe: { ...ON, failureThreshold: 60, initialDelaySeconds: 60, timeoutSeconds: 3, periodSeconds: 2 },
      readinessProbe: { ...ON, failureThreshold: 60, timeoutSeconds: 3, periodSeconds: 2 },
      startupProbe: { ...ON, failureThreshold: 300, timeoutSeconds: 3, periodSeconds: 6 },
    }),
    "persistence.volumeClaim": refuse(`The data is etcd's. Set ${ETCD}.persistence.volumeClaim.`, {
      enabled: "auto",
      retentionPolicy: "Retain",
      size: "5Gi",
      accessModes: ["ReadWriteOnce"],
    }),
    "persistence.volumeClaimTemplates": refuse("The control plane is a Deployment. Use persistence.addVolumes."),
    "persistence.dataVolume": refuse(`The data is etcd's. Set ${ETCD}.persistence.volumeClaim.`),
    "persistence.binariesVolume": refuse(`${UPSTREAM} Remove it.`, [{ name: "binaries", emptyDir: {} }]),
  }),
  ...nestPaths(ETCD, {
    ...WORKLOAD,
    enabled: ALWAYS_RUNS,
    security: refuse(SECURITY),
    "persistence.volumeClaim.enabled": refuse("Without a volume, a restart would lose the cluster. Remove it.", true),
    "persistence.volumeClaim.retentionPolicy": refuse(
      "An uninstall always keeps the data. Remove it, and delete the claims yourself afterwards.",
      "Retain",
    ),
    "persistence.volumeClaimTemplates": refuse("etcd has two fixed volumes. Set persistence.volumeClaim."),
    "persistence.addVolumes": refuse(FIXED_POD),
    "persistence.addVolumeMounts": refuse(FIXED_POD),
  }),
  ...nestPaths("controlPlane.coredns", {
    embedded: refuse("CoreDNS runs on the cluster's nodes. Remove it."),
    overwriteManifests: FIXED_ADD_ON,
    priorityClassName: FIXED_ADD_ON,
    security: FIXED_ADD_ON,
    service: { ...FIXED_ADD_ON, accepted: { spec: { type: "ClusterIP" } } },
    ...nestPaths("deployment", {
      ...SCHEDULING,
      replicas: refuse(EVERY_NODE, 1),
      affinity: refuse(EVERY_NODE),
      topologySpreadConstraints: refuse(EVERY_NODE, [
        {
          maxSkew: 1,
          topologyKey: "kubernetes.io/hostname",
          whenUnsatisfiable: "DoNotSchedule",
          labelSelector: { matchLabels: { "k8s-app": "vcluster-kube-dns" } },
        },
      ]),
      labels: FIXED_ADD_ON,
      annotations: FIXED_ADD_ON,
      pods: FIXED_ADD_ON,
    }),
  }),
  ...nestPaths("controlPlane.advanced", {
    serviceAccount: refuse("The chart makes the pods' accounts. For pull secrets, set image.pullSecrets.", ON),
    workloadServiceAccount: refuse(SHARED_NODES, ON),
    headlessService: refuse("The control plane has no headless Service. Remove it."),
    "konnectivity.server.enabled": refuse("The tunnel keeps the tenant out of the host's network. Remove it.", true),
    ...nestPaths("konnectivity.agent", {
      ...SCHEDULING,
      enabled: refuse("The API server reaches nodes and webhooks only through it. Remove it.", true),
      replicas: refuse(EVERY_NODE, 1),
      imagePullPolicy: FIXED_AGENT,
      priorityClassName: FIXED_AGENT,
      extraEnv: FIXED_AGENT,
    }),
    "cloudControllerManager.kubeOvn": refuse("cloud-controller does not know Kube-OVN. See loadBalancer.backEnd."),
    registry: refuse("The control plane serves no images. Set privateNodes.joinNode.containerd.registry.mirrors."),
    kubeVip: ROUTE,
    globalMetadata: refuse("Not every object can be annotated. Set podAnnotations, or a section's own annotations."),
    podDisruptionBudget: refuse("Each workload has a budget of one unavailable pod. Remove it."),
  }),
  ...nestPaths("networking", {
    replicateServices: refuse(SHARED_NODES),
    resolveDNS: refuse("CoreDNS is upstream's. Write the rule in controlPlane.coredns.overwriteConfig."),
    "advanced.fallbackHostCluster": refuse(SHARED_NODES),
    "advanced.proxyKubelets": refuse(SHARED_NODES, { byHostname: true, byIP: true }),
  }),
  ...nestPaths("deploy", {
    ...nestPaths("kubeProxy", {
      ...SCHEDULING,
      imagePullPolicy: FIXED_ADD_ON,
      priorityClassName: FIXED_ADD_ON,
      extraEnv: FIXED_ADD_ON,
    }),
    "cni.flannel.imagePullPolicy": FIXED_ADD_ON,
    "localPathProvisioner.imagePullPolicy": FIXED_ADD_ON,
    "localPathProvisioner.nodePath": FIXED_ADD_ON,
    metallb: refuse("The chart does not bring it. Install it in the tenant, or set loadBalancer.backEnd to host."),
    csi: NOT_BUNDLED,
    ingressNginx: NOT_BUNDLED,
    metricsServer: NOT_BUNDLED,
    volumeSnapshotController: NOT_BUNDLED,
    argoCD: NOT_BUNDLED,
  }),
  ...nestPaths("exportKubeConfig", {
    ...KUBECONFIG,
    ...nestPaths("additionalSecrets[]", KUBECONFIG),
    secret: refuse("vCluster has deprecated it. List the Secret under additionalSecrets."),
  }),
  snapshots: refuse("Backups go to volumes of the release. Set backups.schedule and backups.keep."),
  tenant: refuse("The tenant is this release, and has its name. Remove it."),
  "privateNodes.enabled": refuse("This cluster has only nodes of its own. Set it to true.", true),
  "join.endpoint": refuse("The cluster publishes its own address. Set controlPlane.endpoint."),
  "join.method": refuse("This control plane is joined with kubeadm. Remove it.", "kubeadm"),
  "loadBalancer.nginx": refuse("The back end nginx does not run here. Remove it."),
  "serviceAccount.name": OWN_ACCOUNTS,
  "pod.serviceAccount.name": OWN_ACCOUNTS,
};

/** Nothing under one of these is refused while it has `enabled: false`. */
export const OPTIONAL_SECTIONS = [
  "controlPlane.coredns",
  "controlPlane.advanced.cloudControllerManager",
  "deploy.kubeProxy",
  "deploy.cni.flannel",
  "deploy.localPathProvisioner",
];
