import { getMinorVersion } from "@nodeyard/auto-nodes/pools";
import { getContainerRuntime, toYaml } from "@nodeyard/config/karpenter-shim";
import { matchCgroupDriver } from "./cgroup-driver.ts";
import { START_WATCHED_JOIN } from "./checks.ts";
import { linkCniDirectory } from "./cni-directory.ts";
import { defineRegistryAuth } from "./containerd-config.ts";
import { buildRegistryFiles, listContainerdDownloads, setUpContainerd, startContainerd } from "./containerd.ts";
import { type Download, finishDownload, installProgram, startDownload, testVersionMissing } from "./downloads.ts";
import { buildKubeletConfigFile, buildKubeletFlags, getRegistrationTaints } from "./kubelet.ts";
import { NODE_NAME } from "./node-name.ts";
import { JOIN_DIRECTORY, type JoinOptions, type JoinPlan } from "./plan.ts";
import { buildUnitFile, runIf, testUnitMissing, writeFile } from "./shell.ts";

const CONFIG_FILE = `${JOIN_DIRECTORY}/join.yaml`;
const PATCHES = "/etc/kubernetes/nodeyard-patches";

/** The paths are those that kubeadm writes to. */
const KUBELET_UNIT = buildUnitFile("kubelet", [
  "EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env",
  "ExecStart=/usr/bin/env kubelet $KUBELET_KUBEADM_ARGS --config=/var/lib/kubelet/config.yaml --kubeconfig=/etc/kubernetes/kubelet.conf --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf",
]);

export function buildKubeadmPlan(join: JoinOptions): JoinPlan {
  const hasContainerd = join.settings.joinNode.containerd.enabled;
  const usesContainerd = getContainerRuntime(join.settings) === "containerd";
  const patches = buildKubeletConfigFile(join, `${PATCHES}/kubeletconfiguration+merge.json`);
  const hasPatches = usesContainerd || patches.length > 0;
  const configuration = { ...buildJoinConfiguration(join), ...(hasPatches && { patches: { directory: PATCHES } }) };
  // `kubeadm reset` would also remove the image's static pods and registry passwords.
  const credentials = [
    "/etc/kubernetes/kubelet.conf",
    "/etc/kubernetes/bootstrap-kubelet.conf",
    "/var/lib/kubelet/pki/*",
    join.settings.joinNode.caCertPath ?? "/etc/kubernetes/pki/ca.crt",
  ];
  const matchRuntime = usesContainerd
    ? [...matchCgroupDriver(join, `${PATCHES}/kubeletconfiguration-cgroups+merge.json`), ...linkCniDirectory()]
    : [];
  const downloads = [
    ...(hasContainerd ? listContainerdDownloads(join) : []),
    buildCniDownload(join),
    buildKubernetesDownload(join, "kubeadm", "version"),
    buildKubernetesDownload(join, "kubelet", "--version"),
  ];
  return {
    files: [{ path: CONFIG_FILE, content: toYaml(configuration) }, ...patches, ...buildRegistryFiles(join)],
    functions: {
      write_units: [
        ...(hasContainerd ? setUpContainerd(join) : []),
        runIf(testUnitMissing("kubelet"), [writeFile(KUBELET_UNIT)]),
      ],
      finish_downloads: downloads.map(finishDownload),
      start_runtime: hasContainerd ? startContainerd(join, matchRuntime) : matchRuntime,
    },
    startDownloads: downloads.map(startDownload),
    install: [
      "need iptables",
      // kubeadm requires it up to 1.31.
      ...(getMinorVersion(join.version) === "v1.31" ? ["need conntrack conntrack-tools"] : []),
      ...(hasContainerd ? defineRegistryAuth(join) : []),
      "write_units",
      "systemctl daemon-reload",
      "finish_downloads",
    ],
    join: [
      "start_runtime",
      ...START_WATCHED_JOIN,
      "systemctl --no-reload enable kubelet",
      // After a reboot the kubelet continues by itself, and must not get its certificate between the check and the removal.
      '[ ! -e "$state.joining" ] || systemctl stop kubelet',
      // A kubelet that has its certificate has joined, and its token may be gone.
      runIf('[ ! -e "$state.joining" ] || [ ! -s /var/lib/kubelet/pki/kubelet-client-current.pem ]', [
        // Only what this join left half done is removed. A machine of another cluster fails kubeadm's checks.
        `[ ! -e "$state.joining" ] || rm -f ${credentials.join(" ")}`,
        "[ -e /etc/kubernetes/kubelet.conf ] || mark joining",
        `kubeadm join --config ${CONFIG_FILE}${join.providerId ? "" : ` --node-name ${NODE_NAME}`}`,
      ]),
      "systemctl start kubelet",
      // It holds the token, and a kubeadm that was interrupted has not removed it.
      "[ ! -s /etc/kubernetes/kubelet.conf ] || rm -f /etc/kubernetes/bootstrap-kubelet.conf",
    ],
  };
}

function buildCniDownload({ settings }: JoinOptions): Download {
  const { cniPlugins } = settings.join.install.versions;
  const url = `https://github.com/containernetworking/plugins/releases/download/v${cniPlugins}/cni-plugins-linux-$arch-v${cniPlugins}.tgz`;
  return {
    name: "cni",
    isMissing: "[ ! -e /opt/cni/bin/loopback ] && [ ! -e /usr/lib/cni/loopback ]",
    url,
    checksumUrl: `${url}.sha256`,
    install: [
      'mkdir cni && tar -xzf "$file" -C cni && mv cni/loopback .',
      'for program in cni/* loopback; do place "$program" "/opt/cni/bin/${program#cni/}"; done',
    ],
  };
}

function buildKubernetesDownload({ version }: JoinOptions, name: string, versionFlag: string): Download {
  const url = `https://dl.k8s.io/release/${version}/bin/linux/$arch/${name}`;
  const isMissing = testVersionMissing(`${name} ${versionFlag}`, getMinorVersion(version));
  return { name, isMissing, url, checksumUrl: `${url}.sha256`, install: [installProgram(name, name)] };
}

function buildJoinConfiguration(join: JoinOptions): object {
  const { endpoint: apiServerEndpoint, token, caHashes: caCertHashes } = join;
  const { caCertPath, skipPhases, nodeRegistration } = join.settings.joinNode;
  return {
    apiVersion: "kubeadm.k8s.io/v1beta4",
    kind: "JoinConfiguration",
    caCertPath,
    skipPhases,
    discovery: { bootstrapToken: { apiServerEndpoint, token, caCertHashes } },
    nodeRegistration: {
      ...nodeRegistration,
      name: join.nodeName,
      taints: getRegistrationTaints(join),
      kubeletExtraArgs: buildKubeletFlags(join),
    },
  };
}
