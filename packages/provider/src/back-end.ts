import { type Offer, PermanentFailure } from "@nodeyard/auto-nodes/node-types";
import type { BackEndKind, JoinData, MachineAddress, MachineClaim, NodeProvider } from "@nodeyard/types";

export { type Offer, PermanentFailure };

/** What a back end needs to find a machine again, even if the NodeProvider has changed or been deleted. No secrets. */
export type Location = Record<string, string>;

export interface Machine {
  /** Its UID is the one that the machine was built for, also after a restore has given the claim another. */
  claim: MachineClaim;
  location: Location;
}

/** A machine that counts against capacity: it has been admitted, and is not known to be gone. */
export interface Admitted extends Machine {
  provider?: NodeProvider;
}

export interface Refusal {
  reason: string;
  message: string;
  /** The published node type shows the same cause, so the shim need not put the type into back-off. */
  inCatalogue?: boolean;
}

/** Refuses if there is no capacity for one more machine in addition to these. It must not throw. */
export type RoomCheck = (others: Admitted[]) => Refusal | undefined;

/** What the life cycle knows already, so that `list` need not read it. */
export interface Known {
  hasMachine(claimUid: string): boolean;
  /** Whether a claim on this NodeProvider has this namespace and name. */
  hasClaim(claimKey: string): boolean;
}

/** How a back end triggers a reconcile of a claim, or of the node types. */
export interface Changes {
  machine(claimKey: string): void;
  offers(): void;
}

export interface Observation extends Pick<NonNullable<MachineClaim["status"]>, "power" | "bootId"> {
  /**
   * `absent` and `stopped` only if the infrastructure confirms it. If in doubt, throw. A machine that stays `stopped` while
   * its node is not Ready is destroyed and replaced, unless its `power` is `On` or it `isUnsettled`.
   */
  state: "absent" | "starting" | "running" | "stopped" | "failed";
  reason: string;
  message: string;
  /** The ID that the infrastructure's own cloud controller expects on the Node. The first that is reported stays. */
  providerId?: string;
  addresses?: MachineAddress[];
  /** The infrastructure wants to evict this machine. The shim then drains its node and deletes the claim. */
  isEvacuating?: boolean;
  /** The observation may change with no event, as in a reboot, so the machine is polled as often as one that is starting. */
  isUnsettled?: boolean;
  /** For how long the back end itself has seen it stay `stopped`. The life cycle then need not wait as long. */
  stoppedForMs?: number;
}

/** What a machine has printed while it booted and joined. The life cycle cleans, redacts and cuts it. */
export interface BootOutput {
  /** Such as "serial console". */
  source: string;
  /** Its end: whole lines, or at least the last BOOT_OUTPUT_LENGTH characters. Only the back end's own secrets are removed. */
  text?: string;
  /** What is missing, and how the operator can get it. */
  note?: string;
}

/** Several times what is kept, so that a secret is redacted whole before the cut. */
export const BOOT_OUTPUT_LENGTH = 65_536;

/** One way to create machines. Any call may be interrupted and repeated. */
export interface BackEnd {
  /** Throws a PermanentFailure when the provider as a whole cannot work. */
  offers(provider: NodeProvider, admitted: Admitted[]): Promise<Offer[]>;
  /** Decides where the machine will be, and creates nothing. */
  place(provider: NodeProvider, claim: MachineClaim): Location | Promise<Location>;
  /** For machines that compete for capacity. The check runs inside the ledger's compare-and-swap, so none is overbooked. */
  roomFor?(provider: NodeProvider, machine: Machine, admitted: Admitted[]): Promise<RoomCheck>;
  /** Starts the machine, and returns without waiting for it. */
  build(provider: NodeProvider, machine: Machine, join: JoinData): Promise<void>;
  observe(machine: Machine): Promise<Observation>;
  /**
   * Removes whatever `build` created, even if it did not finish. `gone` needs the same certainty as `absent`.
   * It may rely on the location, and on the claim's namespace, name and UID. The rest may have been deleted with the claim.
   */
  destroy(machine: Machine): Promise<"going" | "gone">;
  /**
   * The machines that it has built for this provider and that are not known, each confirmed by a live read. It runs
   * before every admission. A claim needs its namespace, name and UID, and "" for what is unknown of its spec.
   */
  list?(provider: NodeProvider, known: Known): Promise<Machine[]>;
  /** Runs before a restored claim's machine is observed. Recreates its record, if the machine itself confirms the claim. */
  recover?(machine: Machine): Promise<void>;
  /** It changes nothing, and has a few seconds. Undefined if the machine has not started, or is gone. */
  readBootOutput?(machine: Machine, signal: AbortSignal): Promise<BootOutput | undefined>;
  /** A machine that is not Ready after this long is slow, and its output is read now and then. Default: a minute. */
  readonly slowBootMs?: number;
  /** Reports changes until the signal aborts. Claims and offers are polled as well. */
  watch?(changes: Changes, signal: AbortSignal): Promise<void>;
}

export type BackEnds = Partial<Record<BackEndKind, BackEnd>>;
