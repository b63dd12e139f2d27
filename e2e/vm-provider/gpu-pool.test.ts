// examples/harvester-gpu, from `helm install` to a pod on a GPU node, and through a drain of the GPU's host.
import { join } from "node:path";
import { A10, installRelease, readGpuExample, runGo, startHarvester, storeKubeconfig, until } from "@nodeyard/lab";
import {
  Events,
  isConditionTrue,
  MachineClaims,
  namespaced,
  NodeProviders,
  Nodes,
  Pods,
  VirtualMachines,
} from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { nodeyard } from "../support/cli.ts";
import { labForFile } from "../support/lab.ts";
import { scrape, sumSamples } from "../support/monitoring.ts";

/** Its Go module holds its chart. */
const GPU_OPERATOR = "github.com/NVIDIA/gpu-operator@v1.8.3-0.20261012213100-5a9c8a8b3f5b";

const lab = await labForFile();
const [infrastructure, host, guest] = await Promise.all([
  startHarvester(lab),
  lab.addCluster("host", { kind: "api-only" }),
  lab.addCluster("guest"),
]);
await infrastructure.harvester.addHost("gpu-1", { gpu: A10, labels: { "gpu.present": "true" }, clusterNetworks: [] });

const values = parse(readGpuExample("shim-values.yaml"));
const provider = await installRelease(host, "vm-provider", { namespace: "nodeyard" }, {});
// The lab's machines join by kubeadm, and no cloud controller initialises them.
const shim = await installRelease(
  host,
  "karpenter-shim",
  { namespace: "gpu-team", name: "karpenter-shim-gpu-team" },
  { ...values, join: {} },
);
await storeKubeconfig(host, "harvester", infrastructure.kubeconfig);
await host.kubectl(["create", "--filename=-"], readGpuExample("node-provider.yaml"));
const services = await Promise.all([
  lab.startService("vm-provider", provider),
  lab.startService("karpenter-shim", {
    ...shim,
    tenantKubeconfig: guest.kubeconfig,
    env: { BATCH_IDLE_DURATION: "300ms" },
  }),
]);

const POLL = { interval: 250 };
const pod = () => guest.client.get(Pods, { namespace: "default", name: "cuda" });
const vms = async () =>
  (await infrastructure.cluster.client.list(VirtualMachines)).map(({ metadata }) => metadata.name);
const events = async () => JSON.stringify(await guest.client.list(Events));

describe("the Harvester GPU example", { sequential: true }, () => {
  it("says why its pod is pending: with a message on the host, and only a reason in the guest", async () => {
    await guest.kubectl(["create", "--filename=-"], readGpuExample("cuda-pod.yaml"));
    const message = async () => (await host.client.get(NodeProviders, { name: "hci" }))?.status?.message;
    await expect.poll(message, POLL).toContain("Host gpu-1 matches, but network default/vlan10 does not reach it.");
    await expect
      .poll(() => guest.kubectl(["get", "machineclasses"]), { interval: 1000 })
      .toContain("gpu: NetworkUnreachable");
    expect([await vms(), await host.client.list(MachineClaims)]).toEqual([[], []]);
  });

  it("runs the pod once that is fixed, on a node that has its VM's name", async () => {
    await infrastructure.cluster.client.patch(
      Nodes,
      { name: "gpu-1" },
      { metadata: { labels: { "network.harvesterhci.io/data": "true" } } },
    );
    await expect.poll(pod, POLL).toMatchObject({ status: { phase: "Running" } });
    expect(await vms()).toEqual([(await pod())?.spec?.nodeName]);
    expect(await guest.client.list(Nodes)).toMatchObject([{ spec: { taints: [{ key: "nvidia.com/gpu" }] } }]);
    const types = async () => (await host.client.get(NodeProviders, { name: "hci" }))?.status?.nodeTypes;
    await expect.poll(types, POLL).toMatchObject([{ available: 0, full: true }]);
  });

  it("tells the guest of a node whose address is not its machine's", async () => {
    const [name = ""] = await vms();
    await guest.client.patch(
      Nodes,
      { name },
      { status: { addresses: [{ type: "InternalIP", address: "192.0.2.9" }] } },
      { subresource: "status" },
    );
    await expect.poll(events, POLL).toContain("and its node shows 192.0.2.9");
  });

  it("blocks a drain of the GPU's host until the node is drained, within the guest's budgets", async () => {
    const Budgets = namespaced("policy/v1", "PodDisruptionBudget");
    const metadata = { namespace: "default", name: "keep" };
    await guest.client.create(Budgets, { metadata, spec: { minAvailable: 1, selector: {} } });
    const [name = ""] = await vms();
    const drained = infrastructure.cluster.kubectl(["drain", "gpu-1", "--force", "--timeout=100s"]);

    await expect.poll(events, POLL).toMatch(/HostDraining[^]*FailedDraining|FailedDraining[^]*HostDraining/);
    expect([await vms(), (await pod())?.metadata.deletionTimestamp]).toEqual([[name], undefined]);
    expect(isConditionTrue((await host.client.list(MachineClaims))[0]!, "Evacuating")).toBe(true);
    await expect
      .poll(async () => (await nodeyard(["status", `--kubeconfig=${host.kubeconfig}`])).out, { interval: 1000 })
      .toMatch(
        /Draining .* the pod default\/cuda is held by the PodDisruptionBudget keep\. .* its host gpu-1 is being/,
      );
    await expect
      .poll(async () => sumSamples((await scrape(services[1])).samples, "nodeyard_pool_evacuation_age_seconds"), POLL)
      .toBeGreaterThan(0);

    await guest.client.delete(Budgets, metadata);
    expect(await drained).toContain("drained");
    await until("the claim to go", async () => (await host.client.list(MachineClaims)).length === 0);
    expect([await pod(), await vms()]).toEqual([undefined, []]);
  });

  it("has values that NVIDIA's own chart installs, with DaemonSets that may run on the pool's nodes", async () => {
    const { Dir } = JSON.parse(await runGo(lab.directory, "mod", "download", "-json", GPU_OPERATOR));
    const chart = join(Dir, "deployments/gpu-operator");
    await guest.helm(["install", "gpu", chart, "--no-hooks", "--values=-"], readGpuExample("gpu-operator-values.yaml"));
    const readSpec = async (name: string) => JSON.parse(await guest.kubectl(["get", name, "--output=json"])).spec;
    const [policy, worker] = await Promise.all(
      ["clusterpolicy/cluster-policy", "daemonset/gpu-node-feature-discovery-worker"].map(readSpec),
    );
    const [{ key, effect }] = values.privateNodes.autoNodes[0].dynamic[0].taints;
    for (const { tolerations } of [policy.daemonsets, worker.template.spec])
      expect(tolerations).toContainEqual({ key, effect, operator: "Exists" });
    expect(policy.toolkit.env).toContainEqual({ name: "CONTAINERD_SOCKET", value: expect.stringContaining("/k3s/") });
  });

  it("has named no host to the guest, and needs no more than its charts' RBAC rules", async () => {
    expect(await events()).not.toContain("gpu-1 ");
    expect(services.map((service) => service.log()).join()).not.toContain("is forbidden");
  });
});
