// One real machine with a real sshd, allocated again and again.
import { json } from "node:stream/consumers";
import { AutoNodesEnvironment, until } from "@nodeyard/lab";
import { ConfigMaps, MachineClaims, NodeProviders, Nodes, Secrets } from "@nodeyard/types";
import { beforeEach, describe, expect, it } from "vitest";
import { nodeyardJson } from "../support/cli.ts";
import { JOIN_SECRET } from "../support/provider.ts";
import { bestTier, requireRealMachines } from "../support/tier.ts";
import { describeConformance } from "./conformance.ts";
import { AS_ALLOCATED_BY_FIRST_RELEASE, buildWriteScript, readHostFiles, writeOwnFiles } from "./host-files.ts";
import { describeLostRecords } from "./lost-records.ts";
import { POLL, type Rack, setUpRack } from "./rack.ts";

const rack = (bestTier.tier === "real" ? await setUpRack("first", "second") : {}) as Rack;
const { lab, host, machine, fixture, offer, record, type, waitUntilFree, allocate, deleteAndWait } = rack;
beforeEach((context) => requireRealMachines(context));

const containing = (text: string) => expect.stringContaining(text);
const sh = (script: string) => machine.exec("sh", "-ec", script);

describe("a host", { sequential: true }, () => {
  it("is not allocated with another key, with less than its type says, or while it is someone's node", async () => {
    await offer({}, { hosts: [{ ...rack.entry, hostKey: `SHA256:${"A".repeat(43)}` }] });
    await expect.poll(type, POLL).toMatchObject({
      available: 0,
      reason: "HostQuarantined",
      message: containing("Host rack-1 is quarantined (HostKeyMismatch): it shows the key SHA256:"),
    });
    await machine.exec("install", "-D", "/dev/null", "/etc/kubernetes/kubelet.conf");
    await offer({}, { resources: { cpu: 512, memory: "8Gi", "nvidia.com/gpu": 9 } });
    await expect
      .poll(type, POLL)
      .toMatchObject({ message: containing("(NotClean): it is or was a node, and has /etc/kubernetes/kubelet.conf") });
    await machine.exec("rm", "/etc/kubernetes/kubelet.conf");
    await expect.poll(type, POLL).toMatchObject({
      reason: "HardwareMismatch",
      message: expect.stringMatching(
        /CPUs, and not 512; 4.0Gi of memory, and not 8Gi; \d of nvidia.com\/gpu, and not 9/,
      ),
    });
    await offer();
    await waitUntilFree();
  });

  it("serves two tenants in turn, and the second only once the operator allows it", { timeout: 240_000 }, async () => {
    const [first, second] = rack.tenants.map((tenant) => new AutoNodesEnvironment(lab, host, tenant));
    const registry = {
      configPath: "/etc/containerd/hosts.d",
      mirrors: { "images.example": { hosts: [{ server: "https://near.example" }] } },
      auth: { "near.example": { username: "robot", password: "registry-password" } },
    };
    const config = (name: string, claimNamespace: string) => ({
      tenant: { name },
      claimNamespace,
      privateNodes: {
        autoNodes: [{ provider: "rack", dynamic: [{ name: "metal" }] }],
        joinNode: { containerd: { registry } },
      },
    });
    const containerdState = () => sh("cat /etc/containerd/config.toml; find /etc/containerd -type f | sort");
    const containerdPid = () => sh("systemctl show -p MainPID containerd");
    const before = await containerdState();
    const podmanRule = "CNI-FORWARD -s 10.88.0.2/32 -j ACCEPT";
    await sh(`iptables -N CNI-FORWARD; iptables -A ${podmanRule}`);
    // kubeadm's reset empties the first two's directories.
    const own = {
      "/etc/kubernetes/manifests/.notes": "own",
      "/var/lib/kubelet/config.json": "{}",
      "/etc/kubernetes/credential-provider.yaml": "own",
      "/etc/cni/net.d/87-podman.disabled": "own",
    };
    await writeOwnFiles(machine, own);
    await Promise.all([first!.startShim(config("first", "team")), second!.startShim(config("second", "other"))]);
    await first!.deploy("metal", { requests: { cpu: "1" } });
    await expect.poll(() => first!.listPodNodes("metal"), POLL).toHaveLength(1);
    await expect.poll(type, POLL).toMatchObject({ available: 0, full: true, reason: "AllHostsLent" });
    expect(await sh("containerd config dump")).toContain("registry-password");
    const withPassword = await containerdPid();

    await first!.undeploy("metal");
    await first!.tenant.kubectl(["delete", "nodeclaims", "--all"]);
    await first!.shim!.stop();
    expect([await readHostFiles(machine), await sh("pgrep -l 'kubelet|shim|sleep' || true")]).toEqual([own, ""]);
    expect([await containerdState(), (await containerdPid()) === withPassword]).toEqual([before, false]);
    expect(await sh("grep -rls registry-password /etc /var/lib/nodeyard /var/log /run/log || true")).toBe("");
    expect(await sh("iptables-save")).toContain(podmanRule);

    await waitUntilFree();
    const otherTenant = await fixture.claim("rack", "t", { namespace: "other" });
    await expect.poll(otherTenant.status, POLL).toMatchObject({ phase: "Failed", reason: "HostsNeedReimage" });
    await deleteAndWait(otherTenant);
    await offer({ allowReuse: true });
    await second!.deploy("metal", { requests: { cpu: "1" } });
    await expect.poll(() => second!.listPodNodes("metal"), POLL).toHaveLength(1);
    expect(await first!.tenant.client.list(Nodes)).toEqual([]);

    await expect.poll(record, POLL).toMatchObject({ state: "Lent" });
    await sh(AS_ALLOCATED_BY_FIRST_RELEASE);
    await second!.undeploy("metal");
    await second!.tenant.kubectl(["delete", "nodeclaims", "--all"]);
    await second!.shim!.stop();
    await Promise.all(rack.tenants.map((tenant) => tenant.killApiServer()));
    expect([await host.client.list(MachineClaims), await readHostFiles(machine)]).toEqual([[], own]);
    expect(await containerdState()).toBe(before);
  });

  it.each([
    ["this release", "true"],
    ["release 0.1", AS_ALLOCATED_BY_FIRST_RELEASE],
  ])("that %s allocated keeps its own settings, and loses those of the join", async (release, adapt) => {
    const untouched = {
      "/etc/rancher/rke2/config.yaml.d/50 my rack.yaml": "own",
      "/etc/rancher/k3s/registries.yaml": "own",
      "/etc/containerd/certs.d/own.example/hosts.toml": "own",
    };
    const overwritten = {
      "/etc/rancher/rke2/config.yaml": "own",
      "/etc/systemd/system/rke2-agent.service.d/proxy.conf": "own",
    };
    await writeOwnFiles(machine, {
      ...untouched,
      ...overwritten,
      "/etc/rancher/rke2/config.yaml.d/edited.yaml": "before",
    });
    const script = buildWriteScript({
      "/etc/rancher/rke2/config.yaml": "token",
      "/etc/rancher/rke2/config.yaml.d/zz-nodeyard.yaml": "lists",
      "/etc/rancher/rke2/registries.yaml": "password",
      "/etc/systemd/system/rke2-agent.service.d/proxy.conf": "password",
      "/etc/containerd/certs.d/tenant.example/hosts.toml": "mirror",
      "/var/lib/nodeyard/node.done": "",
    });
    const claim = await allocate({ join: { script } });
    const operators = {
      "/etc/rancher/rke2/config.yaml.d/edited.yaml": "after",
      "/etc/rancher/rke2/config.yaml.d/added.yaml": "after",
    };
    const dated = { "/var/lib/kubelet/pods/a/volumes/file": "pod", "/var/lib/rancher/rke2/agent/layer": "image" };
    const nodes = { ...dated, "/etc/rancher/node/password": "node", "/etc/cni/net.d/10-canal.conflist": "node" };
    await sh(
      `${buildWriteScript({ ...operators, ...nodes })}\ntouch -d 2001-01-01 ${Object.keys(dated).join(" ")}\n${adapt}`,
    );
    await deleteAndWait(claim);
    // Release 0.1 kept no copy of what its join overwrote.
    const restored = release === "this release" ? overwritten : {};
    expect(await readHostFiles(machine)).toEqual({ ...untouched, ...operators, ...restored });
  });

  it("is joined although it goes down twice in the middle", async () => {
    const systemctl =
      '#!/bin/sh\n[ "$1" != is-system-running ] || { rm "$0"; echo stopping; exit; }\nexec /usr/bin/systemctl "$@"';
    // First a command fails during a shutdown. Then the host's processes die, and its sshd stays away.
    const script = `echo run >>/root/runs
case $(wc -l </root/runs) in
1) ${buildWriteScript({ "/usr/local/sbin/systemctl": systemctl })} && chmod +x /usr/local/sbin/systemctl; exit 1 ;;
2) systemctl stop ssh; systemd-run --on-active=2 --timer-property=AccuracySec=100ms systemctl start ssh; kill -9 $PPID ;;
esac`;
    await deleteAndWait(await allocate({ join: { script } }));
    expect(await sh("cat /root/runs")).toBe("run\nrun\nrun\n");
  });

  it("goes to one of several claims that race for it, and takes the passwords of a join away again", async () => {
    await waitUntilFree();
    const script = "mkdir -p /etc/containerd/certs.d && echo password >/etc/containerd/certs.d/hosts.toml";
    const claims = await Promise.all(
      ["claims", "team", "other"].map((namespace) => fixture.claim("rack", "t", { namespace, join: { script } })),
    );
    const reasons = async () =>
      (await Promise.all(claims.map(({ status }) => status()))).map((status) => status?.reason).sort();
    await expect.poll(reasons, POLL).toEqual(["AllHostsLent", "AllHostsLent", "Lent"]);
    for (const claim of claims) await deleteAndWait(claim);
    expect(await sh("find /etc/containerd -type f -printf '%P\\n' | sort")).toBe("config.toml\npod-network.json\n");
  });

  it("whose join fails or hangs is reset, and leaves the join's output for nodeyard logs", async () => {
    const readLog = (name: string) => nodeyardJson(["logs", name, "--kubeconfig", host.kubeconfig]);
    await waitUntilFree();
    const script = `password=${JOIN_SECRET}; set -x; : log in with $password; set +x
echo "nodeyard: failed at join: ClockWrong: it is an hour behind" >&2; exit 7`;
    const joinFailure = { step: "join", reason: "ClockWrong", message: "it is an hour behind" };
    const failing = await fixture.claim("rack", "t", { join: { script } });
    await expect
      .poll(failing.status, POLL)
      .toMatchObject({ phase: "Failed", reason: "JoinFailed", message: containing("status 7"), joinFailure });
    await deleteAndWait(failing);
    expect(await machine.exec("cat", "/var/log/nodeyard-join.log")).toContain(JOIN_SECRET);
    expect(await readLog(failing.name)).toMatchObject({
      machine: "gone",
      failure: { reason: "JoinFailed" },
      joinFailure,
      output: containing("+ : log in with [redacted]\n"),
    });

    await waitUntilFree();
    const hanging = await fixture.claim("rack", "t", {
      join: { script: "echo nodeyard: step install; sleep 4000; true" },
    });
    await until("the join", () => machine.exec("pgrep", "-f", "^sleep 4000"));
    await deleteAndWait(hanging);
    await expect(machine.exec("pgrep", "-f", "^sleep 4000")).rejects.toThrow("failed (1)");
    expect(await readLog(hanging.name)).toMatchObject({ step: "install", output: "nodeyard: step install" });

    const unready = await allocate({ join: { script: "echo nodeyard: joined" } });
    await deleteAndWait(unready);
    expect(await readLog(unready.name)).toMatchObject({ isJoined: true });
    expect(await machine.exec("find", "/run/nodeyard-metal", "-name", "*.log")).toBe("");
  });

  it("is joined, by one script at a time, although the provider was killed in the middle", async () => {
    await waitUntilFree();
    const script = "mkdir /run/turn && until [ -e /run/go ]; do sleep 0.1; done && rmdir /run/turn";
    const claim = await fixture.claim("rack", "t", { join: { script } });
    await until("the join", () => machine.exec("ls", "-d", "/run/turn"));
    await rack.restart();
    await until("the second join to wait", () => machine.exec("pgrep", "-x", "flock"));
    await machine.exec("touch", "/run/go");
    await expect.poll(claim.status, POLL).toMatchObject({ reason: "Lent" });
    expect(await machine.exec("find", "/run/nodeyard-metal", "-name", "*.sh*")).toBe("");
    await deleteAndWait(claim);
  });

  it("that is unreachable or fails its reset is quarantined, and keeps its claim until it is clean", async () => {
    const claim = await allocate({
      join: { script: "cp /bin/sleep /run/kubelet && (setsid /run/kubelet 4000 >/dev/null 2>&1 &)" },
    });
    await machine.exec("systemctl", "stop", "ssh");
    await expect
      .poll(claim.status, POLL)
      .toMatchObject({ phase: "Available", message: containing("It cannot be checked") });
    await claim.release();
    await expect
      .poll(claim.status, POLL)
      .toMatchObject({ reason: "DestroyFailed", message: containing("quarantined (Unreachable)") });
    await machine.exec("systemctl", "start", "ssh");
    await expect.poll(type, POLL).toMatchObject({
      available: 0,
      message: containing("(ResetFailed): after its reset it still has a running kubelet"),
    });

    await rack.requestAction("abandon");
    await expect.poll(claim.read, POLL).toBeUndefined();
    await expect.poll(type, POLL).toMatchObject({ available: 0, message: containing("NotClean") });
    await machine.exec("sh", "-c", 'kill "$(pgrep -f "^/run/kubelet")"');
    await waitUntilFree();
  });

  describeLostRecords(rack);

  it("with hooks is powered on for an allocation, re-imaged after it, and trusted with its new key", async () => {
    const calls: string[] = [];
    const url = await lab.serveHttp(async (request) => {
      const {
        action,
        host: { name },
      } = (await json(request)) as { action: string; host: { name: string } };
      const isFirst = !calls.includes(`${action} ${name}`);
      if (request.headers.authorization !== "Bearer s3cret-hook") return { status: 401, body: "" };
      calls.push(`${action} ${name}`);
      if (action === "reimage" && isFirst) return { status: 202, body: "" };
      const renew =
        "rm /etc/ssh/ssh_host_* && ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/ssh_host_ed25519_key && systemctl restart ssh";
      await machine.exec(
        "sh",
        "-c",
        action === "reimage" ? renew : `systemctl ${action === "powerOn" ? "start" : "stop"} ssh`,
      );
      return { status: 200, body: JSON.stringify({ hostKey: await rack.hostKey() }) };
    });
    await host.client.create(Secrets, {
      metadata: { namespace: "nodeyard", name: "hook" },
      stringData: { token: "s3cret-hook" },
    });
    const hook = { url, tokenSecretRef: { name: "hook" } };
    await offer({ hooks: { powerOn: hook, powerOff: hook, reimage: hook } });
    // Its last allocation was before there was a hook.
    await expect.poll(() => calls, POLL).toEqual(["reimage rack-1", "reimage rack-1", "powerOff rack-1"]);
    calls.length = 0;
    await deleteAndWait(await allocate({ namespace: "other" }));
    await expect
      .poll(() => calls.map((call) => call.split(" ")[0]), POLL)
      .toEqual(["powerOn", "reimage", "reimage", "powerOff"]);

    const next = await allocate({ namespace: "team" });
    await offer({ allowReuse: true });
    await expect.poll(record, POLL).toMatchObject({ access: { allowReuse: true } });
    await deleteAndWait(next);
  });

  it("has put no secret into a log or a record", async () => {
    const objects = [
      await host.client.list(ConfigMaps, { namespace: "nodeyard" }),
      await host.client.list(NodeProviders),
    ];
    expect(rack.logs()).toContain("host quarantined");
    expect(JSON.stringify(objects) + rack.logs()).not.toMatch(/s3cret|PRIVATE KEY/);
  });
});

describeConformance(rack);
