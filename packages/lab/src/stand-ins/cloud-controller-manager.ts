// Follows controllers/node and controllers/nodelifecycle of k8s.io/cloud-provider v0.35, for a cloud with the Instances interface.
import { type Client, Controller, Informer, type Log, repeat, runTogether } from "@nodeyard/kube";
import { isConditionTrue, type Labels, type Node, Nodes } from "@nodeyard/types";

const TAINT = "node.cloudprovider.kubernetes.io/uninitialized";
/** The beta label is the source of truth. */
const LABELS = [
  ["instanceType", "beta.kubernetes.io/instance-type", "node.kubernetes.io/instance-type"],
  ["zone", "failure-domain.beta.kubernetes.io/zone", "topology.kubernetes.io/zone"],
  ["region", "failure-domain.beta.kubernetes.io/region", "topology.kubernetes.io/region"],
] as const;

export interface CloudInstance {
  providerId: string;
  instanceType: string;
  zone: string;
  region: string;
}

/** By the Node's ID, or by its name if it has none. Undefined if there is no such machine, and "foreign" is an error. */
export type InstanceLookup = (node: Node) => CloudInstance | "foreign" | undefined;

/** A stand-in for a cloud's own controller. It initializes tainted Nodes, and deletes unready ones that match no machine. */
export class CloudControllerManagerStandIn {
  /** The names of the Nodes, once for each write. */
  readonly writes: string[] = [];
  readonly deleted: string[] = [];
  private readonly nodes: Informer<Node>;

  constructor(
    private readonly client: Client,
    private readonly findInstance: InstanceLookup,
    private readonly log: Log,
  ) {
    this.nodes = new Informer(client, Nodes, { log });
  }

  run(signal: AbortSignal): Promise<void> {
    const controller = new Controller({ name: "cloud-node", log: this.log, reconcile: (name) => this.syncNode(name) });
    return runTogether(signal, [
      (stop) => this.nodes.run(stop),
      (stop) => controller.watch(this.nodes).run(stop),
      // Upstream's period is 5 s.
      (stop) => repeat(stop, 500, () => this.monitorNodes().catch(() => undefined)),
    ]);
  }

  private async syncNode(name: string): Promise<void> {
    const node = this.nodes.get(name);
    if (!node) return;
    const { labels: current = {}, resourceVersion } = node.metadata;
    if (!node.spec?.taints?.some(({ key }) => key === TAINT)) {
      const stale = LABELS.filter(
        ([, beta, stable]) => current[beta] !== undefined && current[beta] !== current[stable],
      );
      const labels = Object.fromEntries(stale.map(([, beta, stable]) => [stable, current[beta]]));
      return stale.length > 0 ? this.write(node, { metadata: { labels } }) : undefined;
    }
    const instance = this.findInstance(node);
    if (!instance || instance === "foreign") return;
    const labels = Object.fromEntries(
      LABELS.flatMap(([field, ...keys]) => keys.map((key) => [key, instance[field]])),
    ) as Labels;
    const taints = node.spec.taints.filter(({ key }) => key !== TAINT);
    const providerID = node.spec.providerID ?? instance.providerId;
    await this.write(node, { metadata: { resourceVersion, labels }, spec: { providerID, taints } });
  }

  private async write({ metadata }: Node, patch: object): Promise<void> {
    await this.client.patch(Nodes, metadata, patch);
    this.writes.push(metadata.name);
  }

  private async monitorNodes(): Promise<void> {
    for (const node of this.nodes.list()) {
      if (isConditionTrue(node, "Ready") || this.findInstance(node)) continue;
      await this.client.delete(Nodes, { name: node.metadata.name });
      this.deleted.push(node.metadata.name);
    }
  }
}
