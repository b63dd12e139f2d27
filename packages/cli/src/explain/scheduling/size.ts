// The sum that shows why a pod does not fit a node.
import {
  type Amount,
  formatQuantity,
  getAmount,
  ONE,
  type PodSpec,
  type ResourceList,
  sumPodRequests,
  toNumber,
} from "@nodeyard/types";
import { formatList } from "../constraints.ts";

/** A pod or a DaemonSet that is on the node already. */
export interface Occupant {
  name: string;
  spec: PodSpec;
}

export interface Shortfall {
  resource: string;
  requested: Amount;
  allocatable: Amount;
  /** Those that request the resource, largest first. */
  users: { name: string; amount: Amount }[];
  left: Amount;
  /** The share of the request that is left. */
  closeness: number;
}

const MEBIBYTE = 2n ** 20n * ONE;

/** The resource that is furthest from enough. Undefined if the pod fits. */
export function findShortfall(
  requests: ResourceList,
  offered: ResourceList,
  occupants: Occupant[],
): Shortfall | undefined {
  const taken = occupants.map(({ name, spec }) => ({ name, requests: sumPodRequests(spec) }));
  const shortfalls = Object.keys(requests).flatMap((resource) => {
    const [requested, allocatable] = [getAmount(requests, resource), getAmount(offered, resource)];
    const users = taken
      .map((each) => ({ name: each.name, amount: getAmount(each.requests, resource) }))
      .filter(({ amount }) => amount > 0n)
      .sort((a, b) => Number(b.amount - a.amount));
    const rest = allocatable - sumAmounts(users);
    const left = rest > 0n ? rest : 0n;
    return requested > left
      ? { resource, requested, allocatable, users, left, closeness: toNumber(left) / toNumber(requested) }
      : [];
  });
  return shortfalls.sort((a, b) => a.closeness - b.closeness)[0];
}

export function isDevice(resource: string): boolean {
  return resource.includes("/");
}

/** `size` is the machine's, before the kubelet's reservations. */
export function describeShortfall(shortfall: Shortfall, occupants: string, size: ResourceList = {}): string {
  const { resource, requested, allocatable, users, left } = shortfall;
  const format = (amount: Amount): string => formatAmount(resource, amount);
  if (resource === "pods") return `it has room for ${format(allocatable)} pods, and ${occupants} take ${users.length}.`;
  const whole = getAmount(size, resource);
  const start =
    whole > allocatable
      ? `of its ${format(whole)} ${resource}, reservations take ${format(whole - allocatable)} and ${format(allocatable)} is allocatable.`
      : `it has ${format(allocatable)} ${resource} allocatable.`;
  const shares = formatList(users.map(({ name, amount }) => `${name} ${format(amount)}`));
  const taken = users.length > 0 ? ` Of that, ${occupants} take ${format(sumAmounts(users))} (${shares}).` : "";
  return `${start}${taken} That leaves ${format(left)}, and the pod needs ${formatQuantity(requested)}.`;
}

/** A further sentence, if the pod needs more than its containers request. */
export function describeRequest(spec: PodSpec, resource: string): string {
  const { containers, initContainers = [], overhead = {}, resources } = spec;
  const sum = (part: Partial<PodSpec>): Amount => getAmount(sumPodRequests({ containers, ...part }), resource);
  const running = sum({ initContainers: initContainers.filter(({ restartPolicy }) => restartPolicy === "Always") });
  const parts: [string, Amount][] = [
    ["sidecars", running - sum({})],
    ["a larger init container", sum({ initContainers }) - running],
    ["the pod's own resources", sum({ initContainers, resources }) - sum({ initContainers })],
    ["the overhead of its RuntimeClass", getAmount(overhead, resource)],
  ];
  const extras = parts
    .filter(([, amount]) => amount > 0n)
    .map(([name, amount]) => `${formatQuantity(amount)} for ${name}`);
  return extras.length > 0 ? ` Its containers request ${formatQuantity(sum({}))}, plus ${extras.join(", plus ")}.` : "";
}

function sumAmounts(users: Shortfall["users"]): Amount {
  return users.reduce((total, { amount }) => total + amount, 0n);
}

/** Bytes are rounded down to Mi, so that a request of that size fits. */
function formatAmount(resource: string, amount: Amount): string {
  const isBytes = resource === "memory" || resource === "ephemeral-storage";
  return formatQuantity(isBytes && amount > MEBIBYTE ? amount - (amount % MEBIBYTE) : amount);
}
