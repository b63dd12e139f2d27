import { spawnSync } from "node:child_process";
import { gunzipSync } from "node:zlib";
import { configSchema, parseCloudConfig } from "@nodeyard/config/karpenter-shim";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { resolveSettings } from "../settings.ts";
import { buildJoinData } from "./join-data.ts";

function buildData(config: object, version = "v1.34.3", typeUserData = {}, isNative = false) {
  const settings = resolveSettings(configSchema.parse(config), "team");
  const target = { endpoint: "10.0.0.1:9345", caHashes: ["ab12"], cluster: "uid", version };
  const machine = {
    pool: "w",
    nodeName: "w-1",
    providerId: isNative ? undefined : "nodeyard://team/w-1",
    token: "abcdef.0123456789abcdef",
  };
  const data = buildJoinData(
    { ...target, ...machine, settings, instanceType: { name: "large", maxPods: 50, kubeReserved: { cpu: "100m" } } },
    typeUserData,
  );
  const cloudConfig = parse(data.userdata, { version: "1.1" });
  const file = (path: string): string =>
    cloudConfig.write_files.find((each: { path: string }) => each.path === path)?.content;
  return { ...data, cloudConfig, file };
}

const registry = {
  mirrors: { "images.example": { hosts: [{ server: "https://near.example:5000", caCert: ["/etc/near.crt"] }] } },
  auth: { "near.example:5000": { username: "robot", password: "it's" } },
};
const privateNodes = {
  kubelet: { config: { imageMinimumGCAge: "5m" } },
  joinNode: {
    containerd: { pauseImage: "images.example/pause:3", registry },
    nodeRegistration: {
      taints: [{ key: "slow", value: "true", effect: "NoSchedule" }],
      kubeletExtraArgs: [
        { name: "v", value: 2 },
        { name: "node-labels", value: "rack=7,row=b" },
      ],
    },
  },
};

describe.each([
  ["k3s", "v1.34.3+k3s1", "k3s-io/k3s/releases/download/v1.34.3%2Bk3s1/$program"],
  ["rke2", "v1.34.3+rke2r1", "rancher/rke2/releases/download/v1.34.3%2Brke2r1/rke2.linux-$arch.tar.gz"],
])("the data for %s", (method, version, downloadAgent) => {
  const { file, script } = buildData({ join: { method, externalCloudProvider: true }, privateNodes }, version);

  it("has the agent's config, with the CA in the token", () => {
    expect(parse(file(`/etc/rancher/${method}/config.yaml`))).toEqual({
      server: "https://10.0.0.1:9345",
      token: "K10ab12::abcdef.0123456789abcdef",
      "node-name": "w-1",
      ...(method === "rke2" && { "cloud-provider-name": "external" }),
    });
  });

  it("registers the node with its instance type, and comes after an image's own settings", () => {
    const flags = ["v=2", "provider-id=nodeyard://team/w-1", "max-pods=50", "kube-reserved=cpu=100m"];
    expect(parse(file(`/etc/rancher/${method}/config.yaml.d/zz-nodeyard.yaml`))).toEqual({
      "pause-image": "images.example/pause:3",
      "node-label+": ["rack=7", "row=b", "node.kubernetes.io/instance-type=large"],
      "node-taint+": ["karpenter.sh/unregistered:NoExecute", "slow=true:NoSchedule"],
      "kubelet-arg+": method === "k3s" ? [...flags, "cloud-provider=external"] : flags,
    });
  });

  it("looks at the cgroup driver only of a containerd that is not the agent's own", () => {
    const scriptWith = (criSocket: string) =>
      buildData({ join: { method }, privateNodes: { joinNode: { nodeRegistration: { criSocket } } } }, version).script;
    expect(scriptWith("unix:///run/containerd/containerd.sock")).toContain("kubelet.conf.d/40-nodeyard-cgroups.conf");
    expect(scriptWith("/run/k3s/containerd/containerd.sock") + script).not.toContain("containerd config dump");
  });

  it("configures the image's containerd when the agent uses that, with the proxy", () => {
    const joinNode = { ...privateNodes.joinNode, nodeRegistration: { criSocket: "/run/containerd/containerd.sock" } };
    const data = buildData({ join: { method, proxy: { http: "http://p" } }, privateNodes: { joinNode } }, version);
    expect(data.file("/etc/containerd/certs.d/images.example/hosts.toml")).toContain("near.example:5000");
    expect(data.script).toMatch(/containerd\.service\.d\/proxy\.conf.*sandbox_image.*restart containerd/s);
  });

  it("has a mirror's own TLS settings, and the agent's name for every registry", () => {
    const mirrors = { "own.example": { skipVerify: true }, _default: { hosts: [{ server: "https://near.example" }] } };
    const data = buildData({ join: { method }, privateNodes: { joinNode: { containerd: { registry: { mirrors } } } } });
    expect(parse(data.file(`/etc/rancher/${method}/registries.yaml`))).toMatchObject({
      mirrors: { "*": { endpoint: ["https://near.example"] } },
      configs: { "own.example": { tls: { insecure_skip_verify: true } } },
    });
  });

  it("has the registries, the kubelet's drop-in and the server's own release", () => {
    expect(parse(file(`/etc/rancher/${method}/registries.yaml`))).toEqual({
      mirrors: { "images.example": { endpoint: ["https://near.example:5000"] } },
      configs: {
        "near.example:5000": {
          tls: { ca_file: "/etc/near.crt", insecure_skip_verify: false },
          auth: { username: "robot", password: "it's" },
        },
      },
    });
    expect(JSON.parse(file(`/var/lib/rancher/${method}/agent/etc/kubelet.conf.d/50-nodeyard.conf`))).toEqual({
      apiVersion: "kubelet.config.k8s.io/v1beta1",
      kind: "KubeletConfiguration",
      imageMinimumGCAge: "5m",
    });
    expect(script).toContain(downloadAgent);
  });
});

it.each(["kubeadm", "k3s", "rke2"])(
  "makes a valid script for %s, in data that leaves a fifth of 16 kB free",
  (method) => {
    const { script, userdata, file } = buildData({
      join: { method, proxy: { http: "http://proxy.example:3128" } },
      privateNodes,
    });
    const functions = gunzipSync(Buffer.from(file("/var/lib/nodeyard/join/functions.sh"), "base64")).toString();
    for (const input of [script, functions, file("/var/lib/nodeyard/join/join.sh")])
      expect(spawnSync("sh", ["-n"], { input }).status).toBe(0);
    // Whoever removes secrets from a log can find them only in the text.
    expect(functions).not.toMatch(/0123456789abcdef|robot|proxy\.example/);
    expect(userdata.length).toBeLessThan(13_100);
  },
);

it.each([
  ["kubeadm", /^kubeadm join --config \S+ --node-name "\$\(cat "\$state.node-name"\)"$/m],
  ["k3s", /^printf 'node-name: .* \| save \/etc\/rancher\/k3s\/config.yaml.d\//m],
  ["rke2", /^printf 'node-name: .* \| save \/etc\/rancher\/rke2\/config.yaml.d\//m],
])(
  "with a native ID, %s gets its claim's label in place of an ID, and the name that the machine chooses",
  (method, use) => {
    const { script, userdata } = buildData({ join: { method }, privateNodes }, undefined, {}, true);
    expect(spawnSync("sh", ["-n"], { input: script }).status).toBe(0);
    expect(script).toContain("nodeyard.dev/claim=w-1");
    expect(script).not.toContain("provider-id");
    expect(script.slice(script.indexOf("\nchoose_node_name\n"))).toMatch(use);
    expect(userdata.length).toBeLessThan(13_100);
  },
);

it.each(["kubeadm", "k3s", "rke2"])("keeps nothing under /run for %s, which a reboot empties", (method) => {
  expect(buildData({ join: { method }, privateNodes }).userdata).not.toContain("/run/");
});

it("installs containerd's long-term release by default, with the runc and CNI plugins that go with it", () => {
  const releases = buildData({}).script.match(/[\w/]+\/releases\/download\/v[\d.]+/g);
  expect([...new Set(releases)]).toEqual([
    "com/opencontainers/runc/releases/download/v1.5.4",
    "com/containerd/containerd/releases/download/v2.3.9",
    "com/containernetworking/plugins/releases/download/v1.9.1",
  ]);
});

it("gives kubeadm the node's registration, and has it wait for a cloud controller", () => {
  const joinNode = { ...privateNodes.joinNode, skipPhases: ["preflight"] };
  const { file } = buildData({ join: { externalCloudProvider: true }, privateNodes: { joinNode } });
  const { skipPhases, nodeRegistration } = parse(file("/var/lib/nodeyard/join/join.yaml"));
  expect([skipPhases, nodeRegistration.taints]).toMatchObject([
    ["preflight"],
    [{ key: "karpenter.sh/unregistered" }, { key: "slow" }],
  ]);
  expect(nodeRegistration.kubeletExtraArgs).toEqual(
    expect.arrayContaining([
      { name: "v", value: "2" },
      { name: "cloud-provider", value: "external" },
      { name: "node-ip", value: "0.0.0.0" },
    ]),
  );
});

it("merges the user's and the type's cloud-init in before the join", () => {
  const cloudInit =
    "#cloud-config\npackages: [nfs-common]\nruncmd:\n  - first\nwrite_files:\n  - {path: /a, permissions: '0644'}";
  const { cloudConfig, userdata } = buildData({ join: { cloudInit } }, "v1.34.3", {
    packages: ["nvme-cli"],
    runcmd: ["second"],
  });
  expect(cloudConfig).toMatchObject({
    packages: ["nfs-common", "nvme-cli"],
    runcmd: ["first", "second", "sh /var/lib/nodeyard/join/join.sh"],
  });
  expect(cloudConfig.write_files[0]).toEqual({ path: "/a", permissions: "0644" });
  // Terraform modules written for vCluster insert items after this very text.
  expect(userdata).toContain("\nruncmd:\n- first\n");
});

it("leaves the user's cloud-init out for a pool that skips it", () => {
  const { cloudConfig } = buildData({ join: { cloudInit: { packages: ["nfs-common"] }, skipCloudInitFor: ["w"] } });
  expect(cloudConfig.packages).toBeUndefined();
});

it("gives CRI-O the proxy, and does not take containerd's cgroup driver for its", () => {
  const joinNode = { nodeRegistration: { criSocket: "unix:///var/run/crio/crio.sock" } };
  const { script } = buildData({ join: { proxy: { http: "http://p" } }, privateNodes: { joinNode } });
  expect(script).toMatch(/save \/etc\/systemd\/system\/crio\.service\.d\/proxy\.conf.*try-restart crio/s);
  expect(script).not.toContain("config dump");
});

it("runs the user's script and the type's, each from a file of its own outside /run", () => {
  const scripts = ["#!/bin/sh\necho first\n", "#!/bin/sh\necho second\n"] as const;
  const { cloudConfig, file } = buildData({ join: { cloudInit: scripts[0] } }, "v1.34.3", parseCloudConfig(scripts[1]));
  const paths: string[] = cloudConfig.runcmd.slice(0, 2);
  expect([paths.map(file), paths.filter((path) => path.startsWith("/run/"))]).toEqual([scripts, []]);
});

it("backs up the files that it writes outside the directories that a reset cleans", () => {
  const listBackups = (joinNode: object) => buildData({ privateNodes: { joinNode } }).script.match(/(?<=^f=)[^;]+/gm);
  expect(listBackups({ caCertPath: "/etc/kubernetes/ca.crt" })).toBeNull();
  expect(
    listBackups({ caCertPath: "/opt/ca.crt", containerd: { registry: { ...registry, configPath: "/opt/hosts" } } }),
  ).toEqual(["/etc/containerd/config.toml", "/opt/hosts/images.example/hosts.toml", "/opt/ca.crt"]);
});

it("runs the user's commands before the install, before the join and after it", () => {
  const joinNode = { preInstallCommands: ["first"], preJoinCommands: ["second"], postJoinCommands: ["third"] };
  const { script } = buildData({ privateNodes: { joinNode } });
  expect(script.match(/^(hook \w+|need iptables|kubeadm join)/gm)).toEqual([
    "hook first",
    "need iptables",
    "hook second",
    "kubeadm join",
    "hook third",
  ]);
});

it.each(["kubeadm", "k3s", "rke2"])(
  "reloads systemd's units once for %s, and again after preJoinCommands",
  (method) => {
    const listReloads = (joinNode: object) =>
      buildData({ join: { method }, privateNodes: { joinNode } }).script.match(
        /(?<=^(systemctl|hook) )(daemon-reload|enable|mine)/gm,
      );
    expect(listReloads({})).toEqual(["daemon-reload"]);
    expect(listReloads({ preJoinCommands: ["mine"] })).toEqual(["daemon-reload", "mine", "daemon-reload"]);
  },
);

it.each([
  [{}, true],
  [{ failSwapOn: false }, false],
])("with the kubelet config %j switches swap off: %s", (config, expected) => {
  expect(buildData({ privateNodes: { kubelet: { config } } }).script.includes("swapoff")).toBe(expected);
});

it.each([
  ["v1.31.4", true],
  ["v1.32.0", false],
])("at %s installs conntrack: %s", (version, expected) => {
  expect(buildData({}, version).script.includes("need conntrack")).toBe(expected);
});
