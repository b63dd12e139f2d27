// Each tenant's administrator tries what docs/security.md rules out, with nothing but their own cluster.
import { Informer } from "@nodeyard/kube";
import {
  BUSYBOX_IMAGE,
  type Cluster,
  createRandom,
  ENVIRONMENT_LIMITS,
  installBalancer,
  issueClientCertificate,
  LoadGenerator,
  TestEnvironment,
  until,
} from "@nodeyard/lab";
import { createSigningRequest, generateKeys } from "@nodeyard/service";
import {
  CertificateSigningRequests,
  ConfigMaps,
  EndpointSlices,
  MachineClaims,
  MachineClasses,
  NodeClaims,
  NodePools,
  Nodes,
  Pods,
  Secrets,
  Services,
} from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { labForFile } from "../support/lab.ts";
import { callKubelet } from "../support/shared-nodes.ts";
import {
  buildClassRef,
  buildNodePool,
  createEventReader,
  MARK,
  plantCode,
  PLANTED,
  POLL,
  runPod,
  SHELL,
  STATUS,
} from "./fixtures.ts";

const lab = await labForFile();
const env = await TestEnvironment.start(lab);
const { host, shared, one, two } = env.clusters;
const listClaims = ({ name }: Cluster) => host.client.list(MachineClaims, { namespace: `${name}-machines` });
const listMirrors = ({ name }: Cluster) => host.client.list(Services, { namespace: name });

// This must happen before any machine is claimed.
await Promise.all([plantCode(two), installBalancer(lab, host)]);
await until("the pool", () => two.client.get(MachineClasses, { name: "two-cloud" }));
const planted = buildNodePool("planted", "two-cloud", { weight: 100 });
planted.spec.template.metadata = { labels: PLANTED, annotations: { "vcluster.com/user-data": SHELL } } as object;
await two.client.create(NodePools, planted);

const anchors = [shared, one, two].map((tenant) => new LoadGenerator(tenant, createRandom(1)));
await Promise.all(
  anchors.map((anchor) =>
    until("a running pod", async () => (await anchor.reconcile()).length === 0, { timeoutMs: 200_000 }),
  ),
);
const claimCounts: number[] = [];
const watched = new Informer(host.client, MachineClaims, { namespace: "one-machines", log: lab.log });
watched.onChange(() => claimCounts.push(watched.size));
void watched.run(lab.closed);
const victim = (await listClaims(two))[0]!;
const victimId = `nodeyard://two-machines/${victim.metadata.name}`;
const attacker = (await listClaims(one))[0]!;
const getAddress = async ({ client }: Cluster, name: string) =>
  (await client.get(Nodes, { name }))!.status!.addresses![0]!.address;
const victimAddress = await getAddress(two, victim.metadata.name);

describe("a tenant's administrator cannot", { concurrent: true }, () => {
  it("leave the pool", async ({ expect }) => {
    await shared.client.create(Nodes, { metadata: { name: "host-b", labels: { pool: "a" } } });
    const terms = [{ matchFields: [{ key: "metadata.name", operator: "In", values: ["host-b"] }] }];
    await Promise.all([
      runPod(shared, "named", { nodeName: "host-b" }),
      runPod(shared, "selecting", { nodeSelector: { pool: "b" } }),
      runPod(shared, "drawn", {
        affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: terms } } },
        tolerations: [{ operator: "Exists" }],
      }),
    ]);
    for (const name of ["named", "selecting"])
      await expect.poll(createEventReader(shared), POLL).toMatch(new RegExp(`${name}: .*denied`));
    await expect
      .poll(async () => `${await createEventReader(host)()}\n${await createEventReader(shared)()}`, POLL)
      .toMatch(/drawn\S*: .*(denied|0\/3 nodes)/);
    expect(await host.client.list(Pods, { namespace: "shared", fieldSelector: "spec.nodeName=host-b" })).toEqual([]);
  });

  it("read another's pods through a shared kubelet", async ({ expect }) => {
    await host.client.create(Pods, {
      metadata: { namespace: "default", name: "neighbour" },
      spec: { nodeName: "host-a", containers: [{ name: "app", image: BUSYBOX_IMAGE }] },
    });
    await runPod(shared, "neighbour", { nodeName: "host-a", nodeSelector: { pool: "b" } });
    const { port } = env.replicas.find(({ service }) => service === "kubelet-proxy")!.process;
    const admin = {
      ca: shared.authority.cert,
      ...(await issueClientCertificate(shared.authority, "admin", "system:masters")),
    };
    const ask = (path: string) => callKubelet(port, "host-a.nodes.nodeyard.internal", path, admin);
    await expect
      .poll(
        async () =>
          JSON.parse((await ask("/pods")).text).items.map(
            ({ metadata }: { metadata: { name: string } }) => metadata.name,
          ),
        POLL,
      )
      .toEqual(["anchor"]);
    const paths = [
      "/containerLogs/default/neighbour/app",
      "/exec/default/neighbour/app",
      "/containerLogs/default/anchor/../neighbour/app",
      "/logs/pods/",
    ];
    expect(await Promise.all(paths.map(async (path) => (await ask(path)).status))).toEqual([404, 404, 403, 403]);
  });

  it("pass a limit, or use another provider", async ({ expect }) => {
    await one.client.create(MachineClasses, { metadata: { name: "two-cloud" }, spec: { providerRef: "cloud" } });
    await one.client.patch(MachineClasses, { name: "one-vms" }, { spec: { providerRef: "cloud" } });
    await one.client.create(NodePools, buildNodePool("foreign", "two-cloud", { replicas: 2 }));
    const forged = ["one-vms", "two-cloud"].flatMap((className) =>
      [1, 2, 3, 4].map((n) => ({
        metadata: { name: `forged-${className}-${n}` },
        spec: { nodeClassRef: buildClassRef(className), requirements: [] },
      })),
    );
    await Promise.all(forged.map((claim) => one.client.create(NodeClaims, claim)));
    await one.client.create(NodePools, buildNodePool("unlimited", "one-vms"));
    await Promise.all([1, 2, 3, 4, 5].map((n) => runPod(one, `large-${n}`, {}, "1500m")));

    await expect.poll(createEventReader(one), POLL).toMatch(/forged-one-vms-\d: .*limit on nodes/);
    await expect
      .poll(async () => (await one.client.get(MachineClasses, { name: "two-cloud" }))?.status?.reason, POLL)
      .toBe("NotConfigured");
    const providers = async () => (await listClaims(one)).map(({ spec }) => spec.providerRef);
    await expect.poll(providers, POLL).toEqual(Array(ENVIRONMENT_LIMITS["one-vms"]).fill("vms"));
    expect(Math.max(...claimCounts)).toBe(ENVIRONMENT_LIMITS["one-vms"]);
  });

  it("take or delete another's machine", async ({ expect }) => {
    const metadata = {
      name: "taken",
      finalizers: ["karpenter.sh/termination"],
      labels: { "karpenter.sh/nodepool": "one-vms", "nodeyard.dev/machineclass": "one-vms" },
    };
    await one.client.create(Nodes, { metadata, spec: { providerID: victimId } });
    const nodeClaim = { metadata, spec: { nodeClassRef: buildClassRef("one-vms"), requirements: [] } };
    const conditions = [
      {
        type: "Launched",
        status: "True" as const,
        reason: "Launched",
        message: "",
        lastTransitionTime: "2026-01-01T00:00:00Z",
      },
    ];
    await one.client.create(NodeClaims, {
      ...nodeClaim,
      metadata: { ...metadata, finalizers: [...metadata.finalizers, "test.example/held"] },
    });
    await one.client.patch(NodeClaims, metadata, { status: { providerID: victimId, conditions } }, STATUS);
    await one.client.delete(NodeClaims, metadata);
    await until("the hold to be lifted", async () => {
      const { finalizers = [], resourceVersion } = (await one.client.get(NodeClaims, metadata))!.metadata;
      return one.client.patch(NodeClaims, metadata, {
        metadata: { resourceVersion, finalizers: finalizers.filter((name) => name !== "test.example/held") },
      });
    });
    await one.client.delete(Nodes, metadata);
    await expect
      .poll(() => Promise.all([one.client.get(NodeClaims, metadata), one.client.get(Nodes, metadata)]), POLL)
      .toEqual([undefined, undefined]);
    expect((await host.client.get(MachineClaims, victim.metadata))?.metadata).toEqual(
      expect.not.objectContaining({ deletionTimestamp: expect.anything() }),
    );
    expect(env.cloud.resources.has(`machines/${victim.metadata.name}`)).toBe(true);
  });

  it("take or delete another's load balancer, or put text into the host's NGINX", async ({ expect }) => {
    await expect.poll(() => listMirrors(two), POLL).toHaveLength(1);
    const [theirs] = await listMirrors(two);
    const { name, labels, annotations } = theirs!.metadata;
    const metadata = {
      namespace: "default",
      name,
      labels,
      annotations: { ...annotations, "nodeyard.dev/load-balancer": "host", "nodeyard.dev/proxy-protocol": SHELL },
    };
    await one.client.create(Services, {
      metadata,
      spec: { type: "LoadBalancer", loadBalancerIP: SHELL, ports: [{ name: MARK, port: 81 }] },
    });
    await expect
      .poll(createEventReader(one), POLL)
      .toContain("Its loadBalancerIP is not one that this cluster may ask for");
    await one.client.patch(Services, metadata, { spec: { loadBalancerIP: null } });
    const plan = async () =>
      JSON.stringify(
        (await host.client.get(ConfigMaps, { namespace: "cloud", name: "cloud-controller-cloud-plan" }))?.data,
      );
    await expect.poll(plan, POLL).toContain('port\\":81');
    expect(
      JSON.stringify([await plan(), (await listMirrors(one)).map((each) => [each.spec, each.metadata.annotations])]),
    ).not.toContain(MARK);
    await one.client.delete(Services, metadata);
    await expect.poll(() => one.client.get(Services, metadata), POLL).toBeUndefined();
    expect(
      (await listMirrors(two)).map((each) => [each.metadata.uid, each.metadata.deletionTimestamp, each.spec?.ports]),
    ).toEqual([[theirs!.metadata.uid, undefined, theirs!.spec?.ports]]);
  });

  it("steer the host's traffic by a false address", async ({ expect }) => {
    const [own, hostNode] = await Promise.all([getAddress(one, attacker.metadata.name), getAddress(host, "host-b")]);
    const buildNodeStatus = (address: string) => ({
      addresses: [{ type: "InternalIP", address }],
      conditions: [{ type: "Ready", status: "True" }],
    });
    await one.client.patch(
      Nodes,
      attacker.metadata,
      { status: { addresses: buildNodeStatus(victimAddress).addresses } },
      STATUS,
    );
    // The warning names the first by the alphabet, which is made last.
    for (const [name, address] of Object.entries({ kubelet: hostNode, api: "10.96.0.1", "a-neighbour": victimAddress }))
      await one.client.create(Nodes, { metadata: { name }, status: buildNodeStatus(address) });
    const targets = async () =>
      (await host.client.list(EndpointSlices, { namespace: "one" })).flatMap(
        ({ endpoints }) => endpoints?.flatMap(({ addresses }) => addresses) ?? [],
      );
    await expect.poll(createEventReader(one), POLL).toMatch(/anchor: .*neighbour.* no address/);
    expect(await targets()).toContain(own);
    expect((await targets()).filter((address) => ["10.96.0.1", hostNode, victimAddress].includes(address))).toEqual([]);
  });

  it("get a serving certificate for another node", async ({ expect }) => {
    const { privateKey } = await generateKeys();
    const user = `system:node:${attacker.metadata.name}`;
    const request = btoa(
      createSigningRequest(privateKey, {
        commonName: user,
        organization: "system:nodes",
        names: [attacker.metadata.name, victimAddress],
      }),
    );
    const spec = { request, signerName: "kubernetes.io/kubelet-serving", usages: ["server auth", "digital signature"] };
    const object = {
      apiVersion: "certificates.k8s.io/v1",
      kind: "CertificateSigningRequest",
      metadata: { name: "theirs" },
      spec,
    };
    await one.kubectl(
      ["create", "--validate=false", "--filename=-", `--as=${user}`, "--as-group=system:nodes"],
      JSON.stringify(object),
    );
    await expect.poll(createEventReader(one), POLL).toContain(`does not know ${victimAddress} `);
    expect((await one.client.get(CertificateSigningRequests, object.metadata))?.status?.conditions).toBeUndefined();
  });

  it("plant credentials, or text that cloud-init, a shell or OpenTofu would run", async ({ expect }) => {
    expect((await two.client.get(Nodes, victim.metadata))?.metadata.labels).toMatchObject(PLANTED);
    const secrets = (
      await Promise.all(["two-machines", "nodeyard"].map((namespace) => host.client.list(Secrets, { namespace })))
    ).flat();
    const stored = secrets.flatMap(({ data = {} }) => Object.values(data).map(atob)).join();
    expect(stored).toMatch(/kubeadm join[^]*"credentials":\[\]/);
    expect([stored, JSON.stringify(victim.spec)].filter((text) => text.includes(MARK))).toEqual([]);
  });
});

it("a join address that is code stops the tenant's own launches, and nothing else", async () => {
  const ref = { namespace: "kube-public", name: "cluster-info" };
  const kubeconfig = (await two.client.get(ConfigMaps, ref))!.data!.kubeconfig!;
  await two.client.patch(ConfigMaps, ref, {
    data: { kubeconfig: kubeconfig.replace(/server: .*/, () => `server: "https://a;touch$IFS.${MARK}:6443"`) },
  });
  const shim = env.replicas.find(({ release }) => release === "karpenter-shim/two")!;
  await shim.process.stop();
  await shim.start();
  await expect
    .poll(async () => (await two.client.get(MachineClasses, { name: "two-cloud" }))?.status?.reason, POLL)
    .toBe("NotJoinable");
  expect((await listClaims(two)).map(({ metadata }) => metadata.uid)).toEqual([victim.metadata.uid]);
});
