// One real machine behind BCM's stand-in, from its listing to its removal.
import { AutoNodesEnvironment, until } from "@nodeyard/lab";
import { ConfigMaps, MachineClaims, NodeProviders, Nodes, Secrets } from "@nodeyard/types";
import { stringify } from "lossless-json";
import { beforeEach, describe, expect, it } from "vitest";
import { toConfigMap } from "../../packages/metal-provider/src/hosts/record.ts";
import { bestTier, requireRealMachines } from "../support/tier.ts";
import { type BcmCluster, POLL, setUpBcm } from "./cluster.ts";
import { describeConformance } from "./conformance.ts";

const cluster = (bestTier.tier === "real" ? await setUpBcm() : {}) as BcmCluster;
const { lab, bcm, host, tenant, node, fixture, offer, record, sh, type, waitUntilFree } = cluster;
const original = stringify(node?.device);
beforeEach((context) => requireRealMachines(context));

const containing = (text: string) => expect.stringContaining(text);
const annotate = async (action: string) =>
  host.client.patch(ConfigMaps, (await record())!.metadata, {
    metadata: { annotations: { "nodeyard.dev/action": action } },
  });
/** What a tenant must not find. */
const listBcmAccess = async () =>
  (
    await sh(
      "find /cm/local -type f; grep -h master: /etc/fstab /proc/mounts || true; pgrep -xf '/bin/sleep infinity' || true",
    )
  )
    .split("\n")
    .filter(Boolean);

describe("a host of BCM", { sequential: true }, () => {
  it("is not touched while a Secret is missing, or while it is someone's node, and a head node never", async () => {
    const nodeTypes = [{ name: "dgx", nodeGroups: ["all"] }];
    await expect(offer([], { nodeTypes })).rejects.toThrow(/nodeGroups is not supported.* List each host under nodes/);
    await offer();
    const status = () => fixture.getStatus("bcm");
    await expect.poll(status, POLL).toMatchObject({ phase: "Failed", message: containing("nodeyard/bcm is missing") });
    await offer(["dgx-01"], { secretRef: { name: "bcm", namespace: "other" } });
    await expect.poll(status, POLL).toMatchObject({ message: containing("secretRef.namespace is other") });
    await expect.poll(record, POLL).toMatchObject({ quarantine: { reason: "SecretNamespaceNotAllowed" } });
    await cluster.createSecret();

    await until("its shares", () => sh("systemctl is-active ssh cmd home.mount cm-shared.mount remote-fs.target"));
    await sh("install -D /dev/null /etc/kubernetes/kubelet.conf");
    await offer(["dgx-01", "head", "dgx-99"]);
    await expect
      .poll(async () => (await type())?.warnings, POLL)
      .toEqual([
        containing("(NotClean): it may be in use, and has /etc/kubernetes/kubelet.conf"),
        containing("(HeadNode): it is a head node"),
        containing("(DeviceNotFound)"),
      ]);
    expect([bcm.listWrites(), (await listBcmAccess()).length]).toEqual([[], 8]);
  });

  it("is re-imaged once, although the provider is killed, and not offered while a share cannot be removed", async () => {
    const user = `[Unit]\nAfter=home.mount\nBefore=ssh.service\n[Install]\nWantedBy=multi-user.target
[Service]\nType=forking\nExecStart=/bin/sh -c "cd /home; sleep 4000 &"`;
    node.image = `echo '${user}' >/etc/systemd/system/user.service; systemctl enable user`;
    let restarted: Promise<void> | undefined;
    bcm.after = ({ call }) => {
      if (call !== "powerOperation" || !node.isOn) return;
      bcm.after = undefined;
      return (restarted = cluster.restart());
    };
    await offer();
    await annotate("reimage");
    await until("the kill", () => restarted?.then(() => true));
    await expect.poll(type, POLL).toMatchObject({
      available: 0,
      message: containing("(NotIsolated): the share /home cannot be removed"),
    });
    node.image = "";
    await sh("systemctl disable --now user");
    await waitUntilFree();
    expect([node.boots, await listBcmAccess()]).toEqual([["AUTO", "FULL"], []]);
  });

  it("takes a pending pod to a real kubelet, keeps it through a reboot, and is wiped afterwards", async () => {
    const environment = new AutoNodesEnvironment(lab, host, tenant);
    await environment.startShim({
      tenant: { name: "team" },
      privateNodes: { autoNodes: [{ provider: "bcm", dynamic: [{ name: "gpu" }, { name: "with-cloud-init" }] }] },
      join: { cloudInit: { packages: ["nfs-common"] }, skipCloudInitFor: ["gpu"] },
    });
    await expect
      .poll(async () => JSON.stringify(await environment.getClassStatus("with-cloud-init")), POLL)
      .toContain("CloudInitUnsupported");
    await environment.deploy("gpu", { requests: { cpu: "1" } });
    await expect.poll(() => environment.listPodNodes("gpu"), POLL).toHaveLength(1);
    await expect.poll(record, POLL).toMatchObject({ state: "Lent" });
    const [claim] = await environment.listClaims("gpu");
    const script = await cluster.inventory.getScript(claim!.metadata.uid!);
    const [token] = /\b[a-z0-9]{6}\.[a-z0-9]{16}\b/.exec(script!)!;
    expect([await listBcmAccess(), stringify(bcm.calls)!.includes(token)]).toEqual([[], false]);

    // With its login key gone, only the host itself can remove what the node-installer puts back.
    await sh("mv /root/.ssh /root/away; touch /root/tenants-data");
    await node.setPower(false);
    await node.setPower(true);
    await until("the kubelet", () => sh("systemctl is-active kubelet"));
    expect([node.boots.at(-1), await listBcmAccess()]).toEqual(["NOSYNC", []]);
    await sh("mv /root/away /root/.ssh");
    const bootId = (await sh("cat /proc/sys/kernel/random/boot_id")).trim();
    await expect.poll(async () => (await environment.listNodes("gpu"))[0]?.status?.nodeInfo?.bootID, POLL).toBe(bootId);

    await environment.undeploy("gpu");
    await tenant.kubectl(["delete", "nodeclaims", "--all"]);
    await environment.shim!.stop();
    expect([await host.client.list(MachineClaims), await tenant.client.list(Nodes)]).toEqual([[], []]);
    await tenant.killApiServer();
    await waitUntilFree();
    expect([node.boots.slice(2), await sh("ls /root")]).toEqual([["NOSYNC", "FULL"], ""]);
    const secrets = await host.client.list(Secrets, { namespace: "nodeyard" });
    expect(secrets.filter(({ metadata }) => metadata.name.startsWith("join-"))).toEqual([]);
  });

  it("is not wiped by a restored record while another tenant has it, and fails that claim if a share stays", async () => {
    const earlier = toConfigMap({ ...(await record())!, state: "Reimaging", reimageId: "restored" });
    const claim = await fixture.claim("bcm", "dgx");
    await expect.poll(claim.status, POLL).toMatchObject({ reason: "Lent" });
    const [current, writes] = [toConfigMap((await record())!), bcm.listWrites()];
    await host.client.patch(ConfigMaps, current.metadata, { data: earlier.data });
    await expect.poll(record, POLL).toMatchObject({ quarantine: { reason: "MarkMismatch" } });
    expect([bcm.listWrites(), node.isOn]).toEqual([writes, true]);

    await host.client.update(ConfigMaps, {
      ...current,
      metadata: { ...current.metadata, resourceVersion: undefined },
    });
    await sh(`mkdir /mnt/own; mount -t tmpfs tenants-filer:/own /mnt/own
      flock -o /run/nodeyard-isolate.lock sh -c 'mount -t tmpfs master:/home /home; cd /home; setsid sleep 4000 >/dev/null 2>&1 &'`);
    await expect.poll(claim.status, POLL).toMatchObject({ phase: "Failed", reason: "NotIsolated" });
    expect(await sh("cat /proc/mounts")).toContain("tenants-filer:/own");
    await claim.release();
    await expect.poll(claim.read, POLL).toBeUndefined();
    await waitUntilFree();
  });
});

describeConformance(cluster);

describe("at the end", { sequential: true }, () => {
  it("a host that is removed while in use is reset but not wiped, and its device is as it was", async () => {
    await waitUntilFree();
    await expect.poll(type, POLL).toMatchObject({ available: 1 });
    const claim = await fixture.claim("bcm", "dgx");
    await expect.poll(claim.status, POLL).toMatchObject({ reason: "Lent" });
    const boots = [...node.boots];
    await offer([]);
    await expect.poll(type, POLL).toMatchObject({ reason: "NoHosts" });
    expect(await claim.status()).toMatchObject({ phase: "Available" });
    await claim.release();
    await expect.poll(async () => [await claim.read(), await cluster.inventory.list()], POLL).toEqual([undefined, []]);
    expect([stringify(node.device), node.boots, node.isOn]).toEqual([original, boots, true]);
  });

  it("no secret is in a log, a record or a status", async () => {
    const objects = [await host.client.list(ConfigMaps), await host.client.list(NodeProviders)];
    expect(cluster.logs()).toContain("host quarantined");
    const text = JSON.stringify(objects) + cluster.logs();
    expect(text).not.toMatch(/s3cret|PRIVATE KEY/);
    expect(text).not.toContain(bcm.credentials["tls.key"].split("\n")[2]!.trim());
  });
});
