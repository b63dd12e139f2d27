// The agents of k3s and RKE2, which share their files' formats.
import { getMinorVersion } from "@nodeyard/auto-nodes/pools";
import { getContainerRuntime, type Mirror, toYaml } from "@nodeyard/config/karpenter-shim";
import { NodeLabel } from "@nodeyard/types";
import { matchCgroupDriver } from "./cgroup-driver.ts";
import { START_WATCHED_JOIN } from "./checks.ts";
import { defineRegistryAuth } from "./containerd-config.ts";
import { buildRegistryFiles, startContainerd } from "./containerd.ts";
import { type Download, finishDownload, installProgram, startDownload, testVersionMissing } from "./downloads.ts";
import { buildKubeletConfigFile, buildKubeletFlags, getRegistrationTaints } from "./kubelet.ts";
import { NODE_NAME } from "./node-name.ts";
import type { JoinOptions, JoinPlan, MachineFile } from "./plan.ts";
import { buildUnitFile, runIf, RUNTIME_SERVICE, testUnitMissing, writeFile } from "./shell.ts";

type Distribution = "k3s" | "rke2";

export function buildAgentPlan(name: Distribution, join: JoinOptions): JoinPlan {
  const unit = `${name}-agent`;
  const service = [
    ...RUNTIME_SERVICE,
    "TimeoutStartSec=0",
    "LimitNOFILE=1048576",
    `ExecStart=/usr/bin/env ${name} agent`,
  ];
  const kubeletDropIns = `/var/lib/rancher/${name}/agent/etc/kubelet.conf.d`;
  const nameFile = `/etc/rancher/${name}/config.yaml.d/zz-nodeyard-name.yaml`;
  // The agent configures its built-in containerd and its kubelet alike.
  const usesImageContainerd = /\/run\/containerd\//.test(join.settings.joinNode.nodeRegistration.criSocket ?? "");
  const runtime = getContainerRuntime(join.settings);
  const download = buildAgentDownload(name, join.version);
  return {
    files: [
      { path: `/etc/rancher/${name}/config.yaml`, content: toYaml(buildAgentConfig(name, join)) },
      { path: `/etc/rancher/${name}/config.yaml.d/zz-nodeyard.yaml`, content: toYaml(buildOverrides(join)) },
      ...buildKubeletConfigFile(join, `${kubeletDropIns}/50-nodeyard.conf`),
      ...(runtime === "built-in" ? buildRegistriesFile(name, join) : buildRegistryFiles(join)),
    ],
    startDownloads: [
      ...(name === "k3s" ? ['[ "$arch" = amd64 ] && program=k3s || program=k3s-$arch'] : []),
      startDownload(download),
    ],
    install: [
      // k3s brings its own. RKE2's CNI plugins call the machine's.
      ...(name === "rke2" ? ["need iptables"] : []),
      runIf(testUnitMissing(unit), [writeFile(buildUnitFile(unit, service))]),
      "systemctl daemon-reload",
      finishDownload(download),
    ],
    join: [
      ...(runtime === "containerd" ? [...defineRegistryAuth(join), ...startContainerd(join, [])] : []),
      ...(usesImageContainerd ? matchCgroupDriver(join, `${kubeletDropIns}/40-nodeyard-cgroups.conf`) : []),
      ...(join.providerId ? [] : [`printf 'node-name: "%s"\\n' ${NODE_NAME} | save ${nameFile}`]),
      ...START_WATCHED_JOIN,
      `systemctl --no-reload enable ${unit}`,
      // The unit reports that it has started once the agent has joined.
      `systemctl restart ${unit}`,
    ],
  };
}

function buildAgentDownload(name: Distribution, version: string): Download {
  const project = name === "k3s" ? "k3s-io/k3s" : "rancher/rke2";
  const release = `https://github.com/${project}/releases/download/${encodeURIComponent(version)}`;
  return {
    name,
    isMissing: testVersionMissing(`${name} --version`, getMinorVersion(version)),
    url: `${release}/${name === "k3s" ? "$program" : "rke2.linux-$arch.tar.gz"}`,
    checksumUrl: `${release}/sha256sum-$arch.txt`,
    install:
      name === "k3s" ? [installProgram('"$file"', name)] : ['tar -xzf "$file"', installProgram("bin/rke2", name)],
  };
}

function buildAgentConfig(name: Distribution, join: JoinOptions): object {
  const { join: options } = join.settings;
  return {
    server: `https://${join.endpoint}`,
    // In this form, the agent checks the server's CA before it sends the token.
    token: `K10${join.caHashes[0]}::${join.token}`,
    "node-name": join.nodeName,
    "cloud-provider-name": name === "rke2" && options.externalCloudProvider ? "external" : undefined,
  };
}

/** A later file replaces an earlier one's value, or appends to it if the key ends in `+`. So these come after an image's own. */
function buildOverrides(join: JoinOptions): object {
  const { joinNode } = join.settings;
  const flags = buildKubeletFlags(join);
  // As a kubelet flag, they would replace the agent's labels.
  const labels = flags.filter(({ name }) => name === "node-labels");
  return {
    "container-runtime-endpoint": joinNode.nodeRegistration.criSocket,
    "pause-image": joinNode.containerd.pauseImage,
    // The servers' cloud controller keeps this label if a node registers with it, and otherwise enforces "k3s" or "rke2".
    "node-label+": [
      ...labels.flatMap(({ value }) => value.split(",")),
      `${NodeLabel.instanceType}=${join.instanceType.name}`,
    ],
    "node-taint+": getRegistrationTaints(join).map(
      ({ key, value, effect }) => `${key}${value ? `=${value}` : ""}:${effect}`,
    ),
    "kubelet-arg+": flags.filter((flag) => !labels.includes(flag)).map(({ name, value }) => `${name}=${value}`),
  };
}

function buildRegistriesFile(name: Distribution, { settings }: JoinOptions): MachineFile[] {
  const { mirrors, auth } = settings.joinNode.containerd.registry;
  const listHosts = (mirror: Mirror): Mirror["hosts"] =>
    mirror.server ? [...mirror.hosts, { ...mirror, server: mirror.server }] : mirror.hosts;
  const toAgentRegistryName = (registry: string): string => (registry === "_default" ? "*" : registry);
  const configs: Record<string, object> = {};
  // With no server, a mirror's own settings are for the registry itself.
  const servers = Object.entries(mirrors).flatMap(([registry, mirror]) => [
    { ...mirror, server: mirror.server ?? `https://${toAgentRegistryName(registry)}` },
    ...mirror.hosts,
  ]);
  for (const { server, caCert, skipVerify } of servers) {
    const tls = { ca_file: caCert[0], insecure_skip_verify: skipVerify };
    if (caCert.length > 0 || skipVerify) configs[server.split("/")[2] ?? ""] = { tls };
  }
  for (const [host, { identityToken, ...credentials }] of Object.entries(auth)) {
    configs[host] = { ...configs[host], auth: { ...credentials, identity_token: identityToken } };
  }
  const endpoints = Object.entries(mirrors).map(
    ([registry, mirror]) =>
      [toAgentRegistryName(registry), { endpoint: listHosts(mirror).map(({ server }) => server) }] as const,
  );
  if (endpoints.length + Object.keys(configs).length === 0) return [];
  const content = toYaml({ mirrors: Object.fromEntries(endpoints), configs });
  return [{ path: `/etc/rancher/${name}/registries.yaml`, content }];
}
