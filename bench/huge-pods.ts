import { once } from "node:events";
import { readFileSync } from "node:fs";
import type { IncomingMessage } from "node:http";
import { request } from "node:https";
import { buffer } from "node:stream/consumers";
import { installWebhook, Lab } from "@nodeyard/lab";
import { median, readPeakMemoryMiB } from "./measure.ts";
import type { Figure } from "./runner.ts";
import { NAMESPACE } from "./webhook-candidates.ts";

const POLICY = {
  namespaces: [NAMESPACE],
  nodeSelector: "pool=a,!spot",
  tolerations: ["team=a:NoSchedule"],
  allowedTolerations: ["gpu:NoSchedule"],
};
const BODY_BYTES = 3 * 2 ** 20;
const ROUNDS = 3;

interface HugePod {
  /** What one more item adds to the pod as protobuf, which is the most that a request can hold. A stored pod has its empty fields too. */
  itemBytes: number;
  build: (items: string[]) => { metadata?: object; spec: object };
  isUpdate?: boolean;
}

const buildAffinitySpec = (nodeSelectorTerms: object[]): { spec: object } => ({
  spec: { affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } } },
});
const buildMap = (keys: string[], value: unknown): object => Object.fromEntries(keys.map((key) => [key, value]));

/** With the defaults, the token's mount and the managed fields that an API server adds before it calls. */
function buildContainers(names: string[]): ReturnType<HugePod["build"]> {
  const mountPath = "/var/run/secrets/kubernetes.io/serviceaccount";
  const defaults = {
    image: "a",
    resources: {},
    terminationMessagePath: "/dev/termination-log",
    terminationMessagePolicy: "File",
    imagePullPolicy: "Always",
  };
  const volumeMounts = [{ name: "kube-api-access-abcde", readOnly: true, mountPath }];
  const fields = buildMap([".", "f:name", ...Object.keys(defaults).map((key) => `f:${key}`)], {});
  const owned = buildMap(
    names.map((name) => `k:{"name":"${name}"}`),
    fields,
  );
  return {
    metadata: { managedFields: [{ fieldsV1: { "f:spec": { "f:containers": owned } } }] },
    spec: { containers: names.map((name) => ({ name, ...defaults, volumeMounts })) },
  };
}

const PODS: Record<string, HugePod> = {
  "tolerations, in an update": {
    itemBytes: 14,
    build: (keys) => ({ spec: { tolerations: keys.map((key) => ({ key })) } }),
    isUpdate: true,
  },
  "devices with their tolerations": {
    itemBytes: 47,
    build: (items) => {
      const keys = items.map((item) => `a/${item}`);
      const tolerations = keys.map((key) => ({ key, operator: "Exists", effect: "NoSchedule" }));
      return { spec: { tolerations, containers: [{ resources: { limits: buildMap(keys, "1") } }] } };
    },
  },
  "tolerations of one key, in an update": {
    itemBytes: 15,
    build: (values) => ({ spec: { tolerations: values.map((value) => ({ key: "k", value })) } }),
    isUpdate: true,
  },
  "empty affinity terms": { itemBytes: 2, build: (items) => buildAffinitySpec(items.map(() => ({}))) },
  "affinity terms that get the pool": {
    itemBytes: 40,
    build: (keys) =>
      buildAffinitySpec(keys.map((key) => ({ matchExpressions: [{ key, operator: "In", values: [key, key] }] }))),
  },
  "nodeSelector entries": { itemBytes: 8, build: (keys) => ({ spec: { nodeSelector: buildMap(keys, "") } }) },
  "labels, in an update": {
    itemBytes: 10,
    build: (keys) => ({ metadata: { labels: buildMap(keys, "") }, spec: {} }),
    isUpdate: true,
  },
  containers: { itemBytes: 11, build: buildContainers },
  "escaped characters, in an update": {
    itemBytes: 1,
    build: ({ length }) => ({ spec: { containers: [{ args: ["\u0001".repeat(length)] }] } }),
    isUpdate: true,
  },
};

function buildReview({ itemBytes, build, isUpdate }: HugePod, share: number): Buffer {
  const items = Array.from({ length: (BODY_BYTES * share) / itemBytes }, (_, index) => `k${index.toString(36)}`);
  const object = { metadata: {}, ...build(items) };
  const head = { uid: "1", kind: { kind: "Pod" }, namespace: NAMESPACE, operation: isUpdate ? "UPDATE" : "CREATE" };
  return Buffer.from(JSON.stringify({ request: { ...head, object, oldObject: isUpdate ? object : null } }));
}

async function timeReview(port: number, { isUpdate }: HugePod, review: Buffer): Promise<number> {
  const started = performance.now();
  const target = { host: "127.0.0.1", port, path: isUpdate ? "/validate" : "/mutate", rejectUnauthorized: false };
  const outgoing = request({ ...target, method: "POST", headers: { "Content-Type": "application/json" } });
  const [response] = (await once(outgoing.end(review), "response")) as [IncomingMessage];
  const answer = await buffer(response);
  if (response.statusCode !== 200) throw new Error(`HTTP ${response.statusCode}: ${answer.toString()}`);
  return performance.now() - started;
}

/** On Linux, which counts in hundredths of a second. */
function readCpuMs(pid: number): number {
  const [user = NaN, system = NaN] = readFileSync(`/proc/${pid}/stat`, "utf8").split(" ").slice(13, 15).map(Number);
  return (user + system) * 10;
}

/** Reviews of the largest pods that an API server passes on, sent straight to one replica. */
export async function hugePods(): Promise<Figure[]> {
  const lab = await Lab.start("simulated");
  try {
    const host = await lab.addCluster("host", { kind: "api-only" });
    await host.addNamespace(NAMESPACE);
    const { port, pid } = await (await installWebhook(lab, host, POLICY)).start();
    const figures: Figure[] = [];
    const growths: number[] = [];
    for (const [name, pod] of Object.entries(PODS)) {
      const [quarter, whole] = [buildReview(pod, 1 / 4), buildReview(pod, 1)];
      const measure = async (review: Buffer): Promise<{ ms: number; cpuMs: number }> => {
        const before = readCpuMs(pid);
        return { ms: await timeReview(port, pod, review), cpuMs: readCpuMs(pid) - before };
      };
      const rounds: { growth: number; ms: number; cpuMs: number }[] = [];
      while (rounds.length < ROUNDS) {
        const [small, large] = [await measure(quarter), await measure(whole)];
        rounds.push({ ...large, growth: large.cpuMs / small.cpuMs });
      }
      const getMedian = (key: keyof (typeof rounds)[0]): number => median(rounds.map((round) => round[key]));
      growths.push(getMedian("growth"));
      const what = `3 MiB of ${name} (${Math.round(whole.length / 2 ** 20)} MiB as a review)`;
      figures.push(
        { name: `huge-pods: ms for ${what}`, value: getMedian("ms"), atMost: 2000 },
        { name: `huge-pods: ms of CPU for ${what}`, value: getMedian("cpuMs") },
      );
    }
    figures.push({ name: "huge-pods: peak RSS in MiB", value: readPeakMemoryMiB(pid), atMost: 256 });

    await Promise.all(
      Object.values(PODS)
        .map((pod) => ({ pod, review: buildReview(pod, 1) }))
        .map(({ pod, review }) => timeReview(port, pod, review)),
    );
    return [
      // Linear work gives 4, and quadratic work 16.
      { name: "huge-pods: CPU time for four times the size, at worst", value: Math.max(...growths), atMost: 8 },
      ...figures,
      { name: "huge-pods: peak RSS in MiB with all of them at once", value: readPeakMemoryMiB(pid) },
    ];
  } finally {
    await lab.close();
  }
}
