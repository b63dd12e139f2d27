import { isDeepStrictEqual } from "node:util";
import { whenAborted } from "@nodeyard/kube";
import {
  type Admitted,
  type BackEnd,
  type Changes,
  type Known,
  type Location,
  type Machine,
  type Observation,
  type Offer,
  PermanentFailure,
  type RoomCheck,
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
import { type Blueprint, blueprintOf } from "./blueprint/blueprint.ts";
import { designOf, specOf, typeOf } from "./blueprint/design.ts";
import { claimKeyOf } from "./blueprint/marks.ts";
import { build } from "./machine/build.ts";
import { destroy, diskKindsOf } from "./machine/destroy.ts";
import { buildOriginAnnotations, readMachines, selectUnknown } from "./machine/list.ts";
import { observe } from "./machine/observe.ts";
import { Preflight } from "./preflight/preflight.ts";
import { Rehearsals } from "./preflight/rehearsals.ts";
import type { Change } from "./site/cached-survey.ts";
import { CredentialsError } from "./site/kubeconfig.ts";
import { confirmCluster, explained, locationOf, type Site, Sites, type Surroundings } from "./site/sites.ts";
import type { Selection } from "./site/survey.ts";

/** The objects whose changes are a machine's. */
const FOLLOWED: Resource<KubeObject>[] = [VirtualMachines, VirtualMachineInstances, Pods];

function oursIn(namespace: string | undefined): Selection<KubeObject> {
  return { namespace, labelSelector: NodeyardLabel.claimUid, trim: ({ metadata }) => ({ metadata }) };
}

/** KubeVirt and Harvester. They differ in a VM's blueprint, and may well share hosts, so one back end serves both. */
export class VmBackEnd implements BackEnd {
  private readonly sites: Sites;
  private readonly preflights = new WeakMap<Site, Preflight>();
  private changes?: Changes;

  constructor(
    private readonly surroundings: Surroundings,
    private readonly graceMs: number,
  ) {
    this.sites = new Sites(surroundings, (change) => this.tell(change));
  }

  offers(provider: NodeProvider, admitted: Admitted[]): Promise<Offer[]> {
    return this.withProvider(provider, (site) => this.preflightOf(site).offers(provider, admitted));
  }

  roomFor(provider: NodeProvider, machine: Machine, admitted: Admitted[]): Promise<RoomCheck> {
    return this.withProvider(provider, (site) => this.preflightOf(site).roomFor(provider, machine, admitted));
  }

  /** The VM's name is the claim's, like the node's, and becomes the guest's host name. */
  async place(provider: NodeProvider, claim: MachineClaim): Promise<Location> {
    const { name } = claim.metadata;
    if (name.length > 63 || !DNS_LABEL.test(name)) {
      throw new PermanentFailure(
        "InvalidName",
        "A VM's name has no dots, and at most 63 characters. Rename the claim.",
      );
    }
    const blueprint = blueprintFor(provider, claim);
    const disks = diskKindsOf(blueprint);
    return {
      namespace: blueprint.namespace,
      name,
      ...(disks && { disks }),
      ...(await this.withProvider(provider, locationOf)),
    };
  }

  build(provider: NodeProvider, machine: Machine, { userdata }: JoinData): Promise<void> {
    return this.withMachine(machine, async (site) => {
      await confirmCluster(site, machine.location);
      const annotations = buildOriginAnnotations(provider, machine);
      await build(site.client, machine, () => blueprintFor(provider, machine.claim), { userdata, annotations });
    });
  }

  observe(machine: Machine): Promise<Observation> {
    return this.withMachine(machine, async (site) => {
      const observation = await observe(site.client, machine, this.graceMs, site.survey);
      if (observation.state === "absent") await confirmCluster(site, machine.location);
      return observation;
    });
  }

  destroy(machine: Machine): Promise<"going" | "gone"> {
    return this.withMachine(machine, async (site) => {
      const state = await destroy(site.client, machine);
      if (state === "gone") await confirmCluster(site, machine.location);
      return state;
    });
  }

  list(provider: NodeProvider, known: Known): Promise<Machine[]> {
    return this.withProvider(provider, async (site) => {
      const vms = await site.survey.read(VirtualMachines, oursIn(specOf(provider).clusterRef.namespace));
      const unknown = selectUnknown(vms?.list() ?? [], provider, known);
      return unknown.length > 0 ? readMachines(site.client, unknown, provider, await locationOf(site)) : [];
    });
  }

  watch(changes: Changes, signal: AbortSignal): Promise<void> {
    this.changes = changes;
    return whenAborted(signal);
  }

  private tell({ selection, before, after }: Change): void {
    const object = after ?? before;
    const claimKey = selection.labelSelector && object && claimKeyOf(object);
    if (claimKey) this.changes?.machine(claimKey);
    else if (!before || !after || !isDeepStrictEqual(withoutVersion(before), withoutVersion(after)))
      this.changes?.offers();
  }

  private preflightOf(site: Site): Preflight {
    const { client, survey, server } = site;
    const isHere = ({ location }: Machine): boolean => location.server === server;
    const preflight =
      this.preflights.get(site) ??
      new Preflight(survey, new Rehearsals(client, survey, () => this.changes?.offers()), isHere);
    this.preflights.set(site, preflight);
    return preflight;
  }

  /** Before anything is built, a cluster that cannot be used is a reason to refuse, so that another provider gets its turn. */
  private async withProvider<T>(provider: NodeProvider, work: (site: Site) => Promise<T>): Promise<T> {
    let site: Site | undefined;
    try {
      site = await this.sites.named(specOf(provider).clusterRef);
      const opened = site;
      return await opened.guard(() => checkInstalled(opened, provider).then(() => work(opened)));
    } catch (thrown) {
      const error = site ? explained(thrown, site) : thrown;
      if (error instanceof CredentialsError) throw new PermanentFailure(error.reason, error.message);
      // An outage of the host cluster, or the end of this term, is no other provider's chance.
      if (error instanceof PermanentFailure || !site?.server || this.surroundings.signal.aborted) throw error;
      throw new PermanentFailure(
        "Unreachable",
        `The cluster at ${site.server} gives no answer: ${getErrorMessage(error)}`,
      );
    }
  }

  private async withMachine<T>({ location }: Machine, work: (site: Site) => Promise<T>): Promise<T> {
    const site = await this.sites.at(location);
    if (this.changes) for (const resource of FOLLOWED) site.survey.keep(resource, oursIn(location.namespace));
    return site
      .guard(() => work(site), `${location.namespace}/${location.name}`)
      .catch((error: unknown) => Promise.reject(explained(error, site)));
  }
}

function blueprintFor(provider: NodeProvider, { spec }: MachineClaim): Blueprint {
  return blueprintOf(designOf(provider, typeOf(provider, spec.typeRef), spec.properties));
}

function withoutVersion(object: KubeObject): KubeObject {
  return { ...object, metadata: { ...object.metadata, resourceVersion: undefined } };
}

async function checkInstalled({ survey }: Site, provider: NodeProvider): Promise<void> {
  const {
    platform,
    clusterRef: { namespace },
  } = specOf(provider);
  const vms = await survey.read(VirtualMachines, oursIn(namespace));
  if (!vms) {
    throw new PermanentFailure(
      "Forbidden",
      `The credentials may not list and watch virtualmachines in ${namespace}. Allow that.`,
    );
  }
  const otherwise = "or name another cluster in clusterRef.kubeconfigSecretRef.";
  if (!vms.isServed)
    throw new PermanentFailure("KubeVirtNotInstalled", `The cluster has no KubeVirt. Install it, ${otherwise}`);
  if (platform === "harvester" && (await survey.read(HarvesterImages, { namespace }))?.isServed === false) {
    throw new PermanentFailure(
      "HarvesterNotInstalled",
      `The cluster is not Harvester. Use spec.kubeVirt, ${otherwise}`,
    );
  }
}
