import { readFileSync, readlinkSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { createOperatorJoinData, type RealMachine, type Tier } from "@nodeyard/lab";
import { Nodes } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { labForTest } from "../support/lab.ts";
import { requireRealMachines } from "../support/tier.ts";

async function startLabWithCluster(tier: Tier) {
  const lab = await labForTest(tier);
  return { lab, cluster: await lab.addCluster("cluster") };
}

describe("a machine", { timeout: 300_000 }, () => {
  it.for(["real", "simulated"] as const)("that is %s reports the capacity of its type", async (tier, context) => {
    if (tier === "real") requireRealMachines(context);
    const { lab, cluster } = await startLabWithCluster(tier);
    const types = { small: { cpu: "1", memory: "1Gi" }, large: { cpu: "48", memory: "200Gi", "nvidia.com/gpu": "2" } };
    await Promise.all(Object.entries(types).map(([name, resources]) => lab.addNode(cluster, name, { resources })));
    const capacities = async () =>
      Object.fromEntries((await cluster.client.list(Nodes)).map((node) => [node.metadata.name, node.status?.capacity]));
    await expect.poll(capacities).toMatchObject(types);
  });

  it("that is real runs systemd and sshd on a network with no way out, and leaves the computer's settings alone", async (context) => {
    requireRealMachines(context);
    const settings = () =>
      ["vm/overcommit_memory", "kernel/panic", "kernel/hostname", "net/ipv4/ip_forward"].map((key) =>
        readFileSync(`/proc/sys/${key}`, "utf8"),
      );
    const before = [settings(), Object.keys(networkInterfaces())];
    const { lab, cluster } = await startLabWithCluster("real");
    const machine = (await lab.addNode(cluster, "node")) as RealMachine;

    expect(await machine.exec("cloud-init", "status", "--wait")).toContain("status: done");
    expect(await machine.exec("systemctl", "is-active", "ssh", "containerd", "kubelet")).toBe(
      "active\nactive\nactive\n",
    );
    expect((await machine.exec("readlink", "/proc/1/ns/net")).trim()).not.toBe(readlinkSync("/proc/self/ns/net"));
    // A process of another PID namespace is listed as 0. In cgroup v2 it keeps the kubelet from starting.
    const members = await machine.exec("sh", "-c", "cat $(find /sys/fs/cgroup -maxdepth 2 -name cgroup.procs)");
    expect(members.split("\n")).toContain("1");
    expect(members.split("\n")).not.toContain("0");
    const routes = await lab.spawn("routes", ["sh", "-c", "ip route show table main; exec sleep infinity"]);
    await expect.poll(() => routes.log()).toMatch(/^10\.77\.0\.0\/16 dev lab0 .*\n$/);
    expect([settings(), Object.keys(networkInterfaces())]).toEqual(before);
  });

  it("that is simulated does not join a cluster whose CA is not the pinned one", async () => {
    const { lab, cluster } = await startLabWithCluster("simulated");
    const userdata = await createOperatorJoinData(cluster.client, cluster.joinPoint, {});
    await lab.boot({ name: "node", resources: {}, userdata: userdata.replace(/sha256:\w{4}/, "sha256:") });
    await expect.poll(() => readFileSync(`${lab.directory}/logs/lab.log`, "utf8")).toContain("not the pinned one");
    expect(await cluster.client.list(Nodes)).toEqual([]);
  });
});
