import { checkClusterRef, getMachineKind, resolveMachineTemplate } from "@nodeyard/auto-nodes/node-types";
import { whenAborted } from "@nodeyard/kube";
import {
  type BackEnd,
  type Changes,
  getClaimKey,
  type Known,
  type Location,
  type Machine,
  type Observation,
  type Offer,
  PermanentFailure,
  readClaim,
  selectUnknown,
} from "@nodeyard/provider";
import {
  CapiClusters,
  CapiMachines,
  type ClusterApiSpec,
  isLabelValue,
  type JoinData,
  type MachineClaim,
  type MachineTemplate,
  type NodeProvider,
} from "@nodeyard/types";
import { selectCluster, selectFailureDomain } from "./cluster/choice.ts";
import { explainUnavailable } from "./cluster/errors.ts";
import { type Dependencies, type ManagementCluster, ManagementClusters } from "./cluster/management.ts";
import { build } from "./machine/build.ts";
import { destroy } from "./machine/destroy.ts";
import { buildMachine } from "./machine/objects.ts";
import { observe } from "./machine/observe.ts";
import { Preflight } from "./preflight.ts";

export class CapiBackEnd implements BackEnd {
  private readonly clusters: ManagementClusters;
  private readonly preflight = new Preflight();
  private changes?: Changes;

  constructor(
    private readonly dependencies: Dependencies,
    private readonly timeoutMs: number,
  ) {
    this.clusters = new ManagementClusters(dependencies, (machine) => {
      const key = getClaimKey(machine);
      if (key) this.changes?.machine(key);
    });
  }

  offers(provider: NodeProvider): Promise<Offer[]> {
    return this.withProvider(provider, (management, spec) => this.preflight.listOffers(management, spec));
  }

  /** The Machine has the claim's name, as the node does. Providers give it to the server, and cloud controllers look for it. */
  async place(provider: NodeProvider, claim: MachineClaim): Promise<Location> {
    const { name } = claim.metadata;
    if (!isLabelValue(name))
      throw new PermanentFailure("InvalidName", "A Machine's name has at most 63 characters. Rename the claim.");
    return this.withProvider(provider, async ({ client, location }, { clusterRef: { namespace } }) => {
      const cluster = selectCluster(await client.list(CapiClusters, { namespace }), namespace, claim);
      const failureDomain = selectFailureDomain(cluster, provider, claim);
      return {
        ...location,
        namespace,
        name,
        clusterName: cluster.metadata.name,
        ...getMachineKind(getTemplate(provider, claim)),
        ...(failureDomain && { failureDomain }),
      };
    });
  }

  async build(provider: NodeProvider, machine: Machine, join: JoinData): Promise<void> {
    const management = this.clusters.openByLocation(machine.location);
    await build(management, machine, {
      capiMachine: buildMachine(provider, machine),
      getTemplate: () => getTemplate(provider, machine.claim),
      join,
    });
  }

  observe(machine: Machine): Promise<Observation> {
    const management = this.clusters.openByLocation(machine.location);
    if (this.changes) management.watchMachines(machine.location.namespace ?? "");
    return observe(management, machine, { host: this.dependencies.host, timeoutMs: this.timeoutMs });
  }

  destroy(machine: Machine): Promise<"going" | "gone"> {
    return destroy(this.clusters.openByLocation(machine.location), machine, this.timeoutMs);
  }

  list(provider: NodeProvider, known: Known): Promise<Machine[]> {
    return this.withProvider(provider, async (management, { clusterRef: { namespace } }) => {
      const machines: Machine[] = [];
      for (const { metadata } of selectUnknown(await management.listMachines(namespace), provider, known)) {
        const live = await management.client.get(CapiMachines, metadata);
        if (!live || live.metadata.uid !== metadata.uid) continue;
        const { clusterName, infrastructureRef: ref } = live.spec;
        const location = { namespace, name: metadata.name, clusterName, group: ref.apiGroup, kind: ref.kind };
        machines.push({ claim: readClaim(live, provider), location: { ...management.location, ...location } });
      }
      return machines;
    });
  }

  watch(changes: Changes, signal: AbortSignal): Promise<void> {
    this.changes = changes;
    return whenAborted(signal);
  }

  /** Before anything is built, an unusable management cluster fails the claim, so that the next provider is tried. */
  private async withProvider<T>(
    provider: NodeProvider,
    work: (management: ManagementCluster, spec: ClusterApiSpec) => Promise<T>,
  ): Promise<T> {
    const spec = getSpec(provider);
    checkClusterRef(spec.clusterRef);
    try {
      return await work(await this.clusters.openByRef(spec.clusterRef), spec);
    } catch (error) {
      throw this.dependencies.signal.aborted ? error : explainUnavailable(error, spec.clusterRef);
    }
  }
}

function getSpec({ metadata, spec }: NodeProvider): ClusterApiSpec {
  if (!spec.clusterAPI) throw new Error(`NodeProvider ${metadata.name} has no spec.clusterAPI`);
  return spec.clusterAPI;
}

function getTemplate(provider: NodeProvider, { spec: { typeRef } }: MachineClaim): MachineTemplate {
  const spec = getSpec(provider);
  const type = spec.nodeTypes.find(({ name }) => name === typeRef);
  if (!type) throw new PermanentFailure("UnknownType", `Node type ${typeRef} was removed before its Machine was made.`);
  return resolveMachineTemplate(spec, type);
}
