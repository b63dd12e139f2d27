import { once } from "node:events";
import { join } from "node:path";
import {
  BUSYBOX_IMAGE,
  type Cluster,
  getHostPodRef,
  installSyncer,
  issueClientCertificate,
  type Lab,
  until,
} from "@nodeyard/lab";
import { parseQuantity, Pods, toNumber } from "@nodeyard/types";
import { beforeEach, describe, expect, it, onTestFinished } from "vitest";
import { WebSocket } from "ws";
import { labForFile } from "../support/lab.ts";
import { createAggregationFlags, startMetricsServer } from "../support/metrics-server.ts";
import { callKubelet } from "../support/shared-nodes.ts";
import { bestTier, requireRealMachines } from "../support/tier.ts";

const WEB = { namespace: "default", name: "web" };

/** Each has a pod `web`, so only the proxy keeps them apart, and one whose name is its secret. */
async function addTenant(lab: Lab, host: Cluster, name: string, upstreamValues: Promise<object>) {
  const verification = { "kubelet-certificate-authority": join(lab.directory, name, "ca.crt") };
  const apiServerFlags = { ...verification, ...(name === "team-a" && (await createAggregationFlags(lab))) };
  const cluster = await lab.addCluster(name, { kind: "virtual", apiServerFlags });
  const tenant = { name, namespace: name };
  await lab.addVCluster(host, cluster, tenant);
  const port = await lab.port();
  const options = await installSyncer(host, cluster, name, { kubeletProxy: { port, ...(await upstreamValues) } });
  const [proxy] = await Promise.all([
    lab.startKubeletProxy({ ...options, port }),
    lab.startService("node-syncer", options),
  ]);

  const script = `echo ${name} | tee /tmp/index.html; httpd -p 8080 -h /tmp; while read line; do echo "heard $line"; done`;
  const container = {
    name: "app",
    image: BUSYBOX_IMAGE,
    command: ["sh", "-c", script],
    stdin: true,
    readinessProbe: { httpGet: { port: 8080 }, periodSeconds: 2 },
  };
  const refs = [WEB, { ...WEB, name: `secret-of-${name}` }];
  const pods = await Promise.all(
    refs.map((metadata) => cluster.client.create(Pods, { metadata, spec: { containers: [container] } })),
  );
  const hostPods = await Promise.all(
    refs.map(async (ref) => {
      const isReady = async () => (await cluster.client.get(Pods, ref))?.status?.containerStatuses?.[0]?.ready;
      await until(`${ref.name} of ${name} to run`, isReady, { signal: lab.signal, timeoutMs: 180_000 });
      return (await host.client.get(Pods, getHostPodRef(ref, tenant)))!;
    }),
  );
  const identity = {
    ca: cluster.authority.cert,
    ...(await issueClientCertificate(cluster.authority, "admin", "system:masters")),
  };
  const read = (path: string) => callKubelet(port, "node.nodes.nodeyard.internal", path, identity);
  return { name, cluster, options, proxy, pods, hostPods, identity, read };
}

/** What the node has in /var/lib/kubelet/pki/kubelet.crt: a certificate for its name, and the CA that it created to sign it. */
async function readKubeletCertificate(lab: Lab, host: Cluster): Promise<string> {
  const metadata = { namespace: "default", name: "read-certificate" };
  const volumeMounts = [{ name: "pki", mountPath: "/pki" }];
  await host.client.create(Pods, {
    metadata,
    spec: {
      restartPolicy: "Never",
      containers: [{ name: "cat", image: BUSYBOX_IMAGE, command: ["cat", "/pki/kubelet.crt"], volumeMounts }],
      volumes: [{ name: "pki", hostPath: { path: "/var/lib/kubelet/pki" } }],
    },
  });
  const hasEnded = async () => (await host.client.get(Pods, metadata))?.status?.phase === "Succeeded";
  await until("the kubelet's certificate", hasEnded, { signal: lab.signal, timeoutMs: 120_000 });
  return host.kubectl(["logs", metadata.name]);
}

async function setUp() {
  const lab = await labForFile("real");
  const host = await lab.addCluster("host");
  const kubeletCA = lab.addNode(host, "node").then(() => readKubeletCertificate(lab, host));
  const [a, b] = await Promise.all([
    addTenant(
      lab,
      host,
      "team-a",
      kubeletCA.then((pem) => ({ kubeletCA: pem })),
    ),
    addTenant(lab, host, "team-b", Promise.resolve({ upstream: "APIServer" })),
  ]);
  await startMetricsServer(lab, a.cluster);
  return { lab, host, a, b };
}

const { lab, host, a, b } = bestTier.tier === "real" ? await setUp() : ({} as Awaited<ReturnType<typeof setUp>>);
beforeEach(requireRealMachines);

/** For commands that do not end by themselves. */
async function startKubectl(...args: string[]) {
  const child = await lab.spawn(`kubectl-${args[0]}`, [
    lab.tools.getPath("kubectl"),
    `--kubeconfig=${a.cluster.kubeconfig}`,
    ...args,
  ]);
  onTestFinished(async () => void (await child.stop()));
  return child;
}

describe("two tenants on one real kubelet", () => {
  it("each read the log of their own pod", async () => {
    for (const { name, cluster } of [a, b])
      expect(await cluster.kubectl(["logs", "web", "--tail=1"])).toBe(`${name}\n`);
  });

  it("follow a log while they are attached to the pod", async () => {
    const follower = await startKubectl("logs", "--follow", "secret-of-team-a");
    await expect.poll(() => follower.log()).toBe("team-a\n");
    const url = `wss://127.0.0.1:${a.cluster.port}/api/v1/namespaces/default/pods/secret-of-team-a/attach?stdin=1&stdout=1`;
    const socket = new WebSocket(url, "v4.channel.k8s.io", a.identity);
    onTestFinished(() => socket.terminate());
    await once(socket, "open");
    socket.send(Buffer.from("\0hello\n"));
    await expect.poll(() => follower.log()).toBe("team-a\nheard hello\n");
  });

  it("run commands, with input and an exit code", async () => {
    for (const { name, cluster } of [a, b]) {
      const input = "x".repeat(1_000_000);
      const output = await cluster.kubectl(
        ["exec", "-i", "web", "--", "sh", "-c", "cat /tmp/index.html; wc -c"],
        input,
      );
      expect(output).toBe(`${name}\n1000000\n`);
    }
    await expect(a.cluster.kubectl(["exec", "web", "--", "sh", "-c", "exit 7"])).rejects.toThrow("exit code 7");
  });

  it("run commands over a WebSocket all the way", async () => {
    const url = `wss://127.0.0.1:${a.proxy.port}/exec/default/web/app?command=cat&command=/tmp/index.html&output=1`;
    const socket = new WebSocket(url, "v4.channel.k8s.io", {
      ...a.identity,
      servername: "node.nodes.nodeyard.internal",
    } as object);
    let output = "";
    socket.on("message", (frame: Buffer) => (output += frame[0] === 1 ? frame.subarray(1).toString() : ""));
    await once(socket, "close");
    expect(output).toBe("team-a\n");
  });

  it("forward a port", async () => {
    const port = await lab.port();
    await startKubectl("port-forward", "web", `${port}:8080`);
    await expect.poll(async () => (await fetch(`http://127.0.0.1:${port}`)).text()).toBe("team-a\n");
  });

  it("reach no pod under a host's name, and get an error under their own", async () => {
    for (const { metadata } of [...a.hostPods, ...b.hostPods]) {
      expect((await a.read(`/containerLogs/${metadata.namespace}/${metadata.name}/app`)).status).toBe(404);
    }
    const { status, text } = await a.read("/containerLogs/default/web/app?previous=true");
    expect([status, text]).toEqual([400, 'previous terminated container "app" in pod "web" not found']);
  });

  it("have kubectl top from the real metrics-server, which verifies the proxy's certificate", async () => {
    const top = async (kind: string) =>
      (await a.cluster.kubectl(["top", kind, "--no-headers"])).match(/^\S+(?= +\d+m )/gm);
    await expect.poll(() => top("pods"), { interval: 1000, timeout: 100_000 }).toEqual(["secret-of-team-a", "web"]);
    await expect.poll(() => top("nodes"), { interval: 1000, timeout: 60_000 }).toEqual(["node"]);
  });

  it("see in kubectl top nodes their own pods' memory, and not the whole node's", async () => {
    const get = (path: string) =>
      a.cluster.client.json({ method: "GET", path: `/apis/metrics.k8s.io/v1beta1/${path}` });
    const { usage } = (await get("nodes/node")) as { usage: { memory: string } };
    const whole = await host.client.text({ method: "GET", path: "/api/v1/nodes/node/proxy/metrics/resource" });
    const sumSamples = (samples: RegExp) =>
      [...whole.matchAll(samples)].reduce((sum, [, value]) => sum + Number(value), 0);
    const own = sumSamples(/^pod_memory_working_set_bytes\{namespace="team-a".*} (\S+)/gm);
    // The two readings are some seconds apart.
    expect(toNumber(parseQuantity(usage.memory)) / own).toBeGreaterThan(1 / 3);
    expect(toNumber(parseQuantity(usage.memory)) / own).toBeLessThan(3);
    expect(sumSamples(/^node_memory_working_set_bytes (\S+)/gm) / own).toBeGreaterThan(9);
  });

  it("are told the fix when the kubelet has signed its own certificate", async () => {
    const proxy = await lab.startKubeletProxy({ ...a.options, config: {} });
    onTestFinished(async () => void (await proxy.stop("SIGKILL")));
    const { status, text } = await callKubelet(proxy.port, "node.nodes.nodeyard.internal", "/metrics", a.identity);
    expect([status, text]).toEqual([502, expect.stringContaining("kubeletProxy.kubeletCA")]);
  });

  it.each([
    ["/stats/summary", '"name":"web"'],
    ["/stats/summary?only_cpu_and_memory=true", '"name":"web"'],
    ["/metrics", "kubelet_running_pods"],
    ["/metrics/resource", 'pod="web"'],
    ["/metrics/cadvisor", 'pod="web"'],
    ["/metrics/probes", 'pod="web"'],
    ["/pods", '"name":"web"'],
    ["/runningpods/", '"name":"web"'],
  ])("find in %s no trace of each other, and no host name or UID of a pod", async (path, own) => {
    for (const [self, other] of [
      [a, b],
      [b, a],
    ] as const) {
      await expect.poll(async () => (await self.read(path)).text, { interval: 500 }).toContain(own);
      const { text } = await self.read(path);
      const traces = [
        other.name,
        "-x-",
        ...[...self.hostPods, ...other.hostPods, ...other.pods].map(({ metadata }) => metadata.uid!),
        ...other.hostPods.map(({ status }) => status!.containerStatuses![0]!.containerID!.slice(-64)),
      ];
      expect(traces.filter((trace) => text.includes(trace) || text.includes(trace.replaceAll("-", "_")))).toEqual([]);
    }
  });

  it("would find such traces without the proxy", async () => {
    const raw = await host.client.text({ method: "GET", path: "/api/v1/nodes/node/proxy/metrics/cadvisor" });
    for (const { metadata } of b.hostPods)
      expect([raw.includes(metadata.name), raw.includes(metadata.uid!)]).toEqual([true, true]);
  });
});
