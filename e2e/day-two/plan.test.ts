// Each change is planned, then applied, and the real shim, Karpenter and provider must do what the plan said.
import { ARCH, findBundle, run as runProgram, until } from "@nodeyard/lab";
import { ConfigMaps, formatTimestamp, MachineClaims, NodeProviders, Nodes, type NodeStatus } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { stringify } from "yaml";
import type { Plan } from "../../packages/cli/src/plan/plan.ts";
import { poolsConfig } from "../support/auto-nodes.ts";
import { nodeyard } from "../support/cli.ts";
import { createExpectations, getPool, listPools, listReasons, summarize } from "./plan-outcome.ts";
import { setUpPlanLab, toManifest } from "./plan-setup.ts";

const planLab = await setUpPlanLab();
const { env, save, run, plan, applyValues, applyProviders, listMachines, listRequests, createAccount } = planLab;
const { expectOutcome, expectApplied } = createExpectations(planLab);
const { host, tenant } = env;
const REPORTS = { namespace: "team", name: "karpenter-shim-team-pools" };
const CLUSTER_INFO = { namespace: "kube-public", name: "cluster-info" };
const clusterInfo = { kubeconfig: (await tenant.client.get(ConfigMaps, CLUSTER_INFO))!.data!.kubeconfig! };
const PASSWORD = "hunter2 is the password";

const TYPES = ["base", "image", "reserved", "priced", "gone", "broken"];
const buildVms = (changes: Record<string, object | null> = {}) =>
  toManifest("vms", {
    properties: { "kubernetes.io/arch": ARCH },
    kubeVirt: {
      clusterRef: { namespace: "vms" },
      image: "lab.invalid/node:1",
      nodeTypes: TYPES.filter((name) => changes[name] !== null).map((name, at) => {
        return { name, resources: { cpu: 2, memory: "2Gi" }, cost: at === 0 ? 0.1 : 0.134, ...changes[name] };
      }),
    },
  });

const [a, b] = ["a", "b"].map((key) => ({ key, effect: "NoSchedule" }));
const select = (...values: string[]) => ({ nodeTypeSelector: [{ property: "vcluster.com/node-type", values }] });
const held = { provider: "vms", quantity: 1, disruption: { budgets: [{ nodes: "0" }] } };
const limited = { provider: "vms", disruption: { consolidateAfter: "Never", budgets: [{ nodes: "0" }] } };
const POOLS = {
  labels: { ...held, ...select("image") },
  taints: { ...held, ...select("reserved") },
  expiry: { ...held, ...select("priced"), properties: { "example.org/login": PASSWORD } },
  grace: { ...held, ...select("gone") },
  starting: { ...held, ...select("broken"), taints: [a, b] },
  properties: held,
  selector: held,
  grows: { ...held, quantity: 0 },
  shrinks: { ...held, quantity: 2 },
  old: held,
  limited,
};
const { old: _, ...KEPT } = POOLS;
const RESIZED = { ...KEPT, grows: { ...held, quantity: 2 }, shrinks: held, renamed: held };

/** Helm reads the factor as 0.8, and that is what the shim hashes. */
const common = save(`
image: { registry: lab.invalid }
drain: { replacementWait: 1s }
privateNodes:
  kubelet:
    config: { memoryThrottlingFactor: 0.80, staticPodURLHeader: { Authorization: [${PASSWORD}] } }
`);
const connection = save({ tenant: { kubeconfigSecret: "kubeconfig" } });
const resized = [common, connection, save(poolsConfig(RESIZED))];

describe("nodeyard plan", { sequential: true, timeout: 240_000 }, () => {
  it("adds the static machines of a tenant that is not installed, on a NodeProvider that does not exist", async () => {
    const [values, provider] = [[common, connection, save(poolsConfig(POOLS))], save(buildVms())];
    const planned = await plan([...values, provider], "-n", "team");
    expect(planned.tenants).toMatchObject([{ name: "team", isInstalled: false }]);
    expect(planned.cost).toEqual({ before: { min: 0, max: 0 }, after: { min: 1.17, max: 1.17 } });

    await applyProviders(provider);
    await applyValues("karpenter-shim", values);
    await expectOutcome(planned);
    const additions = listPools(planned).flatMap(({ name, additions: own }) =>
      own.map(({ type }) => `${name} ${type}`),
    );
    expect(new Set((await listMachines()).map(({ pool, type }) => `${pool} ${type}`))).toEqual(new Set(additions));

    await env.deploy("limited", { replicas: 2 });
    await until("the dynamic pool's machines", async () => (await env.listPodNodes("limited")).length === 2);
    await expectApplied(values);
  });

  it("predicts what each change to a pool does", async () => {
    const pools = {
      ...RESIZED,
      labels: { ...POOLS.labels, nodeLabels: { tier: "gold" } },
      taints: { ...POOLS.taints, taints: [a] },
      expiry: { ...POOLS.expiry, expireAfter: "720h" },
      grace: { ...POOLS.grace, terminationGracePeriod: "1m" },
      starting: { ...POOLS.starting, taints: [b, a], startupTaints: [{ key: "cold", effect: "NoSchedule" }] },
      properties: { ...held, properties: { project: "p" }, limits: { nodes: 2 } },
      selector: { ...held, ...select("priced") },
      limited: { ...limited, limits: { nodes: 1 } },
    };
    const files = [...resized, save(poolsConfig(pools))];
    const planned = await plan(files);
    expect(summarize(planned)).toEqual({
      labels: "replace NodePoolDrifted",
      taints: "replace NodePoolDrifted",
      expiry: "replace NodePoolDrifted",
      grace: "replace NodePoolDrifted",
      properties: "replace PropertiesChanged",
      selector: "replace TypeNotInPool",
      grows: "add 2 base",
      shrinks: "may-remove QuantityLowered",
      old: "remove PoolRemoved",
      renamed: "add 1 base",
    });
    expect(planned.cost).toEqual({ before: { min: 1.37, max: 1.37 }, after: { min: 1.504, max: 1.504 } });
    expect(listReasons(getPool(planned, "starting").notes)).toEqual(["NewNodesOnly"]);
    expect(listReasons(getPool(planned, "limited").notes)).toEqual(["AboveLimit"]);
    const { out } = await run(files);
    expect(out).toMatch(
      /^replace +selector +selector-\w+ +base -> priced +0.1 -> 0.134 +TypeNotInPool \(blocked: NoCapacity\)$/m,
    );
    expect(out).toContain("labels: NodePoolDrifted: The pool gets other nodeLabels.");
    expect(out).toContain("Machines: 3 to add, 6 to replace, 2 to remove. Cost for an hour: 1.37 -> 1.504.");

    await applyValues("karpenter-shim", files);
    await expectOutcome(planned);
    await expectApplied(files);
    for (const name of ["selector", "properties"]) {
      const isBlocked = async () =>
        (await env.getClassStatus(name))?.conditions?.some(({ reason }) => reason === "ReplacementBlocked");
      await expect.poll(isBlocked).toBe(getPool(planned, name).machines[0]!.blockedBy !== undefined);
    }
  });

  it("predicts that going back ends the drift, from the umbrella's values", async () => {
    const starting = { ...POOLS.starting, startupTaints: [{ key: "cold", effect: "NoSchedule" }] };
    const config = { memoryThrottlingFactor: 0.8, staticPodURLHeader: { Authorization: [PASSWORD] } };
    const shim = poolsConfig(
      { ...RESIZED, starting },
      { tenant: { kubeconfigSecret: "kubeconfig" } },
      { kubelet: { config } },
    );
    const global = { nodeyard: { image: { registry: "lab.invalid" }, tenant: { name: "team" } } };
    const file = save({ autoNodes: { tenant: true }, global, "karpenter-shim": shim });
    const planned = await plan([file]);
    expect(summarize(planned)).toEqual({});
    expect(getPool(planned, "labels").machines).toMatchObject([
      { reason: "DriftEnds", currentDrift: "NodePoolDrifted" },
    ]);

    await applyValues("nodeyard", [file]);
    await expectOutcome(planned);
    await expectApplied([file]);
  });

  it("predicts what a changed NodeProvider does, without the shim's config", async () => {
    const file = save(
      buildVms({
        image: { image: "lab.invalid/node:2" },
        reserved: { overhead: { kubeReserved: { cpu: "100m" } } },
        priced: { cost: 0.25 },
        broken: { image: "https://lab.invalid/node.qcow2" },
        gone: null,
      }),
    );
    const planned = await plan([file]);
    // With no type left, the shim marks nothing.
    expect(summarize(planned)).toEqual({ labels: "replace TemplateChanged", taints: "replace TypeChanged" });
    expect(listReasons(getPool(planned, "grace").notes)).toEqual(["NoMatchingType"]);
    expect(listReasons(getPool(planned, "expiry").notes)).toEqual(["PriceChanged"]);
    expect(getPool(planned, "starting").notes).toMatchObject([{ message: expect.stringContaining("Set diskSize.") }]);

    await applyProviders(file);
    await expectOutcome(planned);
    await expectApplied([file]);
    expect(JSON.stringify(await host.client.get(ConfigMaps, REPORTS))).not.toContain("hunter2");
  });

  it("predicts a hosted cluster's new version and endpoint, along with a NodeProvider", async () => {
    const provider = save(buildVms());
    const { endpoint } = tenant.joinPoint;
    const controlPlane = {
      endpoint,
      statefulSet: { highAvailability: { replicas: 0 } },
      advanced: { cloudControllerManager: { enabled: false } },
    };
    const hosted = [
      common,
      save({ ...poolsConfig(RESIZED), controlPlane, sync: { toHost: { ingresses: { enabled: true } } } }),
    ];
    const objects = await applyValues("tenant-cluster", hosted);
    const own = objects.filter(({ kind, metadata }) =>
      ["Service team", "Deployment team", "ConfigMap team-status"].includes(`${kind} ${metadata.name}`),
    );
    await host.kubectl(["apply", "--namespace=team", "--filename", save(...own)]);
    await expectApplied(hosted);
    const listActions = (planned: Plan) => [...new Set(Object.values(summarize(planned)))];
    expect(listActions(await plan([...hosted, provider]))).toEqual([]);
    expect(listActions(await plan([...hosted, provider, save("controlPlane: { endpoint: null }")]))).toEqual([
      "may-replace ServiceAddress",
    ]);

    const moved = `localhost:${tenant.port}`;
    const atEndpoint = await plan([...hosted, provider, save({ controlPlane: { endpoint: moved } })]);
    expect(listActions(atEndpoint)).toEqual(["replace EndpointChanged"]);
    const atVersion = await plan([
      ...hosted,
      provider,
      save({ controlPlane: { distro: { k8s: { version: "1.33.5" } } } }),
    ]);
    expect(listActions(atVersion)).toEqual(["replace KubernetesVersionChanged"]);

    // This control plane is the lab's, so the test does what the sidecar would. A new shim reads the tenant at once.
    await applyProviders(provider);
    const kubeconfig = clusterInfo.kubeconfig.replace(endpoint, moved);
    await tenant.client.patch(ConfigMaps, CLUSTER_INFO, { data: { kubeconfig } });
    await applyValues("tenant-cluster", hosted);
    await expectOutcome(atEndpoint);
    const metadata = { name: "server", labels: { "node-role.kubernetes.io/control-plane": "" } };
    const status = { nodeInfo: { kubeletVersion: "v1.33.5" } as NodeStatus["nodeInfo"] };
    await tenant.client.create(Nodes, { metadata, spec: { unschedulable: true }, status });
    await applyValues("tenant-cluster", hosted);
    await expectOutcome(atVersion);
  });

  it("predicts that another kubelet.config changes every type", async () => {
    await host.client.delete(ConfigMaps, { namespace: "team", name: "team-status" });
    await tenant.client.delete(Nodes, { name: "server" });
    const files = [...resized, save({ privateNodes: { kubelet: { config: { staticPodURLHeader: null } } } })];
    const planned = await plan(files);
    expect(new Set(Object.values(summarize(planned)))).toEqual(new Set(["replace TypeChanged"]));
    await tenant.client.patch(ConfigMaps, CLUSTER_INFO, { data: clusterInfo });
    await applyValues("karpenter-shim", files);
    await expectOutcome(planned);
    // The first files end that drift, once the shim has reported the tenant as it was.
    await expect.poll(async () => summarize(await plan(resized)), { interval: 500 }).toEqual({});
  });

  it("refuses what the shim would, and bad values in the words of validate", async () => {
    const bad = save(
      "privateNodes:\n  autoNodes:\n    - provider: vms\n      static: [{ name: a, quantity: -1, expireAftr: 1h }]\n",
    );
    const refused = await run([...resized, bad]);
    expect(refused).toEqual({ ...(await nodeyard(["validate", "--chart=karpenter-shim", bad])), code: 1 });
    const changed = await run([...resized, save({ ...poolsConfig({ labels: limited }), claimNamespace: "elsewhere" })]);
    expect(changed).toMatchObject({
      code: 1,
      out: expect.stringContaining("claimed in team-machines, so the shim would exit"),
    });
    expect(changed.out).toContain("makes the pool labels dynamic, which Karpenter refuses");
  });

  it("has only read, and no Secret", async () => {
    expect(new Set(listRequests())).toEqual(
      new Set([
        "list nodeproviders",
        "list configmaps",
        "list machineclaims",
        "get services/team",
        "get deployments/team",
      ]),
    );
  });

  it("answers a user who may read only one tenant, and says so", async () => {
    const kubeconfig = await createAccount("member");
    const grant = async (scope: string, resource: string, ...flags: string[]) => {
      await host.kubectl(["create", scope, "member", "--verb=list", `--resource=${resource}`, ...flags]);
      await host.kubectl([
        "create",
        `${scope}binding`,
        "member",
        `--${scope}=member`,
        "--serviceaccount=default:member",
        ...flags,
      ]);
    };
    await Promise.all([
      grant("clusterrole", NodeProviders.plural),
      grant("role", ConfigMaps.plural, "--namespace=team"),
      grant("role", MachineClaims.plural, "--namespace=team-machines"),
    ]);
    const planned = await until("the roles to apply", () => plan(resized, `--kubeconfig=${kubeconfig}`, "-n", "team"));
    expect(listReasons(planned.notes)).toEqual(["Forbidden"]);
    expect(listPools(planned).flatMap(({ machines }) => machines)).toHaveLength((await listMachines()).length);
  });

  it("reads standard input, and calls no machine safe while its shim is dead", async () => {
    await env.shim!.stop("SIGKILL");
    // The API server's stamp of the shim's last report, as it would be two minutes later.
    const { managedFields = [] } = (await host.client.get(ConfigMaps, REPORTS))!.metadata;
    const time = formatTimestamp(new Date(Date.now() - 120_000));
    await host.client.patch(ConfigMaps, REPORTS, {
      metadata: { managedFields: managedFields.map((entry) => ({ ...entry, time })) },
    });
    const files = [common, connection, "-"].flatMap((file) => ["-f", file]);
    const args = [findBundle("cli"), "plan", `--kubeconfig=${host.kubeconfig}`, "-o", "json", ...files];
    const input = `\uFEFF${stringify(poolsConfig(RESIZED)).replaceAll("\n", "\r\n")}`;
    const planned: Plan = JSON.parse(await runProgram(process.execPath, args, { input }));
    expect(listReasons(planned.tenants[0]!.notes)).toEqual(["ShimNotResponding"]);
    expect(new Set(Object.values(summarize(planned)))).toEqual(new Set(["unknown NotCurrent"]));
  });
});
