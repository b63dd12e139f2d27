// Real Helm, the real images and real pods, from the first install to the last uninstall.
import { pause } from "@nodeyard/kube";
import { BUSYBOX_IMAGE, type Cluster, issueClientCertificate } from "@nodeyard/lab";
import {
  ClusterRoles,
  CustomResourceDefinitions,
  DEFINITIONS_REVISION,
  Deployments,
  getErrorMessage,
  getRevision,
  Jobs,
  MachineClaims,
  NodeClaims,
  NodeEnvironments,
  Nodes,
  type Pod,
  Pods,
  Secrets,
  Services,
} from "@nodeyard/types";
import { beforeEach, describe, expect, it } from "vitest";
import { nodeyardJson } from "../support/cli.ts";
import { createProviderFixture } from "../support/provider.ts";
import { bestTier, requireRealMachines } from "../support/tier.ts";
import { type ChartEnvironment, type Install, isOwnHost, startChartEnvironment } from "./environment.ts";
import { offerVms, prepareReleases } from "./releases.ts";

const canRun = !isOwnHost || bestTier.tier === "real";
const environment = (canRun ? await startChartEnvironment() : {}) as ChartEnvironment;
const { teamA, teamB, teamC, releases } = (canRun ? await prepareReleases(environment) : {}) as Awaited<
  ReturnType<typeof prepareReleases>
>;
const { host, pools } = environment;
beforeEach((context) => void (isOwnHost && requireRealMachines(context)));

const POLL = { interval: 500, timeout: 150_000 };
const OURS = { labelSelector: "app.kubernetes.io/part-of=nodeyard" };
const getPod = (namespace: string, name: string, more = {}): Pod => ({
  metadata: { namespace, name, labels: { app: name, "vcluster.loft.sh/managed-by": namespace } },
  spec: { containers: [{ name: "app", image: BUSYBOX_IMAGE, ...more }], terminationGracePeriodSeconds: 0 },
});
const getLocation = (tenant: Cluster, name: string) => async () => {
  const pod = await tenant.client.get(Pods, { namespace: "default", name });
  return pod?.status?.phase === "Running" && pod.spec?.nodeName;
};
const change = ([chart, install]: [string, Install], values: object) =>
  environment.install(chart, { ...install, values: { ...install.values, ...values } });
const machines = async () =>
  (await host.client.list(MachineClaims, { namespace: "team-c-machines" })).map(({ metadata }) => metadata.name);

/** Creates pods in team-b until `work` is done. The result has each distinct outcome: a pool, or an error. */
async function admittingDuring(work: () => Promise<unknown>): Promise<unknown[]> {
  const [outcomes, stop] = [new Set(), new AbortController()];
  const load = (async () => {
    for (; !stop.signal.aborted; await pause(50)) {
      outcomes.add(
        await host.client
          .create(Pods, getPod("team-b", "load"), { dryRun: true })
          .then(({ spec }) => spec?.nodeSelector?.pool, getErrorMessage),
      );
    }
  })();
  await work().finally(() => stop.abort());
  await load;
  return [...outcomes];
}

/** The charts' accounts must be enough for all that the services have done. */
async function refusalsInLogs(): Promise<string[]> {
  const pods = (await host.client.list(Pods, OURS)).filter(({ metadata }) => !metadata.deletionTimestamp);
  const logs = await Promise.all(
    pods.map(({ metadata }) =>
      host.kubectl(["logs", "--all-containers", `--namespace=${metadata.namespace}`, metadata.name]),
    ),
  );
  return logs
    .join("")
    .split("\n")
    .filter((line) => /forbidden/i.test(line));
}

describe("the charts", { sequential: true, timeout: 400_000 }, () => {
  it("install with Helm 3 and 4, alone and under the umbrella, for three tenants side by side", async () => {
    await Promise.all(
      Object.values<[string, Install]>(releases).map(([chart, install]) => environment.install(chart, install)),
    );
    const ready = async () =>
      Object.fromEntries(
        (await host.client.list(Deployments, OURS)).map(({ metadata, status }) => [
          metadata.name,
          status?.readyReplicas,
        ]),
      );
    await expect.poll(ready, POLL).toEqual({
      "placement-webhook": 2,
      "vm-provider": 1,
      "tofu-provider": 1,
      "metal-provider": 1,
      "capi-provider": 1,
      "cloud-controller-cloud": 1,
      "node-syncer-team-a": 1,
      "node-syncer-team-b": 1,
      "karpenter-shim-team-c": 2,
      "cloud-controller-team-c": 1,
    });
  });

  describe("then", { concurrent: true }, () => {
    it("confine two vClusters, and show each its own node and pods", async ({ expect }) => {
      await Promise.all([teamA, teamB].map(({ client }) => client.create(Pods, getPod("default", "web"))));
      await expect
        .poll(() => Promise.all([getLocation(teamA, "web")(), getLocation(teamB, "web")()]), POLL)
        .toEqual([pools.a, pools.b]);
      const nodes = await teamB.client.list(Nodes);
      expect(nodes.map(({ metadata }) => metadata.name)).toEqual([pools.b]);

      const address = nodes[0]?.status?.addresses?.find(({ type }) => type === "InternalIP")?.address;
      const options = {
        host: address,
        port: 10_250,
        path: "/pods",
        ca: teamB.authority.cert,
        ...(await issueClientCertificate(teamB.authority, "admin", "system:masters")),
      };
      const script = `require("https").get(${JSON.stringify(options)}, (reply) => reply.pipe(process.stdout))`;
      const seen = async () =>
        JSON.parse(
          await host.kubectl(
            ["exec", "-i", "--namespace=nodeyard", "deploy/vm-provider", "--", "node", "--input-type=commonjs"],
            script,
          ),
        );
      await expect.poll(seen, POLL).toMatchObject({ items: [{ metadata: { namespace: "default", name: "web" } }] });
    });

    it("give a pending pod a machine, which status shows", async ({ expect }) => {
      await offerVms(environment);
      await teamC.client.create(Pods, getPod("default", "job", { resources: { requests: { cpu: "1500m" } } }));
      await expect.poll(getLocation(teamC, "job"), POLL).toMatch(/^workers-/);
      const { pools: shown } = await nodeyardJson(["status", `--kubeconfig=${host.kubeconfig}`]);
      expect(shown).toMatchObject([{ tenant: "team-c", name: "workers", machines: 1, used: { nodes: "1" }, cost: 28 }]);
    });

    it("apply and destroy a module in Jobs", async ({ expect }) => {
      const fixture = createProviderFixture(host);
      const nodeTemplate = { inline: 'variable "vcluster" { type = any }\nresource "terraform_data" "machine" {}' };
      await fixture.offer("modules", {
        terraform: { nodeTemplate, nodeTypes: [{ name: "t", resources: { cpu: 1, memory: "1Gi" } }] },
      });
      await host.addNamespace("other-machines");
      await host.kubectl([
        "create",
        "rolebinding",
        "joins",
        "--namespace=other-machines",
        "--clusterrole=edit",
        "--serviceaccount=nodeyard:tofu-provider",
      ]);
      const claim = await fixture.claim("modules", "t", { namespace: "other-machines" });
      await expect.poll(claim.status, POLL).toMatchObject({ phase: "Available" });
      expect(await host.client.list(Jobs, { namespace: "nodeyard" })).not.toEqual([]);
      await claim.release();
      await expect.poll(claim.read, POLL).toBeUndefined();
    });

    it("serve a LoadBalancer through the image's NGINX", async ({ expect }) => {
      const command = ["sh", "-c", "echo hello >/tmp/index.html && exec httpd -f -p 8080 -h /tmp"];
      const { metadata } = await host.client.create(Pods, getPod("default", "page", { command }));
      const ref = { namespace: "default", name: "page" };
      await host.client.create(Services, {
        metadata: ref,
        spec: { type: "LoadBalancer", selector: metadata.labels, ports: [{ port: 80, targetPort: 8080 }] },
      });
      const fetchPage = async () => {
        const ip = (await host.client.get(Services, ref))?.status?.loadBalancer?.ingress?.[0]?.ip;
        return ip && host.kubectl(["exec", "page", "--", "timeout", "5", "wget", "-qO-", `http://${ip}/`]);
      };
      await expect.poll(fetchPage, POLL).toBe("hello\n");
    });
  });

  it("upgrade under load with no pod refused and no node lost, and move CRDs only forward", async () => {
    const stamp = (name: string, revision: number) =>
      host.client.patch(
        CustomResourceDefinitions,
        { name },
        {
          metadata: { annotations: { "nodeyard.dev/revision": String(revision) } },
          spec: { names: { categories: ["other"] } },
        },
      );
    const [older, newer] = ["machineclaims.nodeyard.dev", "nodeproviders.nodeyard.dev"];
    await Promise.all([stamp(older, 0), stamp(newer, 999)]);
    const nodes = async () =>
      (await Promise.all([teamB, teamC].map(({ client }) => client.list(Nodes))))
        .flat()
        .map(({ metadata }) => metadata.uid);
    const before = [await machines(), await nodes(), await refusalsInLogs()];
    const logLevel = "debug";

    const upgrade = () =>
      Promise.all([
        change(releases.webhook, { logLevel }),
        change(releases.teamB, { logLevel }),
        change(releases.teamC, { "karpenter-shim": { logLevel } }),
      ]);
    const oldPods = async () =>
      (await host.client.list(Pods, { namespace: "placement" })).filter(({ metadata }) => metadata.deletionTimestamp);
    expect(await admittingDuring(() => upgrade().then(() => expect.poll(oldPods, POLL).toEqual([])))).toEqual(["b"]);
    expect(before).toEqual([await machines(), await nodes(), []]);
    const stored = await Promise.all(
      [older, newer].map(async (name) => (await host.client.get(CustomResourceDefinitions, { name }))!),
    );
    expect(stored.map((each) => [getRevision(each), each.spec.names])).toMatchObject([
      [DEFINITIONS_REVISION, { categories: ["nodeyard"] }],
      [999, { categories: ["other"] }],
    ]);
  });

  it("refuse an uninstall that would strand a machine or a Service", async () => {
    const refusal = async ([chart, install]: [string, Install], service: string) => {
      await expect(environment.uninstall(chart, install)).rejects.toThrow(`${service}-uninstall`);
      return host.kubectl(["logs", `--namespace=${install.namespace}`, `job/${service}-uninstall`]);
    };
    const [machine] = await machines();
    expect(
      await Promise.all([
        refusal(releases.teamC, "karpenter-shim-team-c"),
        refusal(releases.vms, "vm-provider"),
        refusal(releases.cloud, "cloud-controller-cloud"),
      ]),
    ).toEqual([
      expect.stringContaining(`still has machines: ${machine}`),
      expect.stringContaining(`still has machines: team-c-machines/${machine}`),
      expect.stringContaining("still serves default/page"),
    ]);
  });

  it("uninstall in the manual's order, and never block a pod", async () => {
    await host.helm(["rollback", "nodeyard", "2", "--namespace=team-c"]);
    await teamC.client.delete(Pods, { namespace: "default", name: "job" });
    await Promise.all([
      change(releases.teamC, { "karpenter-shim": { privateNodes: { autoNodes: [] } } }),
      host.client.delete(Services, { namespace: "default", name: "page" }),
    ]);
    await expect.poll(async () => [...(await machines()), ...(await teamC.client.list(NodeClaims))], POLL).toEqual([]);
    await host.kubectl(["delete", NodeEnvironments.plural, "--all", "--all-namespaces"]);
    expect([await teamC.client.list(Nodes), await refusalsInLogs()]).toEqual([[], []]);

    // As if team-a's vCluster had been deleted first.
    await host.client.delete(Secrets, { namespace: "team-a", name: "vc-team-a" });
    const kubeletServices = () => host.client.list(Services, { labelSelector: "nodeyard.dev/kubelet-proxy" });
    const syncedNodes = () => teamB.client.list(Nodes, { labelSelector: "vcluster.loft.sh/controlled-by" });
    expect([(await kubeletServices()).length, (await syncedNodes()).length]).toEqual([2, 1]);

    const outcomes = await admittingDuring(() =>
      Promise.all(
        Object.values<[string, Install]>(releases).map(([chart, install]) => environment.uninstall(chart, install)),
      ),
    );
    expect(outcomes).toEqual(["b", undefined]);
    expect([await kubeletServices(), await syncedNodes(), await getLocation(teamB, "web")()]).toEqual([
      [],
      [],
      pools.b,
    ]);
    expect([await host.client.list(Deployments, OURS), await host.client.list(ClusterRoles, OURS)]).toEqual([[], []]);
  });
});
