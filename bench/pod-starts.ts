// The ways in which the benchmark time-to-pod gets a pod to run. Each checks its outcome, and cleans up off the clock.
import { setTimeout } from "node:timers/promises";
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
  NodeLabel,
  Nodes,
  type Pod,
  Pods,
  toKey,
} from "@nodeyard/types";
import { waitForPool } from "./auto-nodes-load.ts";
import { Timeline } from "./timeline.ts";

/** Each is named after the stage that it ends. */
export type Point = "start" | "batch" | "claim" | "boot" | "install" | "join" | "Ready" | "pod start";

const POOL = "workers";
const SPARE_POOL = "spare";
const IDLE_NODE = "idle";
/** A node has capacity for one such pod. */
const REQUESTS = { cpu: "1500m" };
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
    await lab.addNode(env.tenant, IDLE_NODE, { resources: SMALL });
    await env.applyProvider(POOL, [{ name: "small", resources: SMALL }]);
    await env.startShim({ privateNodes: { autoNodes: [{ provider: POOL, dynamic: [{ name: POOL }] }] } }, {});
    await waitForPool(env.tenant, POOL);
    const starts = new PodStarts(lab, env);
    for (const informer of [starts.pods, starts.nodes, starts.nodeClaims]) {
      void informer.run(lab.closed);
      await informer.waitForSync(lab.closed);
    }
    return starts;
  }

  /** From the creation of a pod that no node fits. */
  async timeNodeyard(): Promise<Timeline<Point>> {
    const { cloud, tenant } = this.env;
    const timeline = new Timeline<Point>();
    const earlier = this.env.listRequestedClaims(POOL).length;
    const leaving = this.nodeClaims.list().map(({ metadata }) => metadata.name);
    const unsubscribe = this.nodeClaims.onChange(({ key }) => leaving.includes(key) || timeline.mark("batch"));
    this.lab.onPower = () => timeline.mark("claim");
    timeline.mark("start");
    const pod = await this.createPod({ [NODE_POOL_LABEL]: POOL });
    const findMachine = (): Machine | undefined => [...cloud.machines.values()][0]?.guest;
    const machine = await until("a machine", findMachine, { intervalMs: 20 });
    await this.follow(timeline, machine, pod, JOIN_STEP_PREFIX);
    unsubscribe();

    await until("the join's end", async () => (await machine.readConsole?.())?.includes(JOIN_DONE_LINE));
    const findInitialized = (): NodeClaim | undefined =>
      this.nodeClaims
        .list()
        .find((claim) => claim.status?.nodeName === machine.name && isConditionTrue(claim, "Initialized"));
    const { metadata } = await until("the NodeClaim to be initialized", findInitialized);
    const built = this.env.listRequestedClaims(POOL).length - earlier;
    if (built !== 1) throw new Error(`one pod got ${built} machines`);
    await this.deletePod(pod);
    await tenant.client.delete(NodeClaims, metadata);
    await until("the machine to go", () => cloud.machines.size === 0);
    return timeline;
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

  /** The pool is limited to its spare node, because a lab machine that boots takes its processor time from the others. */
  async addSpareNode(): Promise<void> {
    const pool = { name: SPARE_POOL, spare: { pods: 1, resources: REQUESTS }, limits: { nodes: 1 } };
    const joinNode = { containerd: { pauseImage: BUSYBOX_IMAGE } };
    await this.env.startShim({ privateNodes: { joinNode, autoNodes: [{ provider: POOL, dynamic: [pool] }] } }, {});
    await this.waitForPlaceholder();
  }

  async timeOnIdleNode(phase: number): Promise<number> {
    const { pod, seconds } = await this.timeOnNode({ [NodeLabel.hostname]: IDLE_NODE }, IDLE_NODE, phase);
    await this.deletePod(pod);
    return seconds;
  }

  async timeOnSpareNode(phase: number): Promise<number> {
    const { metadata, spec } = await this.waitForPlaceholder();
    const { pod, seconds } = await this.timeOnNode({ [NODE_POOL_LABEL]: SPARE_POOL }, spec?.nodeName ?? "", phase);
    if (this.pods.get(toKey(metadata))) throw new Error(`${pod} runs, and has not preempted ${metadata.name}`);
    await this.deletePod(pod);
    await this.waitForPlaceholder();
    return seconds;
  }

  /** The pod is created at that fraction of a second, because the scheduler and the kubelet each tick once a second. */
  private async timeOnNode(selector: Labels, node: string, phase: number): Promise<{ pod: string; seconds: number }> {
    await setTimeout(1000 - ((Date.now() - phase * 1000) % 1000));
    const started = performance.now();
    const pod = await this.createPod(selector);
    await this.waitUntilRunning(pod, node);
    return { pod, seconds: (performance.now() - started) / 1000 };
  }

  private waitForPlaceholder(): Promise<Pod> {
    const isReady = (pod: Pod): boolean => pod.metadata.namespace === "kube-system" && isConditionTrue(pod, "Ready");
    return until("the placeholder", () => this.pods.list().find(isReady), { timeoutMs: TIMEOUT_MS });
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
    const containers = [{ name: "app", image: BUSYBOX_IMAGE, resources: { requests: REQUESTS } }];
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
    if (pod) return pod;
    const status = JSON.stringify(this.pods.get(`default/${name}`)?.status);
    throw new Error(`${name} did not ${awaited} within ${TIMEOUT_MS / 1000} s. Its status: ${status}`);
  }
}
