import { isDeepStrictEqual } from "node:util";
import {
  buildVmTemplate,
  getNodeType,
  getProviderSpec,
  resolveVmOptions,
  type VmTemplate,
} from "@nodeyard/auto-nodes/node-types";
import { whenAborted } from "@nodeyard/kube";
import {
  type Admitted,
  type BackEnd,
  type BootOutput,
  buildOriginAnnotations,
  type Changes,
  CredentialsError,
  getClaimKey,
  type Known,
  type Location,
  type Machine,
  type Observation,
  type Offer,
  PermanentFailure,
  type RoomCheck,
  selectUnknown,
} from "@nodeyard/provider";
import {
  DNS_LABEL,
  getErrorMessage,
  HarvesterImages,
  type JoinData,
  type KubeObject,
  type MachineClaim,
  type NodeProvider,
  NodeyardLabel,
  Pods,
  type Resource,
  VirtualMachineInstances,
  VirtualMachines,
} from "@nodeyard/types";
import type { Change } from "./cluster/cached-reader.ts";
import {
  type Dependencies,
  explainUnauthorized,
  type InfrastructureCluster,
  InfrastructureClusters,
  readClusterLocation,
  verifyAbsence,
  verifySameCluster,
} from "./cluster/clusters.ts";
import type { ListOptions } from "./cluster/reader.ts";
import { build } from "./machine/build.ts";
import { readConsoleLog } from "./machine/console-log.ts";
import { destroy } from "./machine/destroy.ts";
import { toDiskLocation } from "./machine/disk-kinds.ts";
import { readMachines } from "./machine/list.ts";
import { observe } from "./machine/observe.ts";
import { DryRunCache } from "./preflight/dry-run.ts";
import { Preflight } from "./preflight/preflight.ts";

/** A change to one of these reconciles its machine. */
const MACHINE_RESOURCES: Resource<KubeObject>[] = [VirtualMachines, VirtualMachineInstances, Pods];

function selectManaged(namespace: string | undefined): ListOptions<KubeObject> {
  return { namespace, labelSelector: NodeyardLabel.claimUid, trim: ({ metadata }) => ({ metadata }) };
}

/** Serves both KubeVirt and Harvester: they differ in a VM's template, and may share hosts. */
export class VmBackEnd implements BackEnd {
  private readonly clusters: InfrastructureClusters;
  private readonly preflights = new WeakMap<InfrastructureCluster, Preflight>();
  private changes?: Changes;

  constructor(
    private readonly dependencies: Dependencies,
    private readonly graceMs: number,
    readonly slowBootMs?: number,
  ) {
    this.clusters = new InfrastructureClusters(dependencies, (change) => this.notify(change));
  }

  offers(provider: NodeProvider, admitted: Admitted[]): Promise<Offer[]> {
    return this.withProvider(provider, (cluster) => this.getPreflight(cluster).listOffers(provider, admitted));
  }

  roomFor(provider: NodeProvider, machine: Machine, admitted: Admitted[]): Promise<RoomCheck> {
    return this.withProvider(provider, (cluster) =>
      this.getPreflight(cluster).buildCapacityCheck(provider, machine, admitted),
    );
  }

  /** The VM has the claim's name, as the node does. It becomes the guest's host name. */
  async place(provider: NodeProvider, claim: MachineClaim): Promise<Location> {
    const { name } = claim.metadata;
    if (name.length > 63 || !DNS_LABEL.test(name)) {
      throw new PermanentFailure(
        "InvalidName",
        "A VM's name has no dots, and at most 63 characters. Rename the claim.",
      );
    }
    const { namespace, imageDisk, manifest } = buildClaimTemplate(provider, claim);
    return {
      namespace,
      name,
      ...toDiskLocation(imageDisk !== undefined, manifest.spec),
      ...(await this.withProvider(provider, readClusterLocation)),
    };
  }

  build(provider: NodeProvider, machine: Machine, { userdata }: JoinData): Promise<void> {
    return this.withMachine(machine, async (cluster) => {
      await verifySameCluster(cluster, machine.location);
      const annotations = buildOriginAnnotations(provider, machine);
      await build(cluster.client, machine, () => buildClaimTemplate(provider, machine.claim), {
        userdata,
        annotations,
      });
    });
  }

  observe(machine: Machine): Promise<Observation> {
    return this.withMachine(machine, (cluster) => {
      const read = (): Promise<Observation> => observe(cluster.client, machine, this.graceMs, cluster.reader);
      return verifyAbsence(cluster, machine.location, read, ({ state }) => state === "absent");
    });
  }

  destroy(machine: Machine): Promise<"going" | "gone"> {
    return this.withMachine(machine, (cluster) => {
      const read = (): Promise<"going" | "gone"> => destroy(cluster.client, machine);
      return verifyAbsence(cluster, machine.location, read, (state) => state === "gone");
    });
  }

  /** Without the machine's key, so that a read that hangs does not hold up its destroy. */
  async readBootOutput(machine: Machine, signal: AbortSignal): Promise<BootOutput | undefined> {
    const cluster = await this.clusters.openByLocation(machine.location);
    return cluster
      .guard(() => readConsoleLog(cluster.client, machine, signal))
      .catch((error: unknown) => Promise.reject(explainUnauthorized(error, cluster)));
  }

  list(provider: NodeProvider, known: Known): Promise<Machine[]> {
    return this.withProvider(provider, async (cluster) => {
      const { namespace } = getProviderSpec(provider).clusterRef;
      const vms = await cluster.reader.read(VirtualMachines, selectManaged(namespace));
      const unknown = selectUnknown(vms?.list() ?? [], provider, known);
      if (unknown.length === 0) return [];
      return readMachines(cluster.client, unknown, provider, await readClusterLocation(cluster));
    });
  }

  watch(changes: Changes, signal: AbortSignal): Promise<void> {
    this.changes = changes;
    return whenAborted(signal);
  }

  private notify({ listOptions, before, after }: Change): void {
    const object = after ?? before;
    const claimKey = listOptions.labelSelector && object && getClaimKey(object);
    if (claimKey) this.changes?.machine(claimKey);
    else if (!before || !after || !isDeepStrictEqual(omitResourceVersion(before), omitResourceVersion(after)))
      this.changes?.offers();
  }

  private getPreflight(cluster: InfrastructureCluster): Preflight {
    const { client, reader, server } = cluster;
    const isInCluster = ({ location }: Machine): boolean => location.server === server;
    const preflight =
      this.preflights.get(cluster) ??
      new Preflight(reader, new DryRunCache(client, reader, () => this.changes?.offers()), isInCluster);
    this.preflights.set(cluster, preflight);
    return preflight;
  }

  /** Before anything is built, an unusable cluster fails the claim, so that the next provider is tried. */
  private async withProvider<T>(
    provider: NodeProvider,
    work: (cluster: InfrastructureCluster) => Promise<T>,
  ): Promise<T> {
    let cluster: InfrastructureCluster | undefined;
    try {
      cluster = await this.clusters.openByRef(getProviderSpec(provider).clusterRef);
      const opened = cluster;
      return await opened.guard(() => checkInstalled(opened, provider).then(() => work(opened)));
    } catch (thrown) {
      const error = cluster ? explainUnauthorized(thrown, cluster) : thrown;
      if (error instanceof CredentialsError) throw new PermanentFailure(error.reason, error.message);
      // Another provider would not help with an outage of the host cluster, or with the loss of leadership.
      if (error instanceof PermanentFailure || !cluster?.server || this.dependencies.signal.aborted) throw error;
      throw new PermanentFailure(
        "Unreachable",
        `The cluster at ${cluster.server} is unreachable: ${getErrorMessage(error)}`,
      );
    }
  }

  private async withMachine<T>(
    { location }: Machine,
    work: (cluster: InfrastructureCluster) => Promise<T>,
  ): Promise<T> {
    const cluster = await this.clusters.openByLocation(location);
    if (this.changes)
      for (const resource of MACHINE_RESOURCES) cluster.reader.watch(resource, selectManaged(location.namespace));
    return cluster
      .guard(() => work(cluster), `${location.namespace}/${location.name}`)
      .catch((error: unknown) => Promise.reject(explainUnauthorized(error, cluster)));
  }
}

function buildClaimTemplate(provider: NodeProvider, { spec }: MachineClaim): VmTemplate {
  return buildVmTemplate(resolveVmOptions(provider, getNodeType(provider, spec.typeRef), spec.properties));
}

function omitResourceVersion(object: KubeObject): KubeObject {
  return { ...object, metadata: { ...object.metadata, resourceVersion: undefined } };
}

async function checkInstalled({ reader }: InfrastructureCluster, provider: NodeProvider): Promise<void> {
  const {
    platform,
    clusterRef: { namespace },
  } = getProviderSpec(provider);
  const vms = await reader.read(VirtualMachines, selectManaged(namespace));
  if (!vms) {
    throw new PermanentFailure(
      "Forbidden",
      `The credentials may not list and watch virtualmachines in ${namespace}. Allow that.`,
    );
  }
  const alternative = "or name another cluster in clusterRef.kubeconfigSecretRef.";
  if (!vms.isServed)
    throw new PermanentFailure("KubeVirtNotInstalled", `The cluster has no KubeVirt. Install it, ${alternative}`);
  if (platform === "harvester" && (await reader.read(HarvesterImages, { namespace }))?.isServed === false) {
    throw new PermanentFailure(
      "HarvesterNotInstalled",
      `The cluster is not Harvester. Use spec.kubeVirt, ${alternative}`,
    );
  }
}
