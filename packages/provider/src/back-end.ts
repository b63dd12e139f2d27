import type {
  BackEndKind,
  JoinData,
  MachineAddress,
  MachineClaim,
  NodeProvider,
  NodeTypeSpec,
  PublishedType,
} from "@nodeyard/types";

/** What a back end needs to find a machine again, when the NodeProvider has changed or gone. It holds no secret. */
export type Location = Record<string, string>;

/** A node type as the back end can build it now. With `available: 0`, `reason` and `message` say why not. */
export type Offer = PublishedType & Pick<NodeTypeSpec, "maxCapacity">;

export interface Machine {
  /** Its UID is the one that the machine was built for, also after a restore has given the claim another. */
  claim: MachineClaim;
  location: Location;
}

/** A machine that holds room: it has been admitted, and is not known to be gone. */
export interface Admitted extends Machine {
  provider?: NodeProvider;
}

export interface Refusal {
  reason: string;
  message: string;
  /** The catalogue shows it too, so the shim need not rest the type. */
  inCatalogue?: boolean;
}

/** Whether there is room for one more machine beside these. It must not throw. */
export type RoomCheck = (others: Admitted[]) => Refusal | undefined;

/** What the life cycle knows already, so that `list` need not read it. */
export interface Known {
  hasMachine(claimUid: string): boolean;
  /** Whether a claim on this NodeProvider has this namespace and name. */
  hasClaim(claimKey: string): boolean;
}

/** How a back end tells that something should be looked at again. */
export interface Changes {
  machine(claimKey: string): void;
  offers(): void;
}

export interface Observation extends Pick<NonNullable<MachineClaim["status"]>, "power" | "bootId"> {
  /** `absent` only on the word of whatever holds the machine. In doubt, throw. */
  state: "absent" | "starting" | "running" | "stopped" | "failed";
  reason: string;
  message: string;
  addresses?: MachineAddress[];
  /** The infrastructure waits for this machine to make way. The shim then drains its node and gives it back. */
  isEvacuating?: boolean;
  /** Time alone may change what there is to say, so it is polled like a machine that is starting. */
  isUnsettled?: boolean;
}

/** A failure that trying again will not mend. Any other error is retried. */
export class PermanentFailure extends Error {
  override readonly name = "PermanentFailure";

  constructor(
    readonly reason: string,
    message: string,
  ) {
    super(message);
  }
}

/** One way to make machines. Any call may be cut short and made again. */
export interface BackEnd {
  /** Throws a PermanentFailure when the provider as a whole cannot work. */
  offers(provider: NodeProvider, admitted: Admitted[]): Promise<Offer[]>;
  /** Decides where the machine will be, and makes nothing. */
  place(provider: NodeProvider, claim: MachineClaim): Location | Promise<Location>;
  /** For machines that compete for room. The check runs inside the ledger's compare-and-swap, so no two get the same. */
  roomFor?(provider: NodeProvider, machine: Machine, admitted: Admitted[]): Promise<RoomCheck>;
  /** Starts the machine, and returns without waiting for it. */
  build(provider: NodeProvider, machine: Machine, join: JoinData): Promise<void>;
  observe(machine: Machine): Promise<Observation>;
  /**
   * Removes whatever `build` made, also if that was only a part. `gone` needs the same certainty as `absent`.
   * It may rely on the location, and on the claim's namespace, name and UID. The rest can have gone with the claim.
   */
  destroy(machine: Machine): Promise<"going" | "gone">;
  /**
   * The machines that it has built for this provider and that are not known, each confirmed by a live read. It runs
   * before every admission. A claim needs its namespace, name and UID, and "" for what is unknown of its spec.
   */
  list?(provider: NodeProvider, known: Known): Promise<Machine[]>;
  /** Before a restored claim's machine is observed: writes its record anew, if the machine itself can vouch for that. */
  recover?(machine: Machine): Promise<void>;
  /** Tells of changes until the signal aborts. Claims and offers are polled as well. */
  watch?(changes: Changes, signal: AbortSignal): Promise<void>;
}

export type BackEnds = Partial<Record<BackEndKind, BackEnd>>;
