import { createHash } from "node:crypto";
import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { Agent, get } from "node:https";
import { Readable } from "node:stream";
import { type Cluster, getHostPodRef, issueClientCertificate, Lab, serveKubeletReplies, until } from "@nodeyard/lab";
import { Nodes, Pods, VClusterAnnotation, VClusterLabel } from "@nodeyard/types";
import { startBaseline } from "./baseline.ts";
import { compareThroughput, median, medianRatio, readPeakMemoryMiB } from "./measure.ts";
import type { Figure } from "./runner.ts";

const TENANT = { name: "team-a", namespace: "team-a" };
const POD_COUNT = 110;
const REPLY_BYTES = 10_000_000;

const hash = (text: string): string => createHash("sha256").update(text).digest("hex");
const getPodName = (index: number): string => getHostPodRef({ namespace: "dev", name: `web-${index}` }, TENANT).name;

/** As cAdvisor writes it: in every family, a sample for each pod's cgroup, its sandbox and its container. */
function buildCadvisorReply(tenantPods: number): Buffer[] {
  const labelSets = Array.from({ length: POD_COUNT }, (_, index) => index).flatMap((index) => {
    const uid = hash(`uid ${index}`).replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, "$1-$2-$3-$4-$5");
    const owner = `namespace="${index < tenantPods ? TENANT.namespace : "team-b"}",pod="${getPodName(index)}"`;
    return ["", "pause", "app"].map((part) => {
      const [id, image] = part ? [hash(`${part} ${index}`), `registry.example/${part}:1.2.3`] : ["", ""];
      return `container="${part === "app" ? part : ""}",id="/kubepods/burstable/pod${uid}/${id}",image="${image}",name="${id}",${owner}`;
    });
  });
  const families: Buffer[] = [];
  for (let size = 0; size < REPLY_BYTES; size += families.at(-1)?.length ?? 0) {
    const name = `container_figure_${families.length}_total`;
    const samples = labelSets.map((labels, index) => `${name}{${labels}} ${index * 1234.5} 1700000000000\n`);
    families.push(Buffer.from(`# HELP ${name} A figure.\n# TYPE ${name} counter\n${samples.join("")}`));
  }
  return families;
}

async function addHostPods(host: Cluster): Promise<void> {
  await host.addNamespace(TENANT.namespace);
  for (let index = 0; index < POD_COUNT; index++) {
    const annotations = {
      [VClusterAnnotation.objectName]: `web-${index}`,
      [VClusterAnnotation.objectNamespace]: "dev",
      [VClusterAnnotation.objectUid]: hash(String(index)).slice(0, 36),
    };
    const labels = { [VClusterLabel.managedBy]: TENANT.name };
    await host.client.create(Pods, {
      metadata: { namespace: TENANT.namespace, name: getPodName(index), labels, annotations },
      spec: { nodeName: "node", containers: [{ name: "app", image: "app" }] },
    });
  }
}

/** The size of the reply. */
async function scrape(agent: Agent, port: number): Promise<number> {
  const request = get({ agent, host: "127.0.0.1", port, path: "/metrics/cadvisor", headers: { Host: "node" } });
  const [response] = (await once(request, "response")) as [IncomingMessage];
  let bytes = 0;
  await once(
    response.on("data", (chunk: Buffer) => (bytes += chunk.length)),
    "end",
  );
  if (response.statusCode !== 200) throw new Error(`HTTP ${response.statusCode}`);
  return bytes;
}

export async function kubeletProxy(): Promise<Figure[]> {
  const lab = await Lab.start("simulated");
  try {
    const [host, tenant] = await Promise.all([
      lab.addCluster("host", { kind: "api-only" }),
      lab.addCluster("tenant", { kind: "virtual" }),
    ]);
    let reply: Buffer[] = [];
    const status = await serveKubeletReplies(
      host.authority,
      (_, response) => Readable.from(reply).pipe(response),
      lab.closed,
    );
    await Promise.all([host.client.create(Nodes, { metadata: { name: "node" }, status }), addHostPods(host)]);
    const options = { kubeconfig: host.kubeconfig, tenantKubeconfig: tenant.kubeconfig, namespace: TENANT.namespace };
    const proxy = await lab.startKubeletProxy(options);
    const pipePort = await startBaseline(
      lab,
      "plain-pipe",
      host.authority,
      String(status.daemonEndpoints?.kubeletEndpoint?.Port),
    );
    const identity = await issueClientCertificate(tenant.authority, "admin", "system:masters");
    const agent = new Agent({ keepAlive: true, rejectUnauthorized: false, ...identity });
    await until("the plain pipe", async () => (await scrape(agent, pipePort)) === 0);

    const figures: Figure[] = [];
    for (const tenantPods of [22, POD_COUNT]) {
      reply = buildCadvisorReply(tenantPods);
      const share = (await scrape(agent, proxy.port)) / REPLY_BYTES / (tenantPods / POD_COUNT);
      if (share < 0.9 || share > 1.1) throw new Error(`the proxy kept ${share} times the tenant's share of the reply`);
      const candidates = { proxy: () => scrape(agent, proxy.port), pipe: () => scrape(agent, pipePort) };
      const rates = await compareThroughput(candidates, { rounds: 15, callsPerRound: 5, concurrency: 1 });
      const what = `10 MB, ${tenantPods} of ${POD_COUNT} pods the tenant's`;
      figures.push(
        { name: `kubelet-proxy: ms to filter ${what}`, value: 1000 / median(rates.proxy) },
        {
          name: `kubelet-proxy: time over a plain pipe's for ${what}`,
          value: medianRatio(rates.pipe, rates.proxy),
          atMost: 2,
        },
      );
    }

    const before = readPeakMemoryMiB(proxy.pid);
    reply = Array.from({ length: 10 }, () => reply).flat();
    for (let round = 0; round < 5; round++) await scrape(agent, proxy.port);
    agent.destroy();
    return [
      ...figures,
      { name: "kubelet-proxy: peak RSS in MiB at 10 MB", value: before },
      {
        name: "kubelet-proxy: peak RSS at 100 MB over that at 10 MB",
        value: readPeakMemoryMiB(proxy.pid) / before,
        atMost: 1.1,
      },
    ];
  } finally {
    await lab.close();
  }
}
