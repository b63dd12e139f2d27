// What turns plain Debian into a prepared node image that can run inside namespaces.
import { BUSYBOX_IMAGE } from "../../tools/image.ts";
import { IMAGE_ARCHIVE } from "../../tools/machine-root.ts";
import type { MachineSpec } from "../machine.ts";
import { readKernelConfigFiles } from "./kernel-config.ts";
import { GATEWAY, REGISTRY_ADDRESS } from "./network.ts";

const UNITS = "etc/systemd/system";

/** They would touch the kernel, the disks or the network, which are not the machine's own. */
const MASKED_UNITS = `
  apt-daily-upgrade.timer apt-daily.timer console-getty.service dev-hugepages.mount e2scrub_all.timer
  e2scrub_reap.service fstrim.timer getty-static.service networking.service proc-sys-fs-binfmt_misc.automount
  sys-fs-fuse-connections.mount sys-kernel-debug.mount sys-kernel-tracing.mount systemd-binfmt.service
  systemd-journald-audit.socket systemd-modules-load.service systemd-pstore.service systemd-random-seed.service
  systemd-sysctl.service`;

/** Symbolic links, from path to target. */
export function buildSettingsLinks({ isStock }: MachineSpec): Record<string, string> {
  const masks = MASKED_UNITS.trim()
    .split(/\s+/)
    .map((unit) => [`${UNITS}/${unit}`, "/dev/null"] as const);
  const kubelet = { [`${UNITS}/multi-user.target.wants/kubelet.service`]: "../kubelet.service" };
  return { ...Object.fromEntries(masks), ...(!isStock && kubelet) };
}

/** What a stock image lacks of the machines' Debian, as shell patterns. */
export const RUNTIME_FILES =
  `usr/bin/containerd* usr/bin/ctr usr/sbin/runc usr/bin/runc usr/lib/cni etc/containerd/config.toml
  lib/systemd/system/containerd.service ${UNITS}/*.wants/containerd.service`.split(/\s+/);

const REGISTRIES = "etc/containerd/certs.d";
const MIRRORED = ["registry.k8s.io", "ghcr.io", "docker.io", "nodeyard.invalid"];

function renderContainerdConfig({ usesRegistry, needsAddOns }: MachineSpec): string {
  return `version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "${BUSYBOX_IMAGE}"
disable_apparmor = true
restrict_oom_score_adj = true
cni = { bin_dir = "/usr/lib/cni"${needsAddOns ? "" : ', conf_template = "/etc/containerd/pod-network.json"'} }
${usesRegistry ? `registry = { config_path = "/${REGISTRIES}" }\n` : ""}`;
}

/** The lab's registry is also the server, so that containerd tries no other. */
function buildMirrorFiles(): Record<string, string> {
  const url = JSON.stringify(`http://${REGISTRY_ADDRESS}`);
  const text = `server = ${url}\n[host.${url}]\n`;
  return Object.fromEntries(MIRRORED.map((name) => [`${REGISTRIES}/${name}/hosts.toml`, text]));
}

/** Root may lack the capability to raise limits or to lower an OOM score. */
const CONTAINERD_UNIT = `[Service]
OOMScoreAdjust=0
LimitNOFILE=16384
ExecStartPre=
ExecStartPost=/usr/bin/env ctr --namespace k8s.io images import ${IMAGE_ARCHIVE}
`;

/** For a kubelet that shares its kernel and its disk with the computer. */
export const MACHINE_KUBELET_CONFIG = {
  apiVersion: "kubelet.config.k8s.io/v1beta1",
  kind: "KubeletConfiguration",
  evictionHard: { "memory.available": "100Mi", "nodefs.available": "0%", "imagefs.available": "0%" },
  failCgroupV1: false,
  failSwapOn: false,
  imageGCHighThresholdPercent: 100,
  maxOpenFiles: 16_384,
  oomScoreAdj: 0,
};

/** What a lab's own cluster would have told the kubelet, and a name server for CoreDNS to forward to. */
const FOREIGN_CLUSTER_FILES = {
  "etc/kubelet.conf.d/lab.conf": JSON.stringify(MACHINE_KUBELET_CONFIG),
  [`${UNITS}/kubelet.service.d/lab.conf`]: "[Service]\nEnvironment=LAB_ARGS=--config-dir=/etc/kubelet.conf.d\n",
  "etc/resolv.conf": `nameserver ${GATEWAY}\n`,
};

const KUBELET_UNIT = `[Unit]
After=containerd.service
ConditionPathExists=/var/lib/kubelet/config.yaml
StartLimitIntervalSec=0

[Service]
Restart=always
RestartSec=1
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
ExecStart=/usr/local/bin/kubelet $KUBELET_KUBEADM_ARGS $LAB_ARGS --config /var/lib/kubelet/config.yaml \\
  --kubeconfig /etc/kubernetes/kubelet.conf --bootstrap-kubeconfig /etc/kubernetes/bootstrap-kubelet.conf

[Install]
WantedBy=multi-user.target
`;

const POD_NETWORK = {
  cniVersion: "1.0.0",
  name: "pods",
  plugins: [
    {
      type: "bridge",
      isDefaultGateway: true,
      hairpinMode: true,
      ipMasq: true,
      ipam: { type: "host-local", subnet: "{{.PodCIDR}}" },
    },
  ],
};

const CLOUD_INIT = {
  datasource_list: ["NoCloud"],
  network: { config: "disabled" },
  apt: { preserve_sources_list: true },
  growpart: { mode: "off" },
  resize_rootfs: false,
  locale: "C.UTF-8",
  ssh_genkeytypes: ["ed25519"],
};

/** File contents by path in the machine. */
export function buildSettingsFiles(spec: MachineSpec): Record<string, string> {
  const { name, userdata, isStock, usesRegistry, needsAddOns } = spec;
  return {
    ...readKernelConfigFiles(),
    "etc/hostname": `${name}\n`,
    "etc/hosts": `127.0.0.1 localhost ${name}\n`,
    "etc/machine-id": "",
    "etc/resolv.conf": "",
    ...(!isStock && {
      "etc/containerd/config.toml": renderContainerdConfig(spec),
      [`${UNITS}/kubelet.service`]: KUBELET_UNIT,
    }),
    ...(usesRegistry && buildMirrorFiles()),
    ...(needsAddOns && FOREIGN_CLUSTER_FILES),
    "etc/containerd/pod-network.json": JSON.stringify(POD_NETWORK),
    // cloud-init finds its data source with a shell script, which reads only this style of YAML.
    "etc/cloud/cloud.cfg.d/99-lab.cfg": Object.entries(CLOUD_INIT)
      .map(([key, value]) => `${key}: ${JSON.stringify(value)}\n`)
      .join(""),
    [`${UNITS}/containerd.service.d/lab.conf`]: CONTAINERD_UNIT,
    "var/lib/cloud/seed/nocloud/meta-data": JSON.stringify({ "instance-id": name, "local-hostname": name }),
    "var/lib/cloud/seed/nocloud/user-data": userdata,
  };
}
