import { chmodSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  ARCH,
  AutoNodesEnvironment,
  BUSYBOX_IMAGE,
  KUBERNETES,
  type RealMachine,
  run,
  SMALL,
  until,
} from "@nodeyard/lab";
import { ConfigMaps, Secrets } from "@nodeyard/types";
import { beforeEach, describe, expect, it, onTestFinished } from "vitest";
import { listNodeClaims, poolsConfig, small } from "../support/auto-nodes.ts";
import { labForFile } from "../support/lab.ts";
import { bestTier, requireRealMachines } from "../support/tier.ts";

const lab = await labForFile(bestTier.tier);
const env = await AutoNodesEnvironment.start(lab);
const { cloud, tenant } = env;
const mirror = bestTier.tier === "real" ? await lab.addMirror() : undefined;
const versions = { containerd: "1.6.20", runc: "1.1.5", cniPlugins: "1.1.1" };
await mirror?.publishNodePrograms(versions);
beforeEach(requireRealMachines);

const waitForGuest = (pool: string) =>
  until(
    "a machine",
    () => [...cloud.machines.values()].find(({ claim }) => claim.spec.pool === pool)?.guest as RealMachine,
  );
const readFile = (guest: RealMachine, path: string) => guest.exec("cat", path);

// What containerd needs inside a lab machine, and nowhere else.
const CRI = 'plugins."io.containerd.grpc.v1.cri"';
const labSettings = `grep -q disable_apparmor /etc/containerd/config.toml || {
  sed -i '/^sandbox_image/a disable_apparmor = true\\nrestrict_oom_score_adj = true' /etc/containerd/config.toml
  printf '[${CRI}.cni]\\nconf_template = "/etc/containerd/pod-network.json"\\n' >>/etc/containerd/config.toml
}`;
// The machine then looks like a VM that wants a guest agent, and its package manager records its arguments and installs an empty program.
const asVm = `mkdir -p /dev/virtio-ports && touch /dev/virtio-ports/org.qemu.guest_agent.0
printf '#!/bin/sh\\necho "$@" >>/root/packages\\n[ $2 != install ] || ln -s /bin/true /usr/local/bin/$(echo $3 | sed s/guest-agent/ga/)\\n' >/usr/local/bin/apt-get && chmod +x /usr/local/bin/apt-get`;
// The prepared image has a GPU runtime, and another pause image than the config names.
const asGpuImage = `[ ! -e /usr/bin/containerd ] || {
  sed -i '/^sandbox_image/s/=.*/= "image.invalid\\/pause:1"/' /etc/containerd/config.toml
  printf '[${CRI}.containerd.runtimes.%s]\\nruntime_type = "io.containerd.runc.v2"\\n' runc nvidia >>/etc/containerd/config.toml
}`;
const recordStep = (step: string) =>
  `echo "${step} $(command -v kubeadm) $(ls /etc/kubernetes/kubelet.conf 2>/dev/null)" >>/root/steps`;

/** Stands in for a reboot: the services die, and those of a boot start again. cloud-init is the real one. */
const REBOOT = `units="cloud-init-local cloud-init cloud-config cloud-final containerd kubelet"
systemctl kill --signal KILL $units; systemctl stop $units; systemctl reset-failed
rm -rf /run/nodeyard /run/cloud-init/status.json /run/cloud-init/result.json
systemctl start --no-block $units`;

/** It leaves out cloud-init's own copy of its data. */
function findFilesWithToken(guest: RealMachine) {
  const [, token] = /token: (\S+)/.exec(cloud.machines.get(guest.name)!.join.userdata)!;
  const places = "/etc/kubernetes /var/lib/kubelet/*.* /var/lib/nodeyard /var/lib/cloud/scripts /run/nodeyard";
  return guest.exec("sh", "-c", `grep -rlsF ${token} ${places} || true`);
}

describe("kubeadm on real machines", () => {
  it("joins a stock image from the mirror, and a prepared one with no download", { timeout: 240_000 }, async () => {
    await env.applyProvider("images", [{ ...small, overhead: { kubeReserved: { cpu: "250m" } } }]);
    cloud.behaviours.set("images", ({ spec }) => ({ isStock: spec.pool === "stock" }));
    const cloudInit = {
      write_files: [{ path: "/root/mine", content: "no" }],
      runcmd: ["echo cloud-init >>/root/steps"],
    };
    const registry = {
      mirrors: { "images.example": { hosts: [{ server: "https://near.example", skipVerify: true }] } },
      auth: { "near.example": { username: "robot", password: 's3"cret' } },
    };
    const nodeLabels = { "example.org/note": "a-b" };
    const config = poolsConfig(
      { stock: { provider: "images", nodeLabels }, prepared: { provider: "images" } },
      { join: { install: { mirror: mirror!.url, versions }, cloudInit } },
    );
    const joinNode = {
      preInstallCommands: [asVm, asGpuImage, recordStep("pre-install")],
      preJoinCommands: [labSettings, recordStep("pre-join")],
      postJoinCommands: [recordStep("post-join")],
      containerd: { pauseImage: BUSYBOX_IMAGE, registry },
    };
    const kubelet = { config: { maxPods: 42, systemReserved: { memory: "64Mi" } } };
    await env.startShim({ ...config, privateNodes: { ...config.privateNodes, joinNode, kubelet } });
    await Promise.all([env.deploy("stock"), env.deploy("prepared")]);
    for (const pool of ["stock", "prepared"])
      await expect.poll(() => env.listPodNodes(pool), { timeout: 150_000 }).toHaveLength(1);

    const [stock, prepared] = [await waitForGuest("stock"), await waitForGuest("prepared")];
    await expect.poll(() => readFile(stock, "/root/steps")).toContain("post-join");
    expect((await readFile(stock, "/root/steps")).trim().split(/ *\n/)).toEqual([
      "cloud-init",
      "pre-install",
      "pre-join /usr/local/bin/kubeadm",
      "post-join /usr/local/bin/kubeadm /etc/kubernetes/kubelet.conf",
    ]);
    expect([mirror!.listRequests(stock.address).length, mirror!.listRequests(prepared.address)]).toEqual([10, []]);
    expect([await readFile(stock, "/root/mine"), await readFile(stock, "/root/packages")]).toEqual([
      "no",
      expect.stringContaining("install qemu-guest-agent"),
    ]);
    for (const guest of [stock, prepared]) {
      const dump = await guest.exec("containerd", "config", "dump");
      expect(dump).toMatch(/configs\."near\.example"\.auth\][^[]*password = "s3\\"cret"/);
      expect(dump).toContain('config_path = "/etc/containerd/certs.d"');
      expect(dump.includes("runtimes.nvidia]")).toBe(guest === prepared);
      const plugins = await guest.exec("readlink", "-e", "/opt/cni/bin");
      expect(dump).toContain(`bin_dir = "${plugins.trim()}"`);
    }
    expect(await readFile(stock, "/etc/containerd/certs.d/images.example/hosts.toml")).toContain(
      '[host."https://near.example"]',
    );

    // The kubelet reserves what Karpenter expects, less the kernel's share, which a lab machine does not lose.
    const [node] = await env.listNodes("stock");
    expect(node).toMatchObject({
      metadata: { labels: nodeLabels },
      status: {
        nodeInfo: { kubeletVersion: `v${KUBERNETES.version}` },
        allocatable: { cpu: "1750m", memory: "1884Mi", pods: "42" },
      },
    });
    expect((await listNodeClaims(env, "stock"))[0]).toMatchObject({
      status: { allocatable: { cpu: "1750m", pods: "42" } },
    });
    const { userdata, script } = cloud.machines.get(stock.name)!.join;
    expect(userdata + script).not.toContain("example.org/note");
    await expect.poll(() => tenant.client.list(Secrets, { namespace: "kube-system" })).toEqual([]);
    await expect.poll(() => findFilesWithToken(stock)).toBe("");
    await Promise.all([stock, prepared].map(({ name }) => cloud.switchOff(name)));
  });

  it("finishes after a reboot at each step, with the image's cgroup driver", { timeout: 240_000 }, async () => {
    const kubeletConfig = { namespace: "kube-system", name: "kubelet-config" };
    const { data } = (await tenant.client.get(ConfigMaps, kubeletConfig))!;
    const [imageDriver] = /cgroupDriver: \w+/.exec(data!.kubelet!)!;
    const otherDriver = `cgroupDriver: ${imageDriver.endsWith("systemd") ? "cgroupfs" : "systemd"}`;
    const kubelet = data!.kubelet!.replace(imageDriver, otherDriver);
    await tenant.client.patch(ConfigMaps, kubeletConfig, { data: { kubelet } });
    onTestFinished(async () => void (await tenant.client.patch(ConfigMaps, kubeletConfig, { data })));

    const hangOnce = (step: string) => `[ -e /root/${step} ] || { touch /root/${step}; sleep 4000; }`;
    // The first join is interrupted when it has written its files.
    const kubeadm = `#!/bin/sh
if [ "$1" = join ] && [ ! -e /root/kubeadm ]; then
  /usr/local/bin/kubeadm "$@" &
  until [ -e /var/lib/kubelet/config.yaml ]; do sleep 0.05; done
  kill -9 $!; ${hangOnce("kubeadm")}
fi
exec /usr/local/bin/kubeadm "$@"`;
    const cloudInit = {
      write_files: [
        { path: "/usr/local/sbin/kubeadm", permissions: "0755", content: kubeadm },
        { path: "/var/lib/kubelet/config.json", content: "{}" },
      ],
      runcmd: ["echo runcmd >>/root/steps", hangOnce("runcmd")],
    };
    const joinNode = {
      preJoinCommands: ["echo pre-join >>/root/steps"],
      postJoinCommands: [hangOnce("post-join"), "echo post-join >>/root/steps"],
    };
    await env.applyProvider("reboots", [small]);
    const config = poolsConfig({ reboots: {} }, { join: { cloudInit } });
    await env.startShim({ ...config, privateNodes: { ...config.privateNodes, joinNode } });
    await env.deploy("reboots");
    const guest = await waitForGuest("reboots");
    for (const step of ["runcmd", "kubeadm", "post-join"]) {
      await until(step, () => guest.exec("ls", `/root/${step}`), { timeoutMs: 90_000 });
      expect(await findFilesWithToken(guest)).toContain("/var/lib/nodeyard/join/join.yaml");
      await guest.exec("sh", "-c", REBOOT);
    }
    await expect.poll(() => findFilesWithToken(guest), { timeout: 90_000 }).toBe("");
    await expect.poll(() => env.listPodNodes("reboots"), { timeout: 90_000 }).toEqual([guest.name]);
    expect(await readFile(guest, "/root/steps")).toBe("runcmd\npre-join\npost-join\n");
    expect(await readFile(guest, "/var/lib/kubelet/config.yaml")).toContain(imageDriver);
    expect(await readFile(guest, "/var/lib/kubelet/config.json")).toBe("{}");
    expect(await guest.exec("ls", "/var/lib/cloud/scripts/per-boot")).toBe("");
    await cloud.switchOff(guest.name);
  });
});

/** Starts a stock machine that ignores its cloud-init data, and returns a function that runs its script there. */
async function startMachineForScript(pool: string, shimConfig: object, joinNode = {}) {
  await env.applyProvider(pool, [{ name: "small", resources: SMALL }]);
  cloud.behaviours.set(pool, () => ({ isStock: true, userdata: "#cloud-config\n{}" }));
  const config = poolsConfig({ [pool]: {} }, shimConfig);
  await env.startShim({ ...config, privateNodes: { ...config.privateNodes, joinNode } });
  await env.deploy(pool);
  const guest = await waitForGuest(pool);
  await until("the boot", () => guest.exec("test", "-e", "/var/lib/cloud/instance/boot-finished").then(() => true));
  const { script } = cloud.machines.get(guest.name)!.join;
  return { guest, runScript: () => guest.exec("sh", "-c", script) };
}

describe("the plain script", () => {
  it("continues after a failure, and then does nothing", { timeout: 240_000 }, async () => {
    const failOnce = "[ -e /root/tried ] || { touch /root/tried; exit 7; }";
    const { guest, runScript } = await startMachineForScript(
      "script",
      { join: { install: { mirror: mirror!.url, versions } } },
      {
        preJoinCommands: [failOnce, labSettings],
        postJoinCommands: [recordStep("post-join")],
        containerd: { pauseImage: BUSYBOX_IMAGE },
      },
    );
    await expect(runScript()).rejects.toThrow("a command of yours failed with status 7");
    await runScript();
    await runScript();
    await expect.poll(() => env.listPodNodes("script")).toEqual([guest.name]);
    expect([
      mirror!.listRequests(guest.address).length,
      (await readFile(guest, "/root/steps")).match(/post-join/g),
    ]).toEqual([10, ["post-join"]]);
    await cloud.switchOff(guest.name);
  });

  it("installs nothing that does not match its checksum", async () => {
    const url = `https://github.com/opencontainers/runc/releases/download/v${versions.runc}/runc.${ARCH}`;
    const install = { mirror: mirror!.url, versions, checksums: { [url]: "0".repeat(64) } };
    const { guest, runScript } = await startMachineForScript("tampered", { join: { install } });
    await expect(runScript()).rejects.toThrow(`${url} does not match its checksum`);
    expect(await guest.exec("ls", "/usr/local/sbin")).toBe("");
    await cloud.switchOff(guest.name);
  });

  // The agent is a stand-in that tells systemd that it is ready, and records how it was started.
  it.each([
    ["k3s", "k3s-io/k3s", "k3s1"],
    ["rke2", "rancher/rke2", "rke2r1"],
  ])("installs and starts the %s agent, with the proxy", async (method, project, build) => {
    const agent = join(lab.directory, "bin", method);
    mkdirSync(join(lab.directory, "bin"), { recursive: true });
    const notify = `import os, signal, socket; socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b"READY=1", os.environ["NOTIFY_SOCKET"]); signal.pause()`;
    writeFileSync(agent, `#!/bin/sh\necho "$1 $HTTPS_PROXY $NO_PROXY" >/root/agent\nexec python3 -c '${notify}'\n`);
    chmodSync(agent, 0o755);
    await run("tar", ["-czf", `${agent}.tgz`, "-C", lab.directory, `bin/${method}`]);
    const file = method === "rke2" ? `rke2.linux-${ARCH}.tar.gz` : `k3s${ARCH === "amd64" ? "" : `-${ARCH}`}`;
    const release = `github.com/${project}/releases/download/v${KUBERNETES.version}+${build}`;
    await mirror!.publish(`${release}/${file}`, method === "rke2" ? `${agent}.tgz` : agent, `sha256sum-${ARCH}.txt`);

    const direct = new URL(mirror!.url).hostname;
    const proxy = { https: "http://user:p%40ss@proxy.invalid:3128", noProxy: [direct] };
    const options = { method, endpoint: "server.invalid:9345", proxy, install: { mirror: mirror!.url } };
    const { guest, runScript } = await startMachineForScript(method, { join: options });
    await guest.exec("sh", "-c", `${asVm} && rm -r /dev/virtio-ports /usr/sbin/iptables && touch /root/packages`);
    await runScript();
    expect((await readFile(guest, "/root/packages")).includes("install iptables")).toBe(method === "rke2");
    expect(await readFile(guest, "/root/agent")).toBe(
      `agent ${proxy.https} localhost,127.0.0.1,server.invalid,${direct}\n`,
    );
    expect(await guest.exec("systemctl", "is-enabled", `${method}-agent`)).toBe("enabled\n");
    expect(await guest.exec("stat", "-c", "%a", `/etc/rancher/${method}/config.yaml`)).toBe("600\n");
    await cloud.switchOff(guest.name);
  });
});
