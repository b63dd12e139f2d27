// A stand-in for an infrastructure provider. It follows Cluster API's contracts infra-cluster.md and infra-machine.md.
import {
  Controller,
  hasFinalizer,
  Informer,
  installDefinition,
  type ReconcileResult,
  saveStatus,
  setFinalizer,
} from "@nodeyard/kube";
import type { Client } from "@nodeyard/kube";
import {
  CapiClusters,
  type CapiMachine,
  CapiMachines,
  type Condition,
  formatTimestamp,
  isDeleting,
  type KubeObject,
  parseKey,
  readSecretText,
  Secrets,
} from "@nodeyard/types";
import type { Lab } from "../../lab.ts";
import type { Machine } from "../../machines/machine.ts";
import { LAB_INFRASTRUCTURE_DEFINITIONS, LabClusters, type LabMachine, LabMachines } from "./kinds.ts";

const FINALIZER = "labmachine.infrastructure.cluster.x-k8s.io";
export const LAB_FAILURE_DOMAINS = ["east", "west"];

function findOwner({ metadata }: KubeObject, kind: string): string | undefined {
  return metadata.ownerReferences?.find((owner) => owner.kind === kind)?.name;
}

function buildReady(reason: string, message?: string): Condition[] {
  const status = reason === "Ready" ? "True" : "False";
  return [{ type: "Ready", status, reason, message, lastTransitionTime: formatTimestamp(new Date()) }];
}

/**
 * A LabMachine whose image starts with `broken` fails, and one whose image starts with `slow` is never provisioned.
 * Both quote their image and their bootstrap data.
 */
export class InfrastructureStandIn {
  /** By the keys of their LabMachines. */
  readonly servers = new Map<string, Machine>();

  private constructor(
    private readonly lab: Lab,
    private readonly client: Client,
  ) {}

  static async start(lab: Lab, client: Client): Promise<InfrastructureStandIn> {
    await Promise.all(LAB_INFRASTRUCTURE_DEFINITIONS.map((definition) => installDefinition(client, definition)));
    const standIn = new InfrastructureStandIn(lab, client);
    const { log } = lab;
    const [clusters, machines] = [
      new Informer(client, LabClusters, { log }),
      new Informer(client, LabMachines, { log }),
    ];
    for (const loop of [
      clusters,
      machines,
      new Controller({ name: "labcluster", log, reconcile: (key) => standIn.reconcileCluster(key) }).watch(clusters),
      new Controller({ name: "labmachine", log, reconcile: (key) => standIn.reconcileMachine(key) }).watch(machines),
    ])
      lab.run((signal) => loop.run(signal));
    return standIn;
  }

  /** Ends a server behind Cluster API's back, and reports it with one of the reasons that real providers use. */
  async loseServer(key: string, reason: "InstanceDeleted" | "InstanceStopped"): Promise<void> {
    await this.deleteServer(key);
    const patch = { status: { conditions: buildReady(reason) } };
    await this.client.patch(LabMachines, parseKey(key), patch, { subresource: "status" });
  }

  private async reconcileCluster(key: string): Promise<void> {
    const cluster = await this.client.get(LabClusters, parseKey(key));
    if (!cluster || !findOwner(cluster, "Cluster")) return;
    const failureDomains = LAB_FAILURE_DOMAINS.map((name) => ({ name }));
    await saveStatus(this.client, LabClusters, cluster, { initialization: { provisioned: true }, failureDomains });
  }

  /** As in real providers, the finalizer comes first, and nothing else happens without a Machine: not even a deletion. */
  private async reconcileMachine(key: string): Promise<ReconcileResult> {
    const { client } = this;
    const machine = await client.get(LabMachines, parseKey(key));
    if (!machine) return undefined;
    if (!isDeleting(machine) && !hasFinalizer(machine, FINALIZER)) {
      await setFinalizer(client, LabMachines, machine, { finalizer: FINALIZER, isPresent: true });
      return undefined;
    }
    const { namespace } = machine.metadata;
    const name = findOwner(machine, "Machine");
    const owner = name && (await client.get(CapiMachines, { namespace, name }));
    if (!owner) return undefined;
    const cluster = await client.get(CapiClusters, { namespace, name: owner.spec.clusterName });
    if (!cluster?.status?.initialization?.infrastructureProvisioned || cluster.spec?.paused) return { afterMs: 500 };
    if (isDeleting(machine)) {
      await this.deleteServer(key);
      await setFinalizer(client, LabMachines, machine, { finalizer: FINALIZER, isPresent: false });
    } else if (!machine.status) await this.provision(key, machine, owner);
    return undefined;
  }

  private async provision(key: string, { metadata, spec }: LabMachine, owner: CapiMachine): Promise<void> {
    const { client } = this;
    const { namespace, name } = metadata;
    const secret = await client.get(Secrets, { namespace, name: owner.spec.bootstrap.dataSecretName ?? "" });
    const userdata = secret && readSecretText(secret, "value");
    if (!userdata) throw new Error("the bootstrap Secret has no key value");
    const report = (status: LabMachine["status"]): Promise<unknown> =>
      client.patch(LabMachines, metadata, { status }, { subresource: "status" });
    const { cpu, memory, image = "" } = spec;
    if (/^(broken|slow)/.test(image)) {
      const reason = image.startsWith("broken") ? "InstanceStateError" : "InstanceNotReady";
      await report({ conditions: buildReady(reason, `no host takes ${image} with ${userdata}`) });
      return;
    }
    const server = this.servers.get(key) ?? (await this.lab.boot({ name, resources: { cpu, memory }, userdata }));
    this.servers.set(key, server);
    await client.patch(LabMachines, metadata, { spec: { providerID: `lab://${metadata.uid}` } });
    const addresses = [{ type: "InternalIP", address: server.address }];
    await report({ initialization: { provisioned: true }, addresses, conditions: buildReady("Ready") });
  }

  private async deleteServer(key: string): Promise<void> {
    await this.servers.get(key)?.destroy();
    this.servers.delete(key);
  }
}
