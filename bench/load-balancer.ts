import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Client, EventRecorder, Informer, waitForObject } from "@nodeyard/kube";
import { BUSYBOX_IMAGE, type Cluster, installBalancer, Lab, obtainNginx, type RealMachine, until } from "@nodeyard/lab";
import { isConditionTrue, Nodes, Pods, type Service, Services, toKey } from "@nodeyard/types";
import { compareThroughput, medianRatio, runInParallel } from "./measure.ts";
import type { Figure } from "./runner.ts";

const BURST = 200;
const HELD = "bench.example/held";
const NODE_PORT = 31_000;
const CURL = ["curl", "--silent", "--fail", "--noproxy", "*"];

export async function loadBalancer(): Promise<Figure[]> {
  const lab = await Lab.start("real");
  try {
    // The proxy and its targets are the gateway itself, so that no kube-proxy evens out the candidates.
    const cluster = await lab.addCluster("bare", { kind: "api-only" });
    const [address = ""] = cluster.joinPoint.endpoint.split(":");
    const status = { addresses: [{ type: "InternalIP", address }], conditions: [{ type: "Ready", status: "True" }] };
    await cluster.client.create(Nodes, { metadata: { name: "gateway" }, status });
    await (
      await installBalancer(lab, cluster)
    )({ name: "gateway" });
    return [
      ...(await measureThroughput(lab, cluster, address)),
      ...(await measureBurst(lab, cluster)),
      await measureFirstResponse(lab),
    ];
  } finally {
    await lab.close();
  }
}

function buildService(port: number, spec: Service["spec"] = {}): Service {
  const metadata = { namespace: "default", name: `port-${port}` };
  return { metadata, spec: { type: "LoadBalancer", ports: [{ port, targetPort: 8080 }], ...spec } };
}

function hasAddress(service: Service | undefined): boolean {
  return !!service?.status?.loadBalancer?.ingress?.length;
}

/** Not by polling, whose interval would count against the candidate that finishes in the background. */
async function waitForAddress(services: Informer<Service>, key: string): Promise<void> {
  const isAddressed = await waitForObject(services, key, (service) => hasAddress(service) || undefined, 60_000);
  if (!isAddressed) throw new Error(`${key} has got no address`);
}

async function measureFirstResponse(lab: Lab): Promise<Figure> {
  const cluster = await lab.addCluster("whole");
  const { client } = cluster;
  const machine = (await lab.addNode(cluster, "node")) as RealMachine;
  await lab.traffic.connect(cluster, machine);
  await (
    await installBalancer(lab, cluster)
  )(machine);
  const metadata = { namespace: "default", name: "web", labels: { app: "web" } };
  const command = ["sh", "-c", "echo ok >/tmp/index.html && exec httpd -f -p 8080 -h /tmp"];
  await client.create(Pods, { metadata, spec: { containers: [{ name: "web", image: BUSYBOX_IMAGE, command }] } });
  await until("the pod", async () => isConditionTrue((await client.get(Pods, metadata)) ?? {}, "Ready"));

  const seconds: number[] = [];
  for (let port = 8000; port < 8010; port++) {
    const [started, service] = [performance.now(), buildService(port, { selector: metadata.labels })];
    await client.create(Services, service);
    await until("an address", async () => hasAddress(await client.get(Services, service.metadata)));
    await until("an answer", () => lab.traffic.get(`http://${machine.address}:${port}/`));
    seconds.push((performance.now() - started) / 1000);
  }
  return {
    name: "load-balancer: seconds until a new Service answers, worst of 10",
    value: Math.max(...seconds),
    atMost: 2,
  };
}

async function measureBurst(lab: Lab, served: Cluster): Promise<Figure[]> {
  const bare = await lab.addCluster("plain", { kind: "api-only" });
  const events = new EventRecorder(bare.client, "plain", lab.log);
  const serveByHand = async (service: Service): Promise<void> => {
    const record = (reason: string): Promise<void> =>
      events.record(Services, service, { type: "Normal", reason, message: reason });
    const metadata = { finalizers: [HELD], annotations: { "bench.example/mark": "plain" } };
    await bare.client.patch(Services, service.metadata, { metadata });
    await record("Ensuring");
    const status = { loadBalancer: { ingress: [{ ip: "192.0.2.1", ipMode: "Proxy" }] } };
    await bare.client.patch(Services, service.metadata, { status }, { subresource: "status" });
    await record("Ensured");
  };
  const runner = (client: Client, serve?: typeof serveByHand): (() => Promise<void>) => {
    const services = new Informer(client, Services, { log: lab.log });
    void services.run(lab.closed);
    let next = 11_000;
    return async () => {
      const batch = Array.from({ length: BURST }, () => buildService(next++));
      const addressed = batch.map(({ metadata }) => waitForAddress(services, toKey(metadata)));
      await runInParallel(batch, (service) => client.create(Services, service).then(serve));
      await Promise.all(addressed);
    };
  };
  const candidates = { ours: runner(served.client), plain: runner(bare.client, serveByHand) };
  const measureTimeRatio = async (reset?: () => Promise<unknown>): Promise<number> => {
    const rates = await compareThroughput(candidates, { rounds: 5, callsPerRound: 1, concurrency: 1, reset });
    return medianRatio(rates.plain, rates.ours);
  };
  const name = `load-balancer: time for ${BURST} Services over a plain client's`;
  return [
    { name, value: await measureTimeRatio(() => Promise.all([removeAll(served), removeAll(bare)])), atMost: 1.5 },
    { name: `load-balancer: the same as they pile up to ${6 * BURST}`, value: await measureTimeRatio() },
  ];
}

async function removeAll({ client }: Cluster): Promise<void> {
  const list = (): Promise<Service[]> => client.list(Services, { fieldSelector: "spec.type=LoadBalancer" });
  await runInParallel(await list(), async ({ metadata }) => {
    if (metadata.finalizers?.includes(HELD)) await client.patch(Services, metadata, { metadata: { finalizers: null } });
    await client.delete(Services, metadata);
  });
  await until("the Services to go", async () => (await list()).length === 0);
}

const ORIGIN = `const block = Buffer.alloc(1 << 20);
http.createServer((request, response) =>
  request.url === "/large" ? stream.Readable.from(Array(500).fill(block)).pipe(response) : response.end()).listen(${NODE_PORT})`;

async function measureThroughput(lab: Lab, { client }: Cluster, address: string): Promise<Figure[]> {
  const [ours, plain] = [9001, 9002];
  const { program, streamModule } = await obtainNginx();
  const file = join(lab.directory, "plain.conf");
  const server = `server { listen ${plain}; proxy_pass ${address}:${NODE_PORT}; }`;
  writeFileSync(
    file,
    `load_module ${streamModule}; daemon off; pid plain.pid; worker_processes 2; events {} stream { ${server} }`,
  );
  await lab.spawn("origin", [process.execPath, "--eval", ORIGIN]);
  await lab.spawn("plain-nginx", [program, "-p", lab.directory, "-e", "stderr", "-c", file]);
  await client.create(Services, buildService(ours, { ports: [{ port: ours, nodePort: NODE_PORT }] }));
  for (const port of [ours, plain])
    await until("NGINX", () => lab.traffic.get(`http://${address}:${port}/`).then(() => true));

  const measureRatio = async (path: string): Promise<number> => {
    const fetcher = (port: number) => (): Promise<string> =>
      lab.traffic.runOutside(
        ...CURL,
        "--header",
        "Connection: close",
        "--output",
        "/dev/null",
        `http://${address}:${port}/${path}`,
      );
    const rates = await compareThroughput(
      { ours: fetcher(ours), plain: fetcher(plain) },
      { rounds: 15, callsPerRound: 2, concurrency: 2 },
    );
    return medianRatio(rates.ours, rates.plain);
  };
  return [
    {
      name: "load-balancer: bytes a second over a hand-written NGINX's",
      value: await measureRatio("large"),
      atLeast: 0.9,
    },
    { name: "load-balancer: connections a second over its", value: await measureRatio("[1-500]"), atLeast: 0.9 },
  ];
}
