// A tenant that Cluster API did not make, and real machines.
import { ARCH, AutoNodesEnvironment, installRelease, LabMachines } from "@nodeyard/lab";
import {
  BOOT_LOGS_SECRET,
  CapiMachines,
  MachineClaims,
  Namespaces,
  NodeClaims,
  NodeProviders,
  Nodes,
  Secrets,
} from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { poolsConfig, SLOWLY } from "../support/auto-nodes.ts";
import { labForFile } from "../support/lab.ts";
import { bestTier, requireRealMachines } from "../support/tier.ts";
import { buildSpec, setUpManagement } from "./management.ts";

const lab = await labForFile(bestTier.tier);
const [host, tenant] = await Promise.all([lab.addCluster("host", { kind: "api-only" }), lab.addCluster("tenant")]);
const { addCluster, infrastructure, listTraces } = await setUpManagement(lab, host);
const provider = await installRelease(
  host,
  "capi-provider",
  { namespace: "nodeyard" },
  { machineNamespaces: ["capi"] },
);
const pools = poolsConfig({ workers: { disruption: { consolidateAfter: "0s" } } });
const shim = await installRelease(
  host,
  "karpenter-shim",
  { namespace: "team", name: "karpenter-shim-team" },
  { ...pools, tenant: { name: "team", kubeconfigSecret: "kubeconfig" } },
);
await host.client.create(NodeProviders, {
  metadata: { name: "workers" },
  spec: { properties: { "kubernetes.io/arch": ARCH }, ...buildSpec() },
});
const flags = ["--no-leader-elect"];
const [service] = await Promise.all([
  lab.startService("capi-provider", { ...provider, flags }),
  lab.startService("karpenter-shim", {
    ...shim,
    tenantKubeconfig: tenant.kubeconfig,
    env: { BATCH_IDLE_DURATION: "300ms" },
  }),
]);
const environment = new AutoNodesEnvironment(lab, host, tenant);

describe("a pool of Cluster API's machines", { sequential: true, timeout: 200_000 }, () => {
  it("takes a pending pod to a real kubelet, whose node has the infrastructure's ID", async (context) => {
    requireRealMachines(context);
    await environment.deploy("workers");
    await expect.poll(() => environment.listPodNodes("workers"), SLOWLY).toHaveLength(1);
    const [name = ""] = await environment.listPodNodes("workers");
    const node = (await tenant.client.get(Nodes, { name }))!;
    expect(node.status?.nodeInfo?.containerRuntimeVersion).toMatch(/^containerd:/);

    const { spec, status } = (await host.client.get(LabMachines, { namespace: "capi", name }))!;
    expect(spec.providerID).toMatch(/^lab:/);
    expect(node.spec?.providerID).toBe(spec.providerID);
    expect(node.status?.addresses).toEqual(expect.arrayContaining(status!.addresses!));
    await expect
      .poll(() => environment.listClaims("workers"))
      .toMatchObject([{ status: { providerID: spec.providerID, addresses: status!.addresses, stage: "Ready" } }]);
    await expect
      .poll(() => host.client.get(CapiMachines, { namespace: "capi", name }))
      .toMatchObject({ spec: { clusterName: "nodes", providerID: spec.providerID }, status: { phase: "Provisioned" } });
  });

  it("keeps the Machines' namespace from being deleted", async (context) => {
    requireRealMachines(context);
    await expect(host.client.delete(Namespaces, { name: "capi" })).rejects.toThrow(
      "still has Machines of capi-provider",
    );
  });

  it("replaces a server that vanished while it was down, in the tenant's own Cluster once it has one", async (context) => {
    requireRealMachines(context);
    const [lost] = await environment.listPodNodes("workers");
    await service.stop("SIGKILL");
    await addCluster("capi", "team", { "nodeyard.dev/claim-namespace": "team-machines" }, tenant);
    await infrastructure.loseServer(`capi/${lost}`, "InstanceDeleted");
    await lab.startService("capi-provider", { ...provider, flags });

    const listOthers = async () => (await environment.listPodNodes("workers")).filter((name) => name !== lost);
    await expect.poll(listOthers, SLOWLY).toHaveLength(1);
    const [name] = await listOthers();
    await expect
      .poll(() => host.client.list(CapiMachines), SLOWLY)
      .toMatchObject([{ spec: { clusterName: "team" }, status: { phase: "Running", nodeRef: { name } } }]);
    await expect.poll(() => environment.listClaims("workers")).toHaveLength(1);
  });

  it("leaves nothing when the pod has gone", async (context) => {
    requireRealMachines(context);
    expect(await listTraces()).toEqual(["Machine", "LabMachine", "Secret", "server"]);
    await environment.undeploy("workers");
    await expect.poll(() => host.client.list(MachineClaims), SLOWLY).toEqual([]);
    expect(await listTraces()).toEqual([]);
    // The boot logs keep why the first machine was given up.
    const others = { namespace: "team-machines", fieldSelector: `metadata.name!=${BOOT_LOGS_SECRET}` };
    await expect.poll(() => host.client.list(Secrets, others)).toEqual([]);
    await expect.poll(() => Promise.all([tenant.client.list(Nodes), tenant.client.list(NodeClaims)])).toEqual([[], []]);
  });
});
