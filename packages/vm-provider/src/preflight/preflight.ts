import {
  addArchitecture,
  buildDeclaredOffer,
  buildVmTemplate,
  getNodeType,
  getProviderSpec,
  isIgnored,
  resolveVmOptions,
  type VmType,
} from "@nodeyard/auto-nodes/node-types";
import {
  type Admitted,
  type Machine,
  type Offer,
  PermanentFailure,
  type Refusal,
  type RoomCheck,
} from "@nodeyard/provider";
import { computeDigest, isConditionTrue, type Labels, type NodeProvider } from "@nodeyard/types";
import type { ClusterReader } from "../cluster/reader.ts";
import { HostCapacity, HostUsage } from "./capacity.ts";
import type { DryRunCache } from "./dry-run.ts";
import { checkFeasibility, type Feasibility } from "./feasibility.ts";
import { ACTIVE_PODS, ALL_HOSTS, Hosts, PodUsages } from "./hosts.ts";
import { isQuotaFreedBy, type QuotaDemand } from "./quota.ts";
import { computeResult, toOfferFields } from "./result.ts";

/** Computes for one cluster, before any VM exists, how many VMs of a type could start, or why none can. */
export class Preflight {
  /**
   * A capacity check is synchronous, and may see a machine that was admitted after it was built. So it reads from here.
   */
  private readonly feasibilityByVariant = new Map<string, Feasibility>();

  constructor(
    private readonly reader: ClusterReader,
    private readonly dryRuns: Pick<DryRunCache, "findRefusal" | "findArchitecture">,
    private readonly isInCluster: (machine: Machine) => boolean,
  ) {}

  async listOffers(provider: NodeProvider, admitted: Admitted[]): Promise<Offer[]> {
    const usage = await this.readUsage(admitted);
    const capacity = this.computeHostCapacity(admitted, usage);
    const buildOffer = async (type: VmType): Promise<Offer> => {
      const claimUids = admitted
        .filter(({ claim: { spec } }) => spec.providerRef === provider.metadata.name && spec.typeRef === type.name)
        .map(getClaimUid);
      const common = buildDeclaredOffer(type);
      try {
        const feasibility = await this.refreshFeasibility(provider, type);
        const dryRunRefusal = await this.dryRun(feasibility);
        const pending = this.listPendingDemands(feasibility, admitted, usage);
        const result = computeResult(feasibility, { capacity, pending }, dryRunRefusal);
        const wouldFreeQuota = (uid: string): boolean => {
          const { requests = {}, limits = {} } = usage.scheduledLaunchers.get(uid) ?? {};
          const { vmTemplate, quotas, demand } = feasibility;
          return (
            isIgnored(vmTemplate, "QuotaExceeded") || isQuotaFreedBy(quotas, demand, pending, { requests, limits })
          );
        };
        const isOutOfCapacity = result.available === 0 && !feasibility.failure && !dryRunRefusal;
        const isFull = isOutOfCapacity && capacity.isFreedBy(claimUids, feasibility) && claimUids.every(wouldFreeQuota);
        const offered = { ...common, properties: addArchitecture(provider, type, feasibility) };
        return { ...offered, ...toOfferFields(feasibility, result, usage), ...(isFull && { full: true }) };
      } catch (error) {
        if (!(error instanceof PermanentFailure)) throw error;
        // The type is still published, without a hash, so that its running nodes are not replaced.
        return {
          ...common,
          properties: addArchitecture(provider, type),
          available: 0,
          reason: error.reason,
          message: error.message,
        };
      }
    };
    return Promise.all(getProviderSpec(provider).nodeTypes.map(buildOffer));
  }

  async buildCapacityCheck(provider: NodeProvider, { claim }: Machine, admitted: Admitted[]): Promise<RoomCheck> {
    const type = getNodeType(provider, claim.spec.typeRef);
    const feasibility = await this.refreshFeasibility(provider, type, claim.spec.properties);
    const [dryRunRefusal, usage] = await Promise.all([this.dryRun(feasibility), this.readUsage(admitted)]);
    const inCatalogue = feasibility.vmTemplate.hash === buildVmTemplate(resolveVmOptions(provider, type)).hash;
    return (others) => {
      const capacity = this.computeHostCapacity(others, usage);
      const pending = this.listPendingDemands(feasibility, others, usage);
      const { refusal } = computeResult(feasibility, { capacity, pending }, dryRunRefusal);
      return refusal && { ...refusal, inCatalogue };
    };
  }

  private async refreshFeasibility(provider: NodeProvider, type: VmType, properties?: Labels): Promise<Feasibility> {
    const vmTemplate = buildVmTemplate(resolveVmOptions(provider, type, properties));
    const architecture = vmTemplate.architecture ?? (await this.dryRuns.findArchitecture(vmTemplate));
    const feasibility = await checkFeasibility(vmTemplate, this.reader, architecture);
    this.feasibilityByVariant.set(toVariantKey(provider.metadata.name, type.name, properties), feasibility);
    return feasibility;
  }

  /**
   * A webhook's message for a missing network or device is less helpful than ours, so the dry run's refusal comes last.
   */
  private async dryRun({ failure, vmTemplate }: Feasibility): Promise<Refusal | undefined> {
    const refusal = failure ? undefined : await this.dryRuns.findRefusal(vmTemplate);
    if (refusal?.reason === "InvalidTemplate") throw new PermanentFailure(refusal.reason, refusal.message);
    return refusal;
  }

  /** Also refreshes the feasibility of the machines that are not scheduled yet. */
  private async readUsage(admitted: Admitted[]): Promise<HostUsage> {
    const hosts = await this.reader.read(Hosts, ALL_HOSTS);
    const pods = hosts && (await this.reader.read(PodUsages, ACTIVE_PODS));
    const usage = new HostUsage(hosts?.list() ?? [], pods?.list());
    const unscheduled = admitted.filter(
      (machine) => this.isInCluster(machine) && !usage.scheduledLaunchers.has(getClaimUid(machine)),
    );
    const variants = new Map(unscheduled.map((machine) => [getVariantKey(machine), machine]));
    for (const { provider, claim } of variants.values()) {
      try {
        if (provider?.spec.kubeVirt ?? provider?.spec.harvester) {
          await this.refreshFeasibility(provider, getNodeType(provider, claim.spec.typeRef), claim.spec.properties);
        }
      } catch (error) {
        // Its type has since become invalid or been removed. The last result still applies.
        if (!(error instanceof PermanentFailure)) throw error;
      }
    }
    return usage;
  }

  /** What the admitted machines of this namespace will use of its quotas, and the quotas do not count yet. */
  private listPendingDemands(
    { vmTemplate, quotas }: Feasibility,
    admitted: Admitted[],
    usage: HostUsage,
  ): QuotaDemand[] {
    if (quotas.length === 0) return [];
    const { pods, scheduledLaunchers, pendingLaunchers } = usage;
    const withPod = new Set([...scheduledLaunchers.keys(), ...pendingLaunchers.map(({ claimUid }) => claimUid)]);
    return admitted.flatMap((machine) => {
      const demand = this.feasibilityByVariant.get(getVariantKey(machine))?.demand;
      if (!demand || !this.isInCluster(machine) || machine.location.namespace !== vmTemplate.namespace) return [];
      const isBuilt = isConditionTrue(machine.claim, "Provisioned");
      if (pods ? withPod.has(getClaimUid(machine)) : isBuilt) return [];
      return isBuilt ? { ...demand, objectUsage: {} } : demand;
    });
  }

  private computeHostCapacity(admitted: Admitted[], usage: HostUsage): HostCapacity {
    const inCluster = admitted.filter(this.isInCluster);
    return new HostCapacity(
      usage,
      new Map(
        inCluster.map((machine) => [getClaimUid(machine), this.feasibilityByVariant.get(getVariantKey(machine))]),
      ),
    );
  }
}

function getClaimUid({ claim }: Machine): string {
  return claim.metadata.uid ?? "";
}

/** A variant is a node type with the properties of a claim, which can change its VM. */
function toVariantKey(providerName: string, typeName: string, properties?: Labels): string {
  return `${providerName}/${typeName}/${properties ? computeDigest(properties) : ""}`;
}

function getVariantKey({ claim: { spec } }: Machine): string {
  return toVariantKey(spec.providerRef, spec.typeRef, spec.properties);
}
