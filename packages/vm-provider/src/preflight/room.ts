import type { Refusal } from "@nodeyard/provider";
import { add, type Amounts, formatAmount, timesIn } from "./amounts.ts";
import { refusalOf } from "./host-state.ts";
import { type Host, matching, type Occupant } from "./hosts.ts";
import type { Prospect } from "./prospect.ts";

/** What the pods have left of each host. */
export class Occupancy {
  readonly free = new Map<string, Amounts>();
  /** The launcher pods that have a host, by the UID of their claim. */
  readonly seated = new Map<string, Occupant>();
  readonly waiting: Occupant[] = [];

  /** Without `occupants`, pods may not be read. */
  constructor(
    readonly hosts: Host[],
    readonly occupants: Occupant[] | undefined,
  ) {
    for (const { name, allocatable } of hosts) this.free.set(name, { ...allocatable });
    for (const occupant of occupants ?? []) {
      const { host, requests, claimUid, wishes } = occupant;
      const free = host && this.free.get(host);
      if (free) add(free, requests, -1);
      if (host && claimUid) this.seated.set(claimUid, occupant);
      if (wishes) this.waiting.push(occupant);
    }
  }
}

export interface Vacancy {
  /** Undefined unless it is known. */
  count?: number;
  shortage?: Refusal;
}

/** What is left once every VM that is on its way has a host too. */
export class Room {
  private readonly free: Map<string, Amounts>;

  /** `admitted` holds the machines of this cluster, by the UID of their claim. */
  constructor(
    private readonly occupancy: Occupancy,
    admitted: Map<string, Pick<Prospect, "hosts" | "requests"> | undefined>,
  ) {
    const { hosts, free, seated, waiting } = occupancy;
    this.free = new Map(free);
    const coming = [...admitted].flatMap(([uid, prospect]) => (prospect && !seated.has(uid) ? [prospect] : []));
    for (const { claimUid = "", requests, wishes = {} } of waiting) {
      if (admitted.get(claimUid)) continue;
      coming.push({ requests, hosts: matching(hosts, wishes).filter((host) => !refusalOf(host, wishes)) });
    }
    for (const vm of coming) this.seat(vm.hosts ?? [], this.countable(vm.requests));
  }

  vacancyFor({ hosts, requests: all }: Prospect): Vacancy {
    if (!hosts) return {};
    const requests = this.countable(all);
    const isPossible = hosts.some(({ allocatable }) => timesIn(allocatable, all) > 0);
    const count = hosts.reduce((sum, host) => sum + timesIn(this.freeOn(host), requests), 0);
    if (!isPossible) return { count: 0, shortage: shortageOf(hosts, all, (host) => host.allocatable) };
    if (count === 0) return { count, shortage: shortageOf(hosts, requests, (host) => this.freeOn(host)) };
    return this.occupancy.occupants && "memory" in all ? { count } : {};
  }

  /** Whether the end of any one of these machines would make room for a new one. */
  isFreedBy(claimUids: string[], { hosts = [], requests }: Prospect): boolean {
    const frees = (uid: string): boolean => {
      const launcher = this.occupancy.seated.get(uid);
      const host = hosts.find(({ name }) => name === launcher?.host);
      return !!launcher && !!host && timesIn(add({ ...this.freeOn(host) }, launcher.requests), requests) > 0;
    };
    return claimUids.length > 0 && claimUids.every(frees);
  }

  private freeOn({ name }: Host): Amounts {
    return this.free.get(name) ?? {};
  }

  /** Without the pods, only devices can be counted: our own machines take at least those. */
  private countable(requests: Amounts): Amounts {
    if (this.occupancy.occupants) return requests;
    return Object.fromEntries(Object.entries(requests).filter(([name]) => isDevice(name)));
  }

  /** Like the scheduler, it prefers the emptiest host. */
  private seat(hosts: Host[], requests: Amounts): void {
    let [best, most] = [undefined as Host | undefined, 0];
    for (const host of hosts) {
      const times = timesIn(this.freeOn(host), requests);
      if (times > most) [best, most] = [host, times];
    }
    if (best) this.free.set(best.name, add({ ...this.freeOn(best) }, requests, -1));
  }
}

function isDevice(name: string): boolean {
  return name.includes("/") && !name.startsWith("devices.kubevirt.io/");
}

/** Of the host that comes closest. One whose device is free comes closer than any whose device is taken. */
function shortageOf(hosts: Host[], requests: Amounts, freeOn: (host: Host) => Amounts): Refusal | undefined {
  const names = Object.keys(requests);
  const gaps = hosts.map((host) => {
    const free = freeOn(host);
    const shareOf = (name: string): number => (free[name] ?? 0) / (requests[name] || Number.MIN_VALUE);
    const lacking = names.filter((name) => shareOf(name) < 1).sort((a, b) => shareOf(a) - shareOf(b));
    const name = lacking.find(isDevice) ?? lacking[0] ?? "";
    return { host, name, closeness: shareOf(name) + (isDevice(name) ? 0 : 1) };
  });
  const [gap] = gaps.sort((a, b) => b.closeness - a.closeness || (a.host.name < b.host.name ? -1 : 1));
  if (!gap) return undefined;

  const { host, name } = gap;
  const subject = `Host ${host.name} matches, but`;
  const [free, needed] = [Math.max(0, freeOn(host)[name] ?? 0), requests[name] ?? 0].map((each) =>
    formatAmount(name, each),
  );
  if (isDevice(name)) {
    const message = `${subject} ${free} of its ${host.allocatable[name]} ${name} are free, counting VMs that are starting. Free one, or add a device.`;
    return { reason: "DeviceUnavailable", message };
  }
  const has = freeOn(host) === host.allocatable ? "in all" : "free";
  const message = `${subject} it has ${free} of ${name} ${has}, and the VM needs ${needed} with its overhead. Use a smaller type, or make room.`;
  return { reason: "InsufficientResources", message };
}
