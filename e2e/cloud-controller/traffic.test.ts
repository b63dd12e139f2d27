// Real TCP and UDP from outside, through real NGINX and kube-proxy, to pods on real machines.
import {
  BUSYBOX_IMAGE,
  type Cluster,
  installBalancer,
  installRelease,
  type NodeOptions,
  type RealMachine,
  resolveInRepository,
  until,
} from "@nodeyard/lab";
import {
  CertificateSigningRequests,
  Deployments,
  Events,
  MachineClaims,
  Nodes,
  type Service,
  Services,
} from "@nodeyard/types";
import { beforeEach, describe, expect, it } from "vitest";
import { labForFile } from "../support/lab.ts";
import { bestTier, requireRealMachines } from "../support/tier.ts";

const EXCLUDED = "node.kubernetes.io/exclude-from-external-load-balancers";
const POLL = { interval: 200 };
/** The image has no UDP server, so this runs in the machine's own Python. Over TCP it also repeats what it was sent first. */
const SERVER = `
import os, socket, threading
name = os.environ["NODE"].encode()
udp = socket.socket(type=socket.SOCK_DGRAM); udp.bind(("", 7000))
def datagrams():
    while True: udp.sendto(name, udp.recvfrom(99)[1])
def echo(peer):
    with peer:
        while line := peer.recv(999): peer.sendall(line)
def echoes():
    server = socket.create_server(("", 7001))
    while True: threading.Thread(target=echo, args=[server.accept()[0]]).start()
tcp = socket.create_server(("", 7000))
for loop in datagrams, echoes: threading.Thread(target=loop).start()
while True:
    with tcp.accept()[0] as peer: peer.sendall(name)
`;

async function setUp() {
  const lab = await labForFile("real");
  const [host, tenant] = await Promise.all([lab.addCluster("host"), lab.addCluster("tenant")]);
  const addNode = async (cluster: Cluster, name: string, options?: NodeOptions) => {
    const machine = (await lab.addNode(cluster, name, options)) as RealMachine;
    await lab.traffic.connect(cluster, machine);
    return machine;
  };
  // With a real CNI, a node is Ready only after its kube-proxy. Here the label covers that gap.
  const addWorker = async (name: string, kubeletFlags = {}) => {
    const machine = await addNode(tenant, name, {
      labels: { "karpenter.sh/nodepool": "workers", [EXCLUDED]: "" },
      kubeletFlags,
    });
    await tenant.client.patch(Nodes, machine, { metadata: { labels: { [EXCLUDED]: null } } });
    return machine;
  };
  await Promise.all([host.installChartDefinitions("karpenter-shim"), host.addNamespace("claims")]);
  const values = {
    tenant: { kubeconfigSecret: "tenant" },
    claimNamespace: "claims",
    loadBalancer: {
      backEnd: "host",
      class: "nodeyard.dev/host",
      host: { machineCidrs: ["10.77.0.0/16"], trustNodes: true },
    },
  };
  const [edge, stable, first, startHostProxy, startProxy, mirroring] = await Promise.all([
    addNode(host, "edge"),
    addNode(tenant, "stable"),
    addWorker("first"),
    installBalancer(lab, host),
    installBalancer(lab, tenant),
    installRelease(host, "cloud-controller", { namespace: "team", name: "cloud-controller-team" }, values),
  ]);
  const [proxy] = await Promise.all([
    startProxy(stable),
    startHostProxy(edge),
    lab.startService("cloud-controller", { ...mirroring, tenantKubeconfig: tenant.kubeconfig }),
  ]);

  const labels = { app: "web" };
  const container = {
    name: "web",
    image: BUSYBOX_IMAGE,
    command: ["chroot", "/machine", "/usr/bin/python3", "-c", SERVER],
    env: [{ name: "NODE", valueFrom: { fieldRef: { fieldPath: "spec.nodeName" } } }],
    volumeMounts: [{ name: "machine", mountPath: "/machine", readOnly: true }],
    readinessProbe: { tcpSocket: { port: 7001 }, periodSeconds: 1 },
  };
  const affinity = {
    nodeAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: {
        nodeSelectorTerms: [{ matchExpressions: [{ key: "karpenter.sh/nodepool", operator: "Exists" }] }],
      },
    },
  };
  // As process 1 it ignores SIGTERM, and so serves until its grace period is over.
  const spec = {
    containers: [container],
    affinity,
    volumes: [{ name: "machine", hostPath: { path: "/" } }],
    terminationGracePeriodSeconds: 8,
  };
  await tenant.client.create(Deployments, {
    metadata: { namespace: "default", name: "web" },
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
  });
  return { lab, host, tenant, edge, stable, first, proxy, startProxy, addWorker };
}

const environment = (bestTier.tier === "real" ? await setUp() : {}) as Awaited<ReturnType<typeof setUp>>;
const { lab, host, tenant, edge, stable } = environment;
beforeEach((context) => requireRealMachines(context));

const toRef = (name: string) => ({ namespace: "default", name });
const readIngress = (name: string) => async () =>
  (await tenant.client.get(Services, toRef(name)))?.status?.loadBalancer?.ingress ?? [];
async function expose(name: string, port: number, spec: Service["spec"] = {}, annotations = {}) {
  const ports = ["TCP", "UDP"].map((protocol) => ({ name: protocol.toLowerCase(), protocol, port, targetPort: 7000 }));
  await tenant.client.create(Services, {
    metadata: { ...toRef(name), annotations },
    spec: { type: "LoadBalancer", selector: { app: "web" }, ports, ...spec },
  });
}
const ask = (port: number, input = "", { address } = stable) =>
  lab.traffic.runOutside(
    "sh",
    "-c",
    `printf '${input}' | curl --silent --noproxy '*' --max-time 2 telnet://${address}:${port} || true`,
  );

describe("load balancers", { sequential: true }, () => {
  it("lose no request through either back end while a node is drained and replaced", { timeout: 240_000 }, async () => {
    const mirrored = { loadBalancerClass: "nodeyard.dev/host" };
    const local = { externalTrafficPolicy: "Local" };
    await Promise.all([
      expose("near", 80),
      expose("near-local", 81, local),
      expose("far", 82, mirrored),
      expose("far-local", 83, { ...mirrored, ...local }),
    ]);
    const [near, far] = [stable, edge].map(({ address: ip }) => [{ ip, ipMode: "Proxy" }]);
    await expect
      .poll(() => Promise.all(["near", "near-local", "far", "far-local"].map((name) => readIngress(name)())), POLL)
      .toEqual([near, near, far, far]);

    const addresses = [80, 81, 82, 83].flatMap((port) =>
      ["tcp", "udp"].map((protocol) => `${protocol}://${(port < 82 ? stable : edge).address}:${port}`),
    );
    const client = await lab.spawn("client", [
      process.execPath,
      resolveInRepository("e2e/cloud-controller/client.js"),
      ...addresses,
    ]);
    const allAnswer = async (node: string) => {
      const from = client.log().length;
      const counts = () =>
        addresses.map((address) => client.log().slice(from).split(`${address} ${node}\n`).length - 1);
      await expect.poll(counts, POLL).toSatisfy((all: number[]) => all.every((count) => count >= 20));
    };
    await allAnswer("first");
    // What kube-proxy refused before it had its rules stays tracked without NAT, and would fail NGINX's next use of that source port.
    for (const machine of [edge, stable])
      await machine.exec("sh", "-c", "conntrack --delete --proto tcp --state SYN_SENT 2>&1 | grep -q 'been deleted'");
    const start = client.log().length;

    // The successor is a nodeyard machine whose provider knows no address yet, with a kubelet that waits for a cloud controller.
    const claim = { namespace: "claims", name: "second", labels: { "nodeyard.dev/tenant": "team" } };
    const spec = {
      providerRef: "p",
      typeRef: "large",
      tenant: "team",
      pool: "workers",
      properties: { zone: "b" },
      joinSecretRef: { name: "none" },
    };
    await host.client.create(MachineClaims, { metadata: claim, spec });
    const second = await environment.addWorker("second", {
      "cloud-provider": "external",
      "node-ip": "0.0.0.0",
      "provider-id": "nodeyard://claims/second",
      "rotate-server-certificates": "true",
    });
    expect((await tenant.client.get(Nodes, second))?.metadata.labels).toMatchObject({
      "node.kubernetes.io/instance-type": "large",
      "topology.kubernetes.io/zone": "b",
    });

    // Karpenter marks a node that it drains with this label.
    await tenant.kubectl(["label", "node", "first", `${EXCLUDED}=karpenter`]);
    await tenant.client.patch(Nodes, environment.first, { spec: { unschedulable: true } });
    await tenant.client.patch(Deployments, toRef("web"), { spec: { replicas: 2 } });
    await until(
      "a second pod",
      async () => (await tenant.client.get(Deployments, toRef("web")))?.status?.readyReplicas === 2,
    );
    await tenant.kubectl(["drain", "first", "--force"]);
    await tenant.client.delete(Nodes, environment.first);
    await environment.first.destroy();
    await allAnswer("second");
    await client.stop();
    expect(
      client
        .log()
        .slice(start)
        .split("\n")
        .filter((line) => line.includes("failed")),
    ).toEqual([]);

    const serving = async () =>
      (await tenant.client.list(CertificateSigningRequests)).filter((request) =>
        request.spec.signerName.endsWith("kubelet-serving"),
      );
    await expect
      .poll(async () => JSON.stringify(await tenant.client.list(Events)), POLL)
      .toContain(`does not know ${second.address} as an address`);
    await host.client.patch(
      MachineClaims,
      claim,
      { status: { addresses: [{ type: "InternalIP", address: second.address }] } },
      { subresource: "status" },
    );
    await expect.poll(async () => (await serving()).some(({ status }) => status?.certificate), POLL).toBe(true);
  });

  it("enforce source ranges, speak the PROXY protocol, and keep a connection through reloads", async () => {
    const echo = (port: number) => ({ ports: [{ port, targetPort: 7001 }] });
    await Promise.all([
      // NGINX cannot parse the second range.
      expose("open", 90, { loadBalancerSourceRanges: ["10.77.0.1/32", "255.255.255.255/32"] }),
      expose("proxied", 91, echo(91), { "nodeyard.dev/proxy-protocol": "true" }),
      expose("echo", 92, { ...echo(92), loadBalancerIP: stable.address }),
    ]);
    await expect.poll(() => ask(90), POLL).toBe("second");
    await expect.poll(() => ask(91), POLL).toContain(`PROXY TCP4 10.77.0.1 ${stable.address}`);
    await expect.poll(() => ask(92, "ping"), POLL).toBe("ping");

    const talk = `const s = net.connect(92, "${stable.address}"); s.pipe(process.stdout); s.write("before "); process.on("SIGUSR2", () => s.write("after"))`;
    const held = await lab.spawn("held", [process.execPath, "--eval", talk]);
    await expect.poll(() => held.log(), POLL).toBe("before ");
    await tenant.client.patch(Services, toRef("open"), {
      spec: { loadBalancerSourceRanges: ["192.0.2.0/24", "2001:db8::/32"] },
    });
    await expect.poll(() => ask(90), POLL).toBe("");
    process.kill(held.pid, "SIGUSR2");
    await expect.poll(() => held.log(), POLL).toBe("before after");
    await held.stop();
  });

  it("leave no node port by which a client could pass a Service's source ranges", async () => {
    await Promise.all([expose("narrowed", 95), expose("far-narrowed", 96, { loadBalancerClass: "nodeyard.dev/host" })]);
    const findNodePort = (cluster: Cluster, port: number) =>
      until("a node port", async () => {
        const ports = (await cluster.client.list(Services)).flatMap(({ spec }) => spec?.ports ?? []);
        return ports.find((each) => each.port === port && each.protocol === "TCP")?.nodePort;
      });
    const [near, far] = await Promise.all([findNodePort(tenant, 95), findNodePort(host, 96)]);
    const answers = () => Promise.all([ask(95), ask(96, "", edge), ask(near), ask(far, "", edge)]);
    await expect.poll(answers, POLL).toEqual(["second", "second", "second", "second"]);
    for (const name of ["narrowed", "far-narrowed"])
      await tenant.client.patch(Services, toRef(name), { spec: { loadBalancerSourceRanges: ["10.77.0.1/32"] } });
    await expect.poll(answers, POLL).toEqual(["second", "second", "", ""]);
    await tenant.client.delete(Services, toRef("far-narrowed"));
  });

  it("name a port that a process on the node holds, serve the others, and take it once it is free", async () => {
    await stable.exec("systemd-run", "--unit=squatter", "busybox", "httpd", "-f", "-p", "93");
    await until("the squatter", () => stable.exec("sh", "-c", "ss -ltn | grep :93"));
    await Promise.all([expose("squatted", 93, { ports: [{ port: 93, targetPort: 7000 }] }), expose("beside", 94)]);
    await expect
      .poll(async () => JSON.stringify(await tenant.client.list(Events)), POLL)
      .toContain("Port TCP/93 is held by a process on stable");
    await expect.poll(() => ask(94), POLL).toBe("second");
    expect(await readIngress("squatted")()).toEqual([]);
    await stable.exec("systemctl", "stop", "squatter");
    await expect.poll(readIngress("squatted"), POLL).toHaveLength(1);
  });

  it("close a port when its Service changes type, and withdraw an address while its proxy is down", async () => {
    await tenant.client.patch(Services, toRef("beside"), { spec: { type: "NodePort" } });
    await expect.poll(() => ask(94), POLL).toBe("");
    await tenant.client.delete(Services, toRef("far"));
    await expect.poll(async () => (await host.client.list(Services, { namespace: "team" })).length, POLL).toBe(1);

    await tenant.client.delete(Services, toRef("echo"));
    await Promise.all([environment.proxy.stop(), expect.poll(readIngress("near"), POLL).toEqual([])]);
    await environment.startProxy(stable);
    await expect.poll(readIngress("near"), POLL).toHaveLength(1);
    expect(await ask(80)).toBe("second");
  });
});
