import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { pause } from "@nodeyard/kube";
import { type Cluster, type Lab, type Replica, TestEnvironment, until } from "@nodeyard/lab";
import { startApiProxy } from "../support/api-proxy.ts";
import { type Link, linkTo } from "../support/link.ts";

export interface Fault {
  kind: string;
  /** Two faults never have the same one at once. */
  target: string;
  /** It lasts about that long, and has been undone when this resolves. */
  inject(ms: number): Promise<unknown>;
}

const WITH_STANDBY = ["karpenter-shim/one", "vm-provider", "cloud-controller/two"];

export function replaceFile(file: string, text: string): void {
  writeFileSync(`${file}.new`, text);
  renameSync(`${file}.new`, file);
}

const isLeader = async ({ process }: Replica) =>
  (await (await process.get("/metrics")).text()).includes("\nnodeyard_leader 1");

/** A copy of the kubeconfig, whose connections can be cut. */
export async function routeThroughLink(lab: Lab, kubeconfig: string, cluster: Cluster) {
  const link = await linkTo(cluster, lab);
  const file = `${kubeconfig}.${link.port}`;
  writeFileSync(file, readFileSync(kubeconfig, "utf8").replace(`:${cluster.port}`, `:${link.port}`));
  return { file, link };
}

export function listConnectionFaults(target: string, kubeconfig: string, link: Link): Fault[] {
  const cut = async (ms: number) => {
    link.cut();
    await pause(ms);
    link.restore();
  };
  // To the API server, an expired token is one more that it does not accept.
  const expire = async (ms: number) => {
    const valid = readFileSync(kubeconfig, "utf8");
    replaceFile(kubeconfig, valid.replace(/\n {4}user:\n( {6}.*\n)+/, "\n    user: {token: expired}\n"));
    await pause(ms);
    replaceFile(kubeconfig, valid);
  };
  return [
    { kind: "cut a link", target, inject: cut },
    { kind: "expire credentials", target, inject: expire },
  ];
}

export function listClusterFaults(cluster: Cluster): Fault[] {
  const freeze = async (ms: number) => {
    cluster.signalApiServer("SIGSTOP");
    await pause(ms);
    cluster.signalApiServer("SIGCONT");
  };
  const restart = () => cluster.killApiServer().then(() => cluster.startApiServer());
  return [
    { kind: `pause ${cluster.name}`, target: cluster.name, inject: freeze },
    { kind: `restart ${cluster.name}`, target: cluster.name, inject: restart },
  ];
}

/** An environment in which every connection can be cut, and the faults that can be injected into it. */
export async function startFaultEnvironment(lab: Lab, random: () => number) {
  const links = new Map<string, Link>();
  const backEnds = { areFlaky: false, failed: 0 };
  const fails = () => backEnds.areFlaky && random() < 1 / 3 && ++backEnds.failed > 0;
  const route = async (kubeconfig: string, cluster: Cluster) => {
    const { file, link } = await routeThroughLink(lab, kubeconfig, cluster);
    links.set(file, link);
    return file;
  };
  const chooseFailure = () =>
    fails() ? { [random() < 0.5 ? "before" : "after"]: () => Promise.reject(new Error("injected")) } : undefined;
  const infrastructure = async (host: Cluster) => readFileSync(await startApiProxy(lab, host, chooseFailure), "utf8");
  const env = await TestEnvironment.start(lab, { withStandby: WITH_STANDBY, route, infrastructure });
  env.cloud.before = () => (fails() ? "injected" : undefined);

  const listReplicaFaults = (replica: Replica): Fault[] => {
    const { release: target, options } = replica;
    const kill = async (ms: number) => {
      await replica.process.stop("SIGKILL");
      await pause(ms / 2);
      await replica.start();
    };
    return [
      { kind: `kill ${replica.service}`, target, inject: kill },
      ...[options.kubeconfig, options.tenantKubeconfig ?? []]
        .flat()
        .flatMap((file) => listConnectionFaults(target, file, links.get(file)!)),
    ];
  };

  /** The old leader wakes up in the middle of whatever it was doing, after its standby has taken over. */
  const createLeaderChange = (release: string): Fault => {
    const pair = env.replicas.filter((replica) => replica.release === release);
    const waitForLeader = (some: Replica[]) =>
      until(
        `a leader of ${release}`,
        async () => (await Promise.all(some.map(async (each) => (await isLeader(each)) && each))).find(Boolean),
        { timeoutMs: 180_000 },
      );
    const inject = async () => {
      const leader = await waitForLeader(pair);
      process.kill(leader.process.pid, "SIGSTOP");
      await waitForLeader(pair.filter((each) => each !== leader)).finally(() =>
        process.kill(leader.process.pid, "SIGCONT"),
      );
    };
    return { kind: "change a leader", target: release, inject };
  };

  const faults = [
    ...env.replicas.flatMap(listReplicaFaults),
    ...Object.values(env.clusters).flatMap(listClusterFaults),
    ...WITH_STANDBY.map(createLeaderChange),
  ];
  return { env, faults, backEnds };
}

/** Every kind comes once before any comes again, so that a short run has them all. */
export function scheduleFaults(faults: Fault[], count: number, random: () => number): { fault: Fault; ms: number }[] {
  const shuffle = <T>(items: T[]) =>
    items
      .map((item) => ({ item, place: random() }))
      .sort((a, b) => a.place - b.place)
      .map(({ item }) => item);
  // The order in which replicas started must not count.
  const ordered = faults.toSorted((a, b) => `${a.kind} ${a.target}`.localeCompare(`${b.kind} ${b.target}`));
  const plan = shuffle([...new Map(shuffle(ordered).map((fault) => [fault.kind, fault])).values()]);
  while (plan.length < count) plan.push(...shuffle(ordered).slice(0, count - plan.length));
  return plan.map((fault) => ({ fault, ms: 500 + random() * 4500 }));
}

/** Up to three at once. */
export async function injectAll(
  plan: ReturnType<typeof scheduleFaults>,
  onInject: (fault: Fault) => void,
): Promise<void> {
  const [waiting, busy] = [[...plan], new Set<string>()];
  const worker = async () => {
    for (;;) {
      const index = waiting.findIndex(({ fault }) => !busy.has(fault.target));
      if (index < 0) return;
      const { fault, ms } = waiting.splice(index, 1)[0]!;
      busy.add(fault.target);
      onInject(fault);
      await fault.inject(ms).finally(() => busy.delete(fault.target));
    }
  };
  await Promise.all([worker(), worker(), worker()]);
}
