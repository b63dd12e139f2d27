import { existsSync } from "node:fs";
import { join } from "node:path";
import { run } from "@nodeyard/lab";
import { expect, it } from "vitest";
import { createFolder } from "../support/cli.ts";
import { listDescendants, NO_LEFTOVERS, startDemo, startDemoWith, trackLeftovers } from "../support/demo.ts";
import { requireRealMachines } from "../support/tier.ts";

const STORY = [
  "the cloud, flannel and the images are stand-ins",
  "\n1\\. ",
  "\\$ helm install demo charts/tenant-cluster -n demo --create-namespace -f vcluster.yaml\n",
  "the cluster has no nodes\n",
  "\\$ nodeyard connect demo\n",
  "the context \\S+ is added",
  "\\$ kubectl create deployment web --image=nginx\n",
  "the pod is Pending",
  "is claimed",
  "it joins",
  "kubectl exec resolves \\S+ to 10\\.96\\.0\\.1\n",
  "\\$ kubectl delete deployment web\n",
  "the machine is gone",
  "\nStarting a lab",
  "with real machines",
  "\n2\\. ",
  "\n3\\. ",
  "\n4\\. ",
  "claim medium",
  "agent-not-ready",
  "no second machine",
  "\n5\\. ",
  "\n6\\. ",
  'pod="web"',
  "\n7\\. ",
  "does not reach it",
  "\\$ nodeyard explain deployment/",
  "Cause:.*gpu-1",
  "runs the pod",
  "\\$ nodeyard status\n",
  "\n8\\. ",
  "says: hello through",
  "Every step passed",
];

it(
  "the demo opens with a hosted cluster, stays up for the commands that it prints, and removes both labs",
  { timeout: 900_000 },
  async (context) => {
    requireRealMachines(context);
    const kubeconfig = join(createFolder({}), "config");
    const demo = startDemoWith(["env", `KUBECONFIG=${kubeconfig}`]);
    await demo.waitForOutput(/the host has one node/);
    await demo.waitForOutput(/kubectl delete deployment/);
    await demo.waitForOutput(/the machine is gone/);
    await demo.waitForOutput(/claim medium/);
    const [, commands = ""] = await demo.waitForOutput(/as the same user:\n([^]*--all-namespaces)/);
    expect(demo.output()).toMatch(new RegExp(STORY.join("[^]*")));
    expect(demo.output()).toMatch(/the add-ons run on it: .*coredns/);
    expect(demo.output()).toContain("its log says: hello");
    expect(existsSync(kubeconfig)).toBe(false);

    const runInAnotherTerminal = (script: string) =>
      run("env", ["-i", `HOME=${demo.directory}/home`, "/bin/sh", "-ec", script]);
    expect(await runInAnotherTerminal(commands)).toMatch(
      /deployment.apps\/web created[^]*demo-etcd-0 .* Running[^]*pod\/second created[^]*vms +Available/,
    );

    const findLeftovers = await trackLeftovers(demo);
    expect((await findLeftovers()).files.filter((name) => name.startsWith("nodeyard-lab-"))).toHaveLength(2);
    process.kill(-demo.pid, "SIGINT");
    expect(await demo.exited).toBe(0);
    expect(await findLeftovers()).toEqual({ ...NO_LEFTOVERS, files: ["home"] });
  },
);

it("the demo leaves nothing behind when it is ended while it builds the images", async (context) => {
  requireRealMachines(context);
  const demo = startDemo();
  await demo.waitForOutput(/the images are stand-ins/);
  const listCommands = async () => (await listDescendants(demo.pid)).map(({ command }) => command).join("\n");
  await expect.poll(listCommands).toMatch(/buildah .* build /);
  const findLeftovers = await trackLeftovers(demo);
  process.kill(demo.pid, "SIGTERM");
  expect(await demo.exited).toBe(143);
  await expect.poll(findLeftovers, { timeout: 20_000 }).toEqual(NO_LEFTOVERS);
});
