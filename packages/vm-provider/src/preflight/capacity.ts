import type { Refusal } from "@nodeyard/provider";
import { add, type Amounts, countFits, formatAmount } from "./amounts.ts";
import type { Feasibility } from "./feasibility.ts";
import { explainUnschedulableHost } from "./host-state.ts";
import { type Host, type PodUsage, selectHosts } from "./hosts.ts";

/** What is free on each host, after the requests of its pods. */
export class HostUsage {
  readonly free = new Map<string, Amounts>();
  /** By the UID of their claim. */
  readonly scheduledLaunchers = new Map<string, PodUsage>();
  readonly pendingLaunchers: PodUsage[] = [];

  /** `pods` is undefined if listing them is forbidden. */
  constructor(
    readonly hosts: Host[],
    readonly pods: PodUsage[] | undefined,
  ) {
    for (const { name, allocatable } of hosts) this.free.set(name, { ...allocatable });
    for (const pod of pods ?? []) {
      const { host, requests, claimUid, constraints } = pod;
      const free = host && this.free.get(host);
      if (free) add(free, requests, -1);
      if (host && claimUid) this.scheduledLaunchers.set(claimUid, pod);
      if (constraints) this.pendingLaunchers.push(pod);
    }
  }
}

/** What a VM requests, and where it can run. */
export type VmDemand = Pick<Feasibility, "feasibleHosts" | "requests">;

export interface CapacityState {
  /** How many more VMs fit. Undefined if that is unknown. */
  count?: number;
  shortage?: Refusal;
}

/** What is free once every admitted or pending VM has been scheduled too. */
export class HostCapacity {
  private readonly free: Map<string, Amounts>;

  /** `admitted` holds the machines of this cluster, by the UID of their claim. */
  constructor(
    private readonly usage: HostUsage,
    admitted: Map<string, VmDemand | undefined>,
  ) {
    const { hosts, free, scheduledLaunchers, pendingLaunchers } = usage;
    this.free = new Map(free);
    const unscheduled = [...admitted].flatMap(([uid, feasibility]) =>
      feasibility && !scheduledLaunchers.has(uid) ? [feasibility] : [],
    );
    for (const { claimUid = "", requests, constraints = {} } of pendingLaunchers) {
      if (admitted.get(claimUid)) continue;
      unscheduled.push({
        requests,
        feasibleHosts: selectHosts(hosts, constraints).filter((host) => !explainUnschedulableHost(host, constraints)),
      });
    }
    for (const vm of unscheduled) this.assume(vm.feasibleHosts ?? [], this.selectCountable(vm.requests));
  }

  check({ feasibleHosts: hosts, requests: all }: VmDemand): CapacityState {
    if (!hosts) return {};
    const requests = this.selectCountable(all);
    const fitsEmptyHost = hosts.some(({ allocatable }) => countFits(allocatable, all) > 0);
    const count = hosts.reduce((sum, host) => sum + countFits(this.getFree(host), requests), 0);
    if (!fitsEmptyHost)
      return { count: 0, shortage: explainShortage(hosts, all, "allocatable", (host) => host.allocatable) };
    if (count === 0) return { count, shortage: explainShortage(hosts, requests, "free", (host) => this.getFree(host)) };
    return this.usage.pods && "memory" in all ? { count } : {};
  }

  /** Whether deleting any one of these machines would free enough for a new one. */
  isFreedBy(claimUids: string[], { feasibleHosts = [], requests }: VmDemand): boolean {
    const wouldFree = (uid: string): boolean => {
      const launcher = this.usage.scheduledLaunchers.get(uid);
      const host = feasibleHosts.find(({ name }) => name === launcher?.host);
      return !!launcher && !!host && countFits(add({ ...this.getFree(host) }, launcher.requests), requests) > 0;
    };
    return claimUids.length > 0 && claimUids.every(wouldFree);
  }

  private getFree({ name }: Host): Amounts {
    return this.free.get(name) ?? {};
  }

  /** Without the pods, only devices can be counted: our own machines take at least those. */
  private selectCountable(requests: Amounts): Amounts {
    if (this.usage.pods) return requests;
    return Object.fromEntries(Object.entries(requests).filter(([name]) => isDevice(name)));
  }

  /** Reserves the requests on the emptiest host, as the scheduler does when it assumes a pod. */
  private assume(hosts: Host[], requests: Amounts): void {
    let [best, most] = [undefined as Host | undefined, 0];
    for (const host of hosts) {
      const fits = countFits(this.getFree(host), requests);
      if (fits > most) [best, most] = [host, fits];
    }
    if (best) this.free.set(best.name, add({ ...this.getFree(best) }, requests, -1));
  }
}

function isDevice(name: string): boolean {
  return name.includes("/") && !name.startsWith("devices.kubevirt.io/");
}

/** Describes the host that is closest to fitting. One with a free device is closer than any without. */
function explainShortage(
  hosts: Host[],
  requests: Amounts,
  basis: "allocatable" | "free",
  getFree: (host: Host) => Amounts,
): Refusal | undefined {
  const names = Object.keys(requests);
  const gaps = hosts.map((host) => {
    const free = getFree(host);
    const getFreeRatio = (name: string): number => (free[name] ?? 0) / (requests[name] || Number.MIN_VALUE);
    const lacking = names.filter((name) => getFreeRatio(name) < 1).sort((a, b) => getFreeRatio(a) - getFreeRatio(b));
    const name = lacking.find(isDevice) ?? lacking[0] ?? "";
    return { host, name, closeness: getFreeRatio(name) + (isDevice(name) ? 0 : 1) };
  });
  const [gap] = gaps.sort((a, b) => b.closeness - a.closeness || (a.host.name < b.host.name ? -1 : 1));
  if (!gap) return undefined;

  const { host, name } = gap;
  const subject = `Host ${host.name} matches, but`;
  const [free, needed] = [Math.max(0, getFree(host)[name] ?? 0), requests[name] ?? 0].map((each) =>
    formatAmount(name, each),
  );
  if (isDevice(name)) {
    const message = `${subject} ${free} of its ${host.allocatable[name]} ${name} are free, counting VMs that are starting. Free one, or add a device.`;
    return { reason: "DeviceUnavailable", message };
  }
  const has = basis === "allocatable" ? "in total" : "free";
  const message = `${subject} it has ${free} of ${name} ${has}, and the VM needs ${needed} with its overhead. Use a smaller type, or free some capacity.`;
  return { reason: "InsufficientResources", message };
}
