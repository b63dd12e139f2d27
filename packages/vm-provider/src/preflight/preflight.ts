import {
  type Admitted,
  type Machine,
  type Offer,
  PermanentFailure,
  type Refusal,
  type RoomCheck,
} from "@nodeyard/provider";
import { computeDigest, isConditionTrue, type Labels, NodeLabel, type NodeProvider } from "@nodeyard/types";
import { blueprintOf } from "../blueprint/blueprint.ts";
import { designOf, specOf, typeOf, type VmType } from "../blueprint/design.ts";
import type { Survey } from "../site/survey.ts";
import { ALL_HOSTS, ALL_OCCUPANTS, Hosts, Occupants } from "./hosts.ts";
import { type Prospect, prospectOf } from "./prospect.ts";
import { isQuotaFreedBy, quotaCapacity, type QuotaDemand } from "./quota.ts";
import type { Rehearsals } from "./rehearsals.ts";
import { Occupancy, Room } from "./room.ts";

interface Verdict {
  available?: number;
  refusal?: Refusal;
  warnings: string[];
}

/** Tells, for one cluster and before any VM exists, how many of a type could start, and if none, why. */
export class Preflight {
  /** The latest for each kind of machine. A room check cannot wait for one, and may meet a machine that is newer than itself. */
  private readonly prospects = new Map<string, Prospect>();

  constructor(
    private readonly survey: Survey,
    private readonly rehearsals: Pick<Rehearsals, "refusalOf" | "findArchitecture">,
    private readonly isHere: (machine: Machine) => boolean,
  ) {}

  async offers(provider: NodeProvider, admitted: Admitted[]): Promise<Offer[]> {
    const occupancy = await this.occupancy(admitted);
    const room = this.roomBeside(admitted, occupancy);
    const offer = async (type: VmType): Promise<Offer> => {
      const { name, properties, overhead, cost, maxCapacity } = type;
      const own = admitted.filter(
        ({ claim: { spec } }) => spec.providerRef === provider.metadata.name && spec.typeRef === name,
      );
      const given = { name, properties, overhead, cost, maxCapacity };
      try {
        const prospect = await this.prospect(provider, type);
        const rehearsed = await this.rehearse(prospect);
        const pending = this.pendingDemands(prospect, admitted, occupancy);
        const verdict = verdictOn(prospect, { room, pending }, rehearsed);
        const freesQuota = (uid: string): boolean => {
          const { requests = {}, limits = {} } = occupancy.seated.get(uid) ?? {};
          const { quotas, demand } = prospect;
          return ignores(prospect, "QuotaExceeded") || isQuotaFreedBy(quotas, demand, pending, { requests, limits });
        };
        const isMerelyTaken = verdict.available === 0 && !prospect.obstacle && !rehearsed;
        const isFull = isMerelyTaken && room.isFreedBy(own.map(uidOf), prospect) && own.map(uidOf).every(freesQuota);
        const offered = { ...given, properties: withArchitecture(provider, type, prospect) };
        return { ...offered, ...describe(prospect, verdict, occupancy), ...(isFull && { full: true }) };
      } catch (error) {
        if (!(error instanceof PermanentFailure)) throw error;
        // It stays in the catalogue, and has no hash, so that its running nodes are not replaced.
        return {
          ...given,
          properties: withArchitecture(provider, type),
          resources: type.resources ?? {},
          available: 0,
          reason: error.reason,
          message: error.message,
        };
      }
    };
    return Promise.all(specOf(provider).nodeTypes.map(offer));
  }

  async roomFor(provider: NodeProvider, { claim }: Machine, admitted: Admitted[]): Promise<RoomCheck> {
    const type = typeOf(provider, claim.spec.typeRef);
    const prospect = await this.prospect(provider, type, claim.spec.properties);
    const [rehearsed, occupancy] = await Promise.all([this.rehearse(prospect), this.occupancy(admitted)]);
    const inCatalogue = prospect.blueprint.hash === blueprintOf(designOf(provider, type)).hash;
    return (others) => {
      const [room, pending] = [this.roomBeside(others, occupancy), this.pendingDemands(prospect, others, occupancy)];
      const { refusal } = verdictOn(prospect, { room, pending }, rehearsed);
      return refusal && { ...refusal, inCatalogue };
    };
  }

  private async prospect(provider: NodeProvider, type: VmType, properties?: Labels): Promise<Prospect> {
    const blueprint = blueprintOf(designOf(provider, type, properties));
    const architecture = blueprint.architecture ?? (await this.rehearsals.findArchitecture(blueprint));
    const prospect = await prospectOf(blueprint, this.survey, architecture);
    this.prospects.set(kindOf(provider.metadata.name, type.name, properties), prospect);
    return prospect;
  }

  /** A webhook's words for a missing network or device are worse than ours, so it is asked last. */
  private async rehearse({ obstacle, blueprint }: Prospect): Promise<Refusal | undefined> {
    const refusal = obstacle ? undefined : await this.rehearsals.refusalOf(blueprint);
    if (refusal?.reason === "InvalidTemplate") throw new PermanentFailure(refusal.reason, refusal.message);
    return refusal;
  }

  /** It also brings up to date the prospects of the machines that have no host yet. */
  private async occupancy(admitted: Admitted[]): Promise<Occupancy> {
    const hosts = await this.survey.read(Hosts, ALL_HOSTS);
    const occupants = hosts && (await this.survey.read(Occupants, ALL_OCCUPANTS));
    const occupancy = new Occupancy(hosts?.list() ?? [], occupants?.list());
    const coming = admitted.filter((machine) => this.isHere(machine) && !occupancy.seated.has(uidOf(machine)));
    for (const { provider, claim } of new Map(coming.map((machine) => [kindOfMachine(machine), machine])).values()) {
      try {
        if (provider?.spec.kubeVirt ?? provider?.spec.harvester) {
          await this.prospect(provider, typeOf(provider, claim.spec.typeRef), claim.spec.properties);
        }
      } catch (error) {
        // Its type has broken or gone since. What was last known of it stands.
        if (!(error instanceof PermanentFailure)) throw error;
      }
    }
    return occupancy;
  }

  /** What the machines of a prospect's namespace will take of its quotas, and have not yet. */
  private pendingDemands({ blueprint, quotas }: Prospect, admitted: Admitted[], occupancy: Occupancy): QuotaDemand[] {
    if (quotas.length === 0) return [];
    const { occupants, seated, waiting } = occupancy;
    const withPod = new Set([...seated.keys(), ...waiting.map(({ claimUid }) => claimUid)]);
    return admitted.flatMap((machine) => {
      const demand = this.prospects.get(kindOfMachine(machine))?.demand;
      if (!demand || !this.isHere(machine) || machine.location.namespace !== blueprint.namespace) return [];
      const isBuilt = isConditionTrue(machine.claim, "Provisioned");
      if (occupants ? withPod.has(uidOf(machine)) : isBuilt) return [];
      return isBuilt ? { ...demand, ofObjects: {} } : demand;
    });
  }

  private roomBeside(admitted: Admitted[], occupancy: Occupancy): Room {
    const here = admitted.filter(this.isHere);
    return new Room(
      occupancy,
      new Map(here.map((machine) => [uidOf(machine), this.prospects.get(kindOfMachine(machine))])),
    );
  }
}

/** The type's properties, with its architecture unless that is amd64 by default. While it is unknown, the last one stays. */
function withArchitecture({ spec, status }: NodeProvider, type: VmType, prospect?: Prospect): Labels | undefined {
  const written = { ...spec.properties, ...type.properties }[NodeLabel.arch];
  const published = status?.nodeTypes?.find(({ name }) => name === type.name)?.properties?.[NodeLabel.arch];
  const architecture = prospect?.blueprint.architecture ?? written ?? prospect?.architecture ?? published ?? "amd64";
  return architecture === (written ?? "amd64")
    ? type.properties
    : { ...type.properties, [NodeLabel.arch]: architecture };
}

function uidOf({ claim }: Machine): string {
  return claim.metadata.uid ?? "";
}

function kindOf(providerName: string, typeName: string, properties?: Labels): string {
  return `${providerName}/${typeName}/${properties ? computeDigest(properties) : ""}`;
}

function kindOfMachine({ claim: { spec } }: Machine): string {
  return kindOf(spec.providerRef, spec.typeRef, spec.properties);
}

function ignores({ blueprint }: Prospect, reason: string): boolean {
  return blueprint.ignored.some((ignored) => ignored === reason);
}

function verdictOn(
  prospect: Prospect,
  { room, pending }: { room: Room; pending: QuotaDemand[] },
  rehearsed: Refusal | undefined,
): Verdict {
  const { obstacle = rehearsed, quotas, demand } = prospect;
  const warnings = [...prospect.warnings];
  if (obstacle) return { available: 0, refusal: obstacle, warnings };
  const [onHosts, inQuota] = [room.vacancyFor(prospect), quotaCapacity(quotas, demand, pending)];
  for (const { shortage } of [onHosts, inQuota]) {
    if (!shortage) continue;
    if (!ignores(prospect, shortage.reason)) return { available: 0, refusal: shortage, warnings };
    warnings.push(shortage.message);
  }
  const most = ignores(prospect, "QuotaExceeded") ? Infinity : inQuota.count;
  return { available: onHosts.count ? Math.min(onHosts.count, most) : undefined, warnings };
}

function describe(
  prospect: Prospect,
  { available, refusal, warnings }: Verdict,
  { occupants }: Occupancy,
): Omit<Offer, "name"> {
  const notChecked = [...prospect.notChecked, ...(prospect.hosts && !occupants ? ["pods"] : [])];
  const doubt =
    notChecked.length > 0 ? [`These were not checked, because they may not be read: ${notChecked.join(", ")}.`] : [];
  return {
    resources: prospect.resources,
    templateHash: prospect.blueprint.hash,
    available,
    reason: refusal?.reason,
    message: refusal?.message ?? ([...warnings, ...doubt].join(" ") || undefined),
    warnings: warnings.length > 0 ? warnings : undefined,
    notChecked: notChecked.length > 0 ? notChecked : undefined,
  };
}
