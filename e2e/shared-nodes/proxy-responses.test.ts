import type { IncomingMessage, RequestListener } from "node:http";
import { gunzipSync, gzipSync } from "node:zlib";
import { getHostPodRef, installSyncer, issueClientCertificate, serveKubeletReplies } from "@nodeyard/lab";
import { Leases, PersistentVolumeClaims } from "@nodeyard/types";
import { describe, expect, it, onTestFinished } from "vitest";
import { labForFile } from "../support/lab.ts";
import { callKubelet, SharedClusters } from "../support/shared-nodes.ts";

const lab = await labForFile();
const clusters = await SharedClusters.start(lab);
const { host, tenant } = clusters;

let handler: RequestListener;
const dispatch: RequestListener = (request, response) => handler(request, response);
for (const [name, signer] of Object.entries({ signed: host.authority, unsigned: tenant.authority })) {
  await clusters.addHostNode(name, {}, { status: await serveKubeletReplies(signer, dispatch, lab.closed) });
}

function buildMetadata(name: string) {
  const tenantRef = { "object-name": name, "object-namespace": "dev", "object-uid": `uid-of-${name}` };
  return {
    ...getHostPodRef({ namespace: "dev", name }, { name: "team-a", namespace: "team-a" }),
    labels: { "vcluster.loft.sh/managed-by": "team-a" },
    // A tenant can preset `name`, but not the others.
    annotations: Object.fromEntries(
      Object.entries({ ...tenantRef, name: "forged" }).map(([key, value]) => [`vcluster.loft.sh/${key}`, value]),
    ),
  };
}
const { metadata: pod } = await clusters.addHostPod("signed", buildMetadata("web"));
const { metadata: claim } = await host.client.create(PersistentVolumeClaims, {
  metadata: buildMetadata("data"),
  spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
});

const values = { mode: "all", kubeletProxy: { nodeTotals: false } };
const options = await installSyncer(host, tenant, "team-a", values);
const proxy = await lab.startKubeletProxy(options);
const identity = {
  ca: tenant.authority.cert,
  ...(await issueClientCertificate(tenant.authority, "admin", "system:masters")),
};
const call = (path: string, headers = {}, node = "signed") =>
  callKubelet(proxy.port, `${node}.nodes.nodeyard.internal`, path, { ...identity, headers });

const SAMPLES = `node_cpu 1\ncpu{namespace="team-a",pod="${pod.name}"} 2\n`;

describe("kubelet-proxy, in front of a stand-in kubelet,", () => {
  it("gives pods and claims the tenant's names, and can leave out the node's totals", async () => {
    const volume = [{ name: "data", pvcRef: { namespace: "team-a", name: claim.name } }];
    const pods = [{ podRef: { namespace: "team-a", name: pod.name, uid: pod.uid }, volume }];
    handler = (_, response) => response.end(JSON.stringify({ node: { nodeName: "signed", cpu: {} }, pods }));
    expect(JSON.parse((await call("/stats/summary")).text)).toEqual({
      node: { nodeName: "signed" },
      pods: [
        {
          podRef: { namespace: "dev", name: "web", uid: "uid-of-web" },
          volume: [{ name: "data", pvcRef: { namespace: "dev", name: "data" } }],
        },
      ],
    });
  });

  it("reads gzip, and writes it only when asked", async () => {
    handler = (_, response) => response.setHeader("Content-Encoding", "gzip").end(gzipSync(SAMPLES));
    const [plain, compressed] = [
      await call("/metrics", { "Accept-Encoding": "gzip;q=0" }),
      await call("/metrics", { "Accept-Encoding": "gzip" }),
    ];
    expect(plain.text).toBe('cpu{namespace="dev",pod="web"} 2\n');
    expect([compressed.headers["content-encoding"], gunzipSync(compressed.body).toString()]).toEqual([
      "gzip",
      plain.text,
    ]);
  });

  it("forwards none of the caller's headers or parameters", async () => {
    let seen: IncomingMessage | undefined;
    handler = (request, response) => ((seen = request), response.end());
    await call("//metrics/cadvisor?debug=1", { Authorization: "Bearer callers", "Impersonate-User": "callers" });
    expect([seen?.url, seen?.rawHeaders.join()]).toEqual(["/metrics/cadvisor", expect.not.stringContaining("callers")]);
  });

  it("aborts its response when the kubelet does, so that a truncated one is not accepted", async () => {
    handler = (_, response) => response.write(SAMPLES, () => response.destroy());
    await expect(call("/metrics")).rejects.toThrow(/aborted|socket hang up/);
  });

  it.each([
    [500, "/metrics"],
    [200, "/stats/summary"],
  ])("repeats nothing of a response with status %d to %s that it cannot read", async (code, path) => {
    handler = (_, response) => response.writeHead(code).end("pod of-another-tenant failed");
    const { status, text } = await call(path);
    expect([status, text + proxy.log()]).toEqual([502, expect.not.stringContaining("of-another-tenant")]);
  });

  it("sends nothing to a kubelet that it cannot verify, and names the fix", async () => {
    let requests = 0;
    handler = (_, response) => (requests++, response.end(SAMPLES));
    const { status, text } = await call("/metrics", {}, "unsigned");
    expect([status, requests]).toEqual([502, 0]);
    expect(text).toMatch(/serverTLSBootstrap.*kubeletCA.*upstream: APIServer/);
    expect(text).not.toContain("127.0.0.1");
    await expect.poll(() => proxy.log()).toMatch(/"node":"unsigned".*kubeletCA/);
  });
});

describe("replicas of kubelet-proxy", () => {
  async function startReplica(kubeletProxy = {}) {
    const config = { mode: "all", kubeletProxy };
    const replica = await lab.startKubeletProxy({ ...options, config });
    onTestFinished(async () => void (await replica.stop("SIGKILL")));
    return async (path: string, node = "signed") =>
      (await callKubelet(replica.port, `${node}.nodes.nodeyard.internal`, path, identity)).text;
  }

  it("trust the kubeletCA besides the host's", async () => {
    const read = await startReplica({ kubeletCA: tenant.authority.cert });
    handler = (_, response) => response.end(SAMPLES);
    for (const node of ["signed", "unsigned"]) expect(await read("/metrics", node)).toContain('pod="web"');
  });

  it("read an unverified kubelet when told to", async () => {
    const read = await startReplica({ verifyKubelets: false });
    handler = (_, response) => response.end(SAMPLES);
    expect(await read("/metrics", "unsigned")).toContain('pod="web"');
  });

  it("agree on a node's CPU counter, which holds only the tenant's use and does not fall when a pod ends", async () => {
    await tenant.client.create(Leases, { metadata: { namespace: "kube-node-lease", name: "signed" } });
    const { metadata: job } = await clusters.addHostPod("signed", buildMetadata("job"));
    const [first, second] = await Promise.all([startReplica(), startReplica()]);
    const scrape = async (read: typeof first, second: number, seconds: Record<string, number>) => {
      const samples = Object.entries({ ...seconds, neighbour: 5000 }).map(
        ([name, value]) => `pod_cpu_usage_seconds_total{namespace="team-a",pod="${name}"} ${value} ${second}000\n`,
      );
      handler = (_, response) => response.end(`node_cpu_usage_seconds_total 9000 ${second}000\n${samples.join("")}`);
      return (await read("/metrics/resource")).match(/^node_cpu.*/gm);
    };
    expect(await scrape(first, 10, { [pod.name]: 1, [job.name]: 50 })).toEqual([
      "node_cpu_usage_seconds_total 51 10000",
    ]);
    // This one has never seen the job.
    expect(await scrape(second, 20, { [pod.name]: 3 })).toEqual(["node_cpu_usage_seconds_total 53 20000"]);
    expect(await scrape(first, 30, { [pod.name]: 4 })).toEqual(["node_cpu_usage_seconds_total 54 30000"]);

    const cpu = { time: "1970-01-01T00:00:40Z", usageCoreNanoSeconds: 6e9 };
    const pods = [{ podRef: { namespace: "team-a", name: pod.name }, cpu }];
    handler = (_, response) => response.end(JSON.stringify({ node: { cpu: { usageCoreNanoSeconds: 9e12 } }, pods }));
    expect(JSON.parse(await second("/stats/summary")).node.cpu.usageCoreNanoSeconds).toBe(56e9);
  });
});
