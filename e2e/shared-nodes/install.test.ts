// The documented steps for shared nodes, read from the docs and their examples.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { reviewAccess } from "@nodeyard/kube";
import {
  getHostPodRef,
  installSyncer,
  installWebhook,
  resolveInRepository,
  type ServiceOptions,
  type VClusterValues,
} from "@nodeyard/lab";
import { Nodes, Pods, Services } from "@nodeyard/types";
import { beforeEach, describe, expect, it } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { createFolder, runUninstallCheck } from "../support/cli.ts";
import { labForFile } from "../support/lab.ts";
import { SharedClusters } from "../support/shared-nodes.ts";

const read = (path: string) => readFileSync(resolveInRepository(path), "utf8");
const SCHEDULER = { distro: { k8s: { scheduler: { enabled: true } } } };

const lab = await labForFile();
const [host, tenant] = await Promise.all([
  lab.addCluster("host", { kind: "api-only" }),
  lab.addCluster("tenant", { kind: "api-only" }),
]);
await Promise.all([host.addNamespace("team-a"), tenant.addNamespace("kube-system")]);
const clusters = new SharedClusters(lab, host, tenant);
const { getNode } = clusters;
beforeEach(() => clusters.clear());

let installed: Promise<ServiceOptions> | undefined;
const install = () =>
  (installed ??= installSyncer(
    host,
    tenant,
    "team-a",
    parse(read("examples/shared-nodes/tenant.yaml"))["node-syncer"],
  ));
const services = () => host.client.list(Services, { namespace: "team-a" });

/** What the chart's hook runs, with its account. */
async function uninstall(tenantKubeconfig: string) {
  const release = await install();
  return runUninstallCheck("node-syncer", [
    `--config=${join(createFolder({ values: release.config as string }), "values")}`,
    `--kubeconfig=${release.kubeconfig}`,
    `--tenant-kubeconfig=${tenantKubeconfig}`,
    "--namespace=team-a",
  ]);
}

describe("as documented", () => {
  const values: VClusterValues = parse(read("examples/shared-nodes/vcluster.yaml"));

  it("vCluster starts with its scheduler, and may answer /nodes/NAME/proxy", async () => {
    expect(parse(/```yaml\n([^`]*)/.exec(read("docs/shared-nodes.md"))![1]!)).toEqual(values);
    await clusters.startVCluster({ ...values, controlPlane: SCHEDULER });
    const user = { username: "system:serviceaccount:team-a:vc-team-a" };
    const resourceAttributes = { verb: "get", resource: "nodes", subresource: "proxy", name: "n1" };
    await expect.poll(() => reviewAccess(host.client, { user, resourceAttributes })).toBe(true);
  });

  it.each([
    [{}, undefined],
    [{ controlPlane: SCHEDULER }, true],
    [{ controlPlane: SCHEDULER, subtractOtherPods: false }, false],
  ])("given those values and %j, the chart sets subtractOtherPods to %s, with its RBAC rules", async (more, isOn) => {
    const args = [
      "template",
      resolveInRepository("charts/node-syncer"),
      "--values=-",
      "--set=image.registry=r",
      "--no-hooks",
    ];
    const objects = parseAllDocuments(await host.helm(args, JSON.stringify({ ...values, ...more }))).map((each) =>
      each.toJS(),
    );
    const find = (kind: string) => objects.find((object) => object?.kind === kind);
    expect(parse(atob(find("Secret").data["values.yaml"])).subtractOtherPods).toBe(isOn);
    expect(JSON.stringify(find("ClusterRole").rules).includes('"pods"')).toBe(!!isOn);
  });

  it("the install order confines CoreDNS, even if vCluster knows nothing of the pool", async () => {
    const steps: Record<string, (line: string) => Promise<unknown>> = {
      "host.yaml": async () => (await installWebhook(lab, host, {})).start(),
      "tenant.yaml": install,
      "kubectl wait": (line) => host.kubectl(line.split(" ").slice(1)),
      "vcluster.yaml": () => clusters.startVCluster({}),
    };
    const [, script] = /### Shared nodes\n[^]*?```sh\n([^`]*)/.exec(read("docs/installing.md"))!;
    for (const line of script!.split("\n"))
      await Object.entries(steps).find(([words]) => line.includes(words))?.[1](line);

    const copy = getHostPodRef({ namespace: "kube-system", name: "coredns" }, { name: "team-a", namespace: "team-a" });
    await expect.poll(() => host.client.get(Pods, copy), { timeout: 20_000 }).toBeDefined();
    expect((await host.client.get(Pods, copy))?.spec?.nodeSelector).toEqual({ pool: "a" });
  });

  it("an uninstall stops the syncer, removes Services and idle Nodes, and releases the others to vCluster", async () => {
    const spec = { taints: [{ key: "of-host", effect: "NoSchedule" }], unschedulable: true };
    await Promise.all(["idle", "used"].map((name) => clusters.addHostNode(name, { pool: "a" }, { spec })));
    const syncer = await clusters.startSyncer({}, { ...(await install()), flags: [] });
    await expect.poll(clusters.listNodeNames).toEqual(["idle", "used"]);
    await clusters.startVCluster();
    const pod = await clusters.addTenantPod("used");
    await tenant.kubectl(["taint", "node", "used", "mine:NoSchedule"]);
    const { uid } = (await getNode("used"))!.metadata;
    expect(await services()).toHaveLength(2);

    expect(await uninstall(tenant.kubeconfig)).toBe("");
    await expect.poll(() => syncer.log()).toContain("no longer leading");
    await expect.poll(async () => (await getNode("used"))?.status?.addresses?.[0]?.address).toMatch(/vcluster\.com$/);
    const nodes = await tenant.client.list(Nodes);
    expect(nodes).toMatchObject([{ metadata: { uid, labels: { pool: "a" } } }]);
    expect([nodes[0]?.spec, await services()]).toEqual([{ taints: [{ key: "mine", effect: "NoSchedule" }] }, []]);
    expect(JSON.stringify([nodes[0]?.metadata.labels, nodes[0]?.metadata.annotations])).not.toMatch(/nodeyard/);

    await tenant.client.delete(Pods, pod.metadata);
    await expect.poll(clusters.listNodeNames).toEqual([]);
  });

  it.each([
    ["its Secret is gone", () => join(createFolder(), "absent")],
    ["nothing listens at its address", async () => tenant.writeKubeconfig({ token: "x" }, await lab.port())],
    ["it refuses the credentials", () => tenant.writeKubeconfig({ token: "revoked" })],
  ])("an uninstall finishes without the tenant when %s", async (_, kubeconfig) => {
    const metadata = { namespace: "team-a", name: "kubelet-1", labels: { "nodeyard.dev/kubelet-proxy": "team-a" } };
    await host.client.create(Services, { metadata, spec: { ports: [{ port: 10_250 }] } });
    expect([await uninstall(await kubeconfig()), await services()]).toEqual(["", []]);
  });
});
