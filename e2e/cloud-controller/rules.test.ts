import { until } from "@nodeyard/lab";
import { EndpointSlices, Nodes, Pods, type Service, Services } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { WARM_UP_MS } from "../../packages/cloud-controller/src/balancers/local-targets.ts";
import { EXCLUDE_LABEL } from "../../packages/cloud-controller/src/balancers/targets.ts";
import { setUpEnvironment } from "./environment.ts";

const { client, onHost, reserved, POLL, STATUS, plan, proxies, expose, BOTH } = await setUpEnvironment();

const RESTRICTED = { loadBalancerSourceRanges: ["198.51.100.0/24"] };

describe("the nginx back end", { sequential: true }, () => {
  it("follows upstream's contract, with the addresses of the nodes that Karpenter does not own", async () => {
    const service = await expose("web", 80);
    await expect.poll(service.addresses, POLL).toEqual(BOTH);
    expect([(await service.read())?.metadata.finalizers, (await plan())?.targets]).toEqual([
      ["service.kubernetes.io/load-balancer-cleanup"],
      ["10.0.0.1", "10.0.0.2", "10.0.0.3"],
    ]);
    await client.delete(Services, service.ref);
    await expect.poll(service.read, POLL).toBeUndefined();
    expect((await plan())?.listeners).toEqual([]);
    await expect
      .poll(async () => (await service.events()).match(/^\w+/gm)?.sort(), POLL)
      .toEqual(
        expect.arrayContaining([
          "DeletedLoadBalancer",
          "DeletingLoadBalancer",
          "EnsuredLoadBalancer",
          "EnsuringLoadBalancer",
        ]),
      );
  });

  it("leaves a port with the Service that has it, names the holder, and passes it on when that goes", async () => {
    const [older, holder] = [await expose("an-older", 81), await expose("holder", 82)];
    await expect.poll(holder.addresses, POLL).toEqual(BOTH);
    await client.patch(Services, older.ref, { spec: { ports: [{ port: 82 }] } });
    await expect.poll(older.events, POLL).toContain("Port TCP/82 is held by the Service default/holder");
    expect([await older.addresses(), await holder.addresses()]).toEqual([[], BOTH]);
    await client.patch(Services, holder.ref, { spec: { type: "ClusterIP" } });
    await expect.poll(older.addresses, POLL).toEqual(BOTH);
    await expect.poll(async () => (await holder.read())?.metadata.finalizers, POLL).toBeUndefined();
  });

  it("names a pod's hostPort, and serves on the other nodes", async () => {
    const containers = [{ name: "ingress", image: "ingress", ports: [{ containerPort: 8443, hostPort: 443 }] }];
    await client.create(Pods, {
      metadata: { namespace: "default", name: "ingress" },
      spec: { nodeName: "a", containers },
    });
    const service = await expose("secure", 443);
    await expect.poll(service.events, POLL).toContain("hostPort of the pod default/ingress on a");
    await expect.poll(service.addresses, POLL).toEqual(["192.0.2.2"]);
  });

  it.each<[string, number, Service["spec"], string]>([
    ["reserved", 2222, {}, "is reserved"],
    ["portless", 83, { allocateLoadBalancerNodePorts: false, internalTrafficPolicy: "Local" }, "internalTrafficPolicy"],
    ["pinned-port", 89, { ...RESTRICTED, ports: [{ port: 89, nodePort: 30_001 }] }, "Remove nodePort from its ports"],
  ])("says why the Service %s stays pending", async (name, port, spec, message) => {
    const service = await expose(name, port, spec);
    await expect.poll(service.events, POLL).toContain(message);
    expect(await service.addresses()).toEqual([]);
  });

  it("takes the node ports from a Service that gets source ranges, unless an apply asks for them", async () => {
    const service = await expose("restricted", 90);
    await client.patch(Services, service.ref, { spec: RESTRICTED });
    await expect.poll(service.events, POLL).toContain("ClosedNodePorts");
    await expect.poll(service.addresses, POLL).toEqual(BOTH);
    const { spec } = (await service.read())!;
    expect(spec?.ports?.[0]?.nodePort).toBeUndefined();
    await expect
      .poll(async () => (await plan())?.listeners.find(({ port }) => port === 90), POLL)
      .toMatchObject({ nodePort: 90, targets: [spec?.clusterIP] });

    await client.apply(Services, { metadata: service.ref, spec: { allocateLoadBalancerNodePorts: true } });
    await expect.poll(service.events, POLL).toContain("Remove allocateLoadBalancerNodePorts: true");
    expect(await service.addresses()).toEqual([]);
  });

  it("leaves alone another class, another balancer's Service, and all while ServiceLB is on", async () => {
    const classed = await expose("classed", 85, { loadBalancerClass: "other/class" });
    const taken = await expose("taken", 86, {}, { finalizers: ["service.kubernetes.io/load-balancer-cleanup"] });
    await expect.poll(taken.events, POLL).toContain("Another load balancer serves it");
    await client.patch(Services, taken.ref, { metadata: { annotations: { "nodeyard.dev/load-balancer": "nginx" } } });
    await expect.poll(taken.addresses, POLL).toEqual(BOTH);

    const server = (...args: string[]) =>
      client.patch(
        Nodes,
        { name: "a" },
        { metadata: { annotations: { "k3s.io/node-args": JSON.stringify(["server", ...args]) } } },
      );
    await server("--disable", "traefik");
    const k3s = await expose("k3s", 87);
    await expect.poll(k3s.events, POLL).toContain("Add servicelb to `disable`");
    await server("--disable", "traefik,servicelb");
    await expect.poll(k3s.addresses, POLL).toEqual(BOTH);
    expect([(await classed.read())?.metadata.finalizers, await classed.events()]).toEqual([undefined, ""]);
  });

  it("withdraws the address of a proxy that has gone silent", async () => {
    const service = await expose("silent", 88);
    await expect.poll(service.addresses, POLL).toEqual(BOTH);
    proxies.delete("b");
    await expect.poll(service.addresses, POLL).toEqual(["192.0.2.1"]);
  });
});

it("the host back end frees a reservation that an earlier process left behind", async () => {
  await expect.poll(reserved, POLL).toEqual([]);
});

const TARGETS = {
  nginx: async () => (await plan())?.listeners.find(({ port }) => port === 8700)?.targets,
  host: async () =>
    (await onHost.list(EndpointSlices, { namespace: "team" }))[0]?.endpoints?.flatMap(({ addresses }) => addresses),
};

const runOn = (ref: { namespace: string; name: string }, pods: Record<string, object>) =>
  client.apply(EndpointSlices, {
    metadata: { ...ref, labels: { "kubernetes.io/service-name": ref.name } },
    addressType: "IPv4",
    endpoints: Object.entries(pods).map(([nodeName, conditions], index) => ({
      addresses: [`10.1.0.${index + 1}`],
      nodeName,
      conditions,
    })),
  });

it.each(["nginx", "host"] as const)("%s moves Local traffic to a new node only after its warm-up", async (backEnd) => {
  const loadBalancerClass = backEnd === "host" ? "lab/host" : undefined;
  const { ref } = await expose(`local-${backEnd}`, 8700, { loadBalancerClass, externalTrafficPolicy: "Local" });
  await runOn(ref, { a: { ready: true } });
  await expect.poll(TARGETS[backEnd], POLL).toEqual(["10.0.0.1"]);

  const started = performance.now();
  await runOn(ref, { a: { ready: false, serving: true, terminating: true }, w: { ready: true } });
  await expect.poll(TARGETS[backEnd], POLL).toEqual(["10.0.0.3"]);
  expect(performance.now() - started).toBeGreaterThanOrEqual(WARM_UP_MS);
});

it.each(["nginx", "host"] as const)(
  "%s withdraws an address while no node can answer, and says why",
  async (backEnd) => {
    const loadBalancerClass = backEnd === "host" ? "lab/host" : undefined;
    const service = await expose(`dead-${backEnd}`, 8701, { loadBalancerClass, externalTrafficPolicy: "Local" });
    if (backEnd === "host") {
      const { metadata } = await until("the mirror", async () =>
        (await onHost.list(Services, { namespace: "team" })).find(({ spec }) => spec?.ports?.[0]?.port === 8701),
      );
      await onHost.patch(Services, metadata, { status: { loadBalancer: { ingress: [{ ip: "192.0.2.1" }] } } }, STATUS);
    }
    const hasAddress = async () => (await service.addresses()).includes("192.0.2.1");
    await expect.poll(hasAddress, POLL).toBe(true);

    await runOn(service.ref, { leaving: { ready: true } });
    await expect.poll(service.events, POLL).toContain(`leaving has the label ${EXCLUDE_LABEL}`);
    expect(await service.addresses()).toEqual([]);
    await client.patch(Services, service.ref, { spec: { externalTrafficPolicy: "Cluster" } });
    await expect.poll(hasAddress, POLL).toBe(true);

    const label = (value: string | null) =>
      Promise.all(
        ["a", "b", "w"].map((name) =>
          client.patch(Nodes, { name }, { metadata: { labels: { [EXCLUDE_LABEL]: value } } }),
        ),
      );
    await label("true");
    await expect.poll(service.events, POLL).toContain("There is no node to send traffic to");
    expect(await service.addresses()).toEqual([]);
    await label(null);
    await expect.poll(hasAddress, POLL).toBe(true);
  },
);
