// The ways in which the benchmark time-to-pod gets a pod to run. Each checks its outcome, and cleans up off the clock.
import { Informer, waitForObject } from "@nodeyard/kube";
import {
  AutoNodesEnvironment,
  BUSYBOX_IMAGE,
  createOperatorJoinData,
  type Lab,
  type Machine,
  SMALL,
  until,
} from "@nodeyard/lab";
import {
  isConditionTrue,
  JOIN_DONE_LINE,
  JOIN_STEP_PREFIX,
  type Labels,
  type Node,
  NODE_POOL_LABEL,
  type NodeClaim,
  NodeClaims,
  NodePools,
  Nodes,
  type Pod,
  Pods,
} from "@nodeyard/types";
import { Timeline } from "./timeline.ts";

/** Each is named after the stage that it ends. */
export type Point = "start" | "batch" | "claim" | "boot" | "install" | "join" | "Ready" | "pod start";

const POOL = "workers";
const TIMEOUT_MS = 90_000;
/** kubeadm's first line. */
const KUBEADM_STARTED = "[preflight]";

export class PodStarts {
  private count = 0;
  private readonly pods: Informer<Pod>;
  private readonly nodes: Informer<Node>;
  private readonly nodeClaims: Informer<NodeClaim>;

  private constructor(
    private readonly lab: Lab,
    private readonly env: AutoNodesEnvironment,
  ) {
    const [{ client }, { log }] = [env.tenant, lab];
    this.pods = new Informer(client, Pods, { log });
    this.nodes = new Informer(client, Nodes, { log });
    this.nodeClaims = new Informer(client, NodeClaims, { log });
  }

  static async prepare(lab: Lab): Promise<PodStarts> {
    const env = await AutoNodesEnvironment.start(lab);
    // In a cluster without any Node, the scheduler retries a pod on a timer, which would round both variants' times up.
    await lab.addNode(env.tenant, "existing");
    await env.applyProvider(POOL, [{ name: "small", resources: SMALL }]);
    await env.startShim({ privateNodes: { autoNodes: [{ provider: POOL, dynamic: [{ name: POOL }] }] } }, {});
    await until("the NodePool", async () =>
      isConditionTrue((await env.tenant.client.get(NodePools, { name: POOL })) ?? {}, "Ready"),
    );
    const starts = new PodStarts(lab, env);
    for (const informer of [starts.pods, starts.nodes, starts.nodeClaims]) {
      void informer.run(lab.closed);
      await informer.waitForSync(lab.closed);
    }
    return starts;
  }

  /** From the creation of a pod that no node fits. `idle` is the seconds that a second pod then takes on that node. */
  async timeNodeyard(): Promise<{ timeline: Timeline<Point>; idle: number }> {
    const { cloud, tenant } = this.env;
    const selector = { [NODE_POOL_LABEL]: POOL };
    const timeline = new Timeline<Point>();
    const earlier = this.env.listRequestedClaims(POOL).length;
    const unsubscribe = this.nodeClaims.onChange(() => timeline.mark("batch"));
    this.lab.onPower = () => timeline.mark("claim");
    timeline.mark("start");
    const pod = await this.createPod(selector);
    const findMachine = (): Machine | undefined => [...cloud.machines.values()][0]?.guest;
    const machine = await until("a machine", findMachine, { intervalMs: 20 });
    await this.follow(timeline, machine, pod, JOIN_STEP_PREFIX);
    unsubscribe();

    await until("the join's end", async () => (await machine.readConsole?.())?.includes(JOIN_DONE_LINE));
    await until("the NodeClaim", () => this.nodeClaims.list().some((claim) => isConditionTrue(claim, "Initialized")));
    await this.deletePod(pod);
    const idle = await this.timeOnExistingNode(selector, machine.name);
    const built = this.env.listRequestedClaims(POOL).length - earlier;
    if (built !== 1) throw new Error(`one pod got ${built} machines`);

    for (const { metadata } of this.nodeClaims.list()) await tenant.client.delete(NodeClaims, metadata);
    const isGone = (): boolean => cloud.machines.size + this.nodeClaims.size === 0 && !this.nodes.get(machine.name);
    await until("the machine to go", isGone);
    return { timeline, idle };
  }

  /** From the power-on of a machine whose cloud-init runs only `kubeadm join`. The pod and the token exist by then. */
  async timeKubeadm(): Promise<Timeline<Point>> {
    const { client, joinPoint } = this.env.tenant;
    const selector = { "example.org/joined-by": "hand" };
    const pod = await this.createPod(selector);
    const userdata = await createOperatorJoinData(client, joinPoint, selector);
    await this.waitForPod(pod, "be unschedulable", ({ status }) =>
      status?.conditions?.some(({ reason }) => reason === "Unschedulable"),
    );
    const timeline = new Timeline<Point>();
    this.lab.onPower = () => timeline.mark("claim");
    const machine = await this.lab.boot({ name: `by-hand-${this.count}`, resources: SMALL, userdata });
    await this.follow(timeline, machine, pod, KUBEADM_STARTED);

    await this.deletePod(pod);
    await machine.destroy();
    await client.delete(Nodes, { name: machine.name });
    await until("the node to go", () => !this.nodes.get(machine.name));
    return timeline;
  }

  private async timeOnExistingNode(selector: Labels, nodeName: string): Promise<number> {
    const started = performance.now();
    const pod = await this.createPod(selector);
    await this.waitUntilRunning(pod, nodeName);
    const seconds = (performance.now() - started) / 1000;
    await this.deletePod(pod);
    return seconds;
  }

  /** Marks the points from the machine's boot, which ends with the text `booted` on its console, to the running pod. */
  private async follow(timeline: Timeline<Point>, machine: Machine, pod: string, booted: string): Promise<void> {
    const unsubscribe = this.nodes.onKey(machine.name, () => {
      const node = this.nodes.get(machine.name);
      timeline.mark("join");
      if (node && isConditionTrue(node, "Ready") && !node.spec?.taints?.length) timeline.mark("Ready");
    });
    const readConsole = async (): Promise<boolean> => {
      const text = (await machine.readConsole?.()) ?? "";
      if (text.includes(booted)) timeline.mark("boot");
      if (text.includes(KUBEADM_STARTED)) timeline.mark("install");
      return text.includes(KUBEADM_STARTED);
    };
    await until(`kubeadm on ${machine.name}`, readConsole, { intervalMs: 20, timeoutMs: TIMEOUT_MS });
    await this.waitUntilRunning(pod, machine.name);
    timeline.mark("pod start");
    unsubscribe();
  }

  private async createPod(nodeSelector: Labels): Promise<string> {
    const name = `pod-${++this.count}`;
    const containers = [{ name: "app", image: BUSYBOX_IMAGE, resources: { requests: { cpu: "1500m" } } }];
    const spec = { containers, nodeSelector, terminationGracePeriodSeconds: 0 };
    await this.env.tenant.client.create(Pods, { metadata: { namespace: "default", name }, spec });
    return name;
  }

  private async deletePod(name: string): Promise<void> {
    await this.env.tenant.client.delete(Pods, { namespace: "default", name });
    await until(`${name} to go`, () => !this.pods.get(`default/${name}`));
  }

  private async waitUntilRunning(name: string, nodeName: string): Promise<void> {
    const { spec } = await this.waitForPod(
      name,
      "run",
      ({ status }) => !!status?.containerStatuses?.[0]?.state?.running,
    );
    if (spec?.nodeName !== nodeName) throw new Error(`${name} runs on ${spec?.nodeName}, and not on ${nodeName}`);
  }

  private async waitForPod(name: string, awaited: string, isDone: (pod: Pod) => boolean | undefined): Promise<Pod> {
    const find = (pod?: Pod): Pod | undefined => (pod && isDone(pod) ? pod : undefined);
    const pod = await waitForObject(this.pods, `default/${name}`, find, TIMEOUT_MS);
    if (!pod) throw new Error(`${name} did not ${awaited} within ${TIMEOUT_MS / 1000} s`);
    return pod;
  }
}
