import {
  type Admitted,
  type Machine,
  type Offer,
  PermanentFailure,
  type Refusal,
  type RoomCheck,
} from "@nodeyard/provider";
import { digestOf, type Labels, type NodeProvider } from "@nodeyard/types";
import { blueprintOf } from "../blueprint/blueprint.ts";
import { designOf, specOf, typeOf, type VmType } from "../blueprint/design.ts";
import type { Survey } from "../site/survey.ts";
import { ALL_HOSTS, ALL_OCCUPANTS, Hosts, Occupants } from "./hosts.ts";
import { type Prospect, prospectOf } from "./prospect.ts";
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
    private readonly rehearsals: Pick<Rehearsals, "refusalOf">,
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
        const verdict = verdictOn(prospect, room, rehearsed);
        const isMerelyTaken = verdict.available === 0 && !prospect.obstacle && !rehearsed;
        const isFull = isMerelyTaken && room.isFreedBy(own.map(uidOf), prospect);
        return { ...given, ...describe(prospect, verdict, occupancy), ...(isFull && { full: true }) };
      } catch (error) {
        if (!(error instanceof PermanentFailure)) throw error;
        // It stays in the catalogue, and has no hash, so that its running nodes are not replaced.
        return {
          ...given,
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
      const { refusal } = verdictOn(prospect, this.roomBeside(others, occupancy), rehearsed);
      return refusal && { ...refusal, inCatalogue };
    };
  }

  private async prospect(provider: NodeProvider, type: VmType, properties?: Labels): Promise<Prospect> {
    const prospect = await prospectOf(blueprintOf(designOf(provider, type, properties)), this.survey);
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

  private roomBeside(admitted: Admitted[], occupancy: Occupancy): Room {
    const here = admitted.filter(this.isHere);
    return new Room(
      occupancy,
      new Map(here.map((machine) => [uidOf(machine), this.prospects.get(kindOfMachine(machine))])),
    );
  }
}

function uidOf({ claim }: Machine): string {
  return claim.metadata.uid ?? "";
}

function kindOf(providerName: string, typeName: string, properties?: Labels): string {
  return `${providerName}/${typeName}/${properties ? digestOf(properties) : ""}`;
}

function kindOfMachine({ claim: { spec } }: Machine): string {
  return kindOf(spec.providerRef, spec.typeRef, spec.properties);
}

function verdictOn(prospect: Prospect, room: Room, rehearsed: Refusal | undefined): Verdict {
  const { obstacle = rehearsed, warnings, blueprint } = prospect;
  if (obstacle) return { available: 0, refusal: obstacle, warnings };
  const { count, shortage } = room.vacancyFor(prospect);
  if (shortage && blueprint.ignored.some((reason) => reason === shortage.reason))
    return { warnings: [...warnings, shortage.message] };
  return { available: count, refusal: shortage, warnings };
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
