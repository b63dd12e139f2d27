import { type Client, Informer, poll } from "@nodeyard/kube";
import {
  type AuditLog,
  type Cluster,
  createAuditLog,
  Lab,
  NODE_WRITES,
  type RunningService,
  until,
} from "@nodeyard/lab";
import { type Node, Nodes } from "@nodeyard/types";
import { buildHostNode } from "./host-node.ts";
import { median, medianRatio, readPeakMemoryMiB, runInParallel } from "./measure.ts";
import type { Figure } from "./runner.ts";

/** Each candidate goes first once. */
const ROUNDS = 5;
const STATUS = { subresource: "status" };

interface Run {
  seconds: number;
  writes: number;
  memory: number;
}

const listSeconds = (runs: Run[]): number[] => runs.map((run) => run.seconds);

/** The least that any syncer must do. */
function createAndUntaint(client: Client, nodes: Node[]): Promise<void> {
  return runInParallel(nodes, async (node) => {
    await client.create(Nodes, node);
    await client.patch(Nodes, node.metadata, { spec: { taints: null } });
  });
}

class SyncerEnvironment {
  constructor(
    private readonly lab: Lab,
    readonly host: Cluster,
    readonly tenant: Cluster,
    readonly audit: AuditLog,
  ) {}

  /** From the first write to the last, by the API server's own clock. */
  async timeWrites(userAgent: string, count: number): Promise<Omit<Run, "memory">> {
    const nodes = await this.tenant.client.list(Nodes);
    const finished = nodes.filter(({ spec, status }) => !spec?.taints && status?.nodeInfo?.kernelVersion);
    if (finished.length !== count) throw new Error(`${userAgent} finished ${finished.length} of ${count} nodes`);
    const writes = this.audit.listEvents(userAgent);
    const first = Math.min(...writes.map((write) => Date.parse(write.requestReceivedTimestamp)));
    const last = Math.max(...writes.map((write) => Date.parse(write.stageTimestamp)));
    return { seconds: (last - first) / 1000, writes: writes.length };
  }

  async emptyTenant(): Promise<void> {
    for (const path of ["/api/v1/nodes", "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"]) {
      await this.tenant.client.text({ method: "DELETE", path, timeoutMs: 120_000 });
    }
    this.audit.clear();
  }

  startSyncer(images = false): Promise<RunningService> {
    return this.lab.startService("node-syncer", {
      kubeconfig: this.host.kubeconfig,
      tenantKubeconfig: this.tenant.kubeconfig,
      config: { mode: "all", copy: { images } },
      flags: ["--no-leader-elect"],
    });
  }

  async timeSyncer(count: number, images = false): Promise<Run> {
    await this.emptyTenant();
    const syncer = await this.startSyncer(images);
    const isDone = (): boolean => syncer.log().split('"node created"').length > count;
    await poll(isDone, { timeoutMs: Infinity, backoff: () => 1000, signal: this.lab.signal });
    const result = { ...(await this.timeWrites("nodeyard-node-syncer", count)), memory: readPeakMemoryMiB(syncer.pid) };
    await syncer.stop();
    return result;
  }

  async timePlainClient(nodes: Node[]): Promise<number> {
    await this.emptyTenant();
    await createAndUntaint(this.tenant.client, nodes);
    return (await this.timeWrites("lab", nodes.length)).seconds;
  }
}

/** How much later than the host's a watch on the tenant sees each label. */
async function measureLabelDelaysMs(lab: Lab, { host, tenant }: SyncerEnvironment, name: string): Promise<number[]> {
  const [onHost, onTenant] = [host, tenant].map(({ client }) => {
    const seenAt = new Map<string | undefined, number>();
    const informer = new Informer(client, Nodes, { log: lab.log, fieldSelector: `metadata.name=${name}` });
    informer.onChange(({ after }) => seenAt.set(after?.metadata.labels?.change, performance.now()));
    void informer.run(lab.closed);
    return seenAt;
  });
  const delays: number[] = [];
  for (let count = 0; count <= 100; count++) {
    const change = String(count);
    await host.client.patch(Nodes, { name }, { metadata: { labels: { change } } });
    const [sent, received] = [
      await until("the host", () => onHost?.get(change)),
      await until("the tenant", () => onTenant?.get(change)),
    ];
    if (count > 0) delays.push(received - sent);
  }
  return delays;
}

export async function nodeSyncer(): Promise<Figure[]> {
  const lab = await Lab.start("simulated");
  try {
    const audit = createAuditLog(lab, NODE_WRITES);
    const [host, largeHost, tenant] = await Promise.all([
      lab.addCluster("host", { kind: "api-only" }),
      lab.addCluster("large-host", { kind: "api-only" }),
      lab.addCluster("tenant", { kind: "api-only", apiServerFlags: audit.apiServerFlags }),
    ]);
    const env = new SyncerEnvironment(lab, host, tenant, audit);
    const largeEnv = new SyncerEnvironment(lab, largeHost, tenant, audit);
    const nodes = Array.from({ length: 5000 }, (_, index) => buildHostNode(index));
    const thousand = nodes.slice(0, 1000);
    await createAndUntaint(host.client, thousand);
    await createAndUntaint(largeHost.client, nodes);

    await env.timePlainClient(thousand);
    const [plain, largePlain]: [number[], number[]] = [[], []];
    const [ours, withImages, large]: [Run[], Run[], Run[]] = [[], [], []];
    const turns = [
      async () => withImages.push(await env.timeSyncer(1000, true)),
      async () => plain.push(await env.timePlainClient(thousand)),
      async () => ours.push(await env.timeSyncer(1000)),
      async () => large.push(await largeEnv.timeSyncer(5000)),
      async () => largePlain.push(await largeEnv.timePlainClient(nodes)),
    ];
    for (let round = 0; round < ROUNDS; round++) {
      for (const turn of [...turns.slice(round), ...turns.slice(0, round)]) await turn();
    }
    const seconds = listSeconds(ours);

    await env.timeSyncer(1000);
    const syncer = await env.startSyncer();
    audit.clear();
    await runInParallel(thousand.slice(0, 200), ({ metadata }, index) =>
      host.client.patch(Nodes, metadata, { status: buildHostNode(index, new Date()).status }, STATUS),
    );
    const delays = await measureLabelDelaysMs(lab, env, buildHostNode(999).metadata.name);
    const heartbeatWrites = audit
      .listEvents("nodeyard-node-syncer")
      .filter(({ requestURI }) => !requestURI.includes("node-999"));
    await syncer.stop();

    return [
      { name: "node-syncer: seconds for 1,000 nodes", value: median(seconds) },
      { name: "node-syncer: seconds for 1,000 nodes with a plain client", value: median(plain) },
      { name: "node-syncer: time over the plain client's", value: medianRatio(seconds, plain), atMost: 1.15 },
      {
        name: "node-syncer: the same with copy.images",
        value: medianRatio(listSeconds(withImages), plain),
        atMost: 1.15,
      },
      {
        name: "node-syncer: writes for each node",
        value: Math.max(...ours.map((run) => run.writes)) / 1000,
        atMost: 2,
      },
      { name: "node-syncer: writes for 200 heartbeats", value: heartbeatWrites.length, atMost: 0 },
      { name: "node-syncer: peak RSS in MiB", value: Math.max(...ours.map((run) => run.memory)), atMost: 120 },
      {
        name: "node-syncer: the same in MiB with copy.images",
        value: Math.max(...withImages.map((run) => run.memory)),
        atMost: 120,
      },
      {
        name: "node-syncer: time for 5,000 nodes over 1,000",
        value: medianRatio(listSeconds(large), seconds),
        atMost: 5.5,
      },
      { name: "node-syncer: the same for the plain client", value: medianRatio(largePlain, plain) },
      { name: "node-syncer: peak RSS in MiB with 5,000 nodes", value: Math.max(...large.map((run) => run.memory)) },
      { name: "node-syncer: ms added to a label change, p50", value: median(delays), atMost: 10 },
    ];
  } finally {
    await lab.close();
  }
}
