// The one source of what the kubelet is told to reserve, and of what Karpenter is told that pods can use.
import { RESERVABLE_RESOURCES } from "@nodeyard/config/karpenter-shim";
import {
  type Amount,
  formatQuantity,
  getAmount,
  ONE,
  parseQuantity,
  type PublishedType,
  type ResourceList,
  subtractResources,
  sumResources,
  toNumber,
} from "@nodeyard/types";
import type { KubeletSettings } from "./kubelet-settings.ts";

export interface Size {
  /** What a machine counts as against its pool's limits. Nothing that a machine reports changes it. */
  charge: ResourceList;
  capacity: ResourceList;
  allocatable: ResourceList;
  maxPods: number;
  kubeReserved: ResourceList;
}

const DISK = "ephemeral-storage";
/** Without any, one DaemonSet that asks for disk would rule the type out. */
const ASSUMED_DISK = "10Gi";
/** What the kernel keeps of the memory, and the file system of the disk. Promised to pods, it would launch nodes that they never fit. */
const SYSTEM_OVERHEAD_PERCENT = 5n;

/** A cautious estimate, until a node has reported what it really has. */
export function computeSize(
  { resources, overhead }: PublishedType,
  kubelet: KubeletSettings,
  measured: ResourceList = {},
): Size {
  // With "nodes" as a resource, Karpenter counts a limit on nodes exactly, and so does the ledger.
  const charge = { ...resources, nodes: 1 };
  const maxPods = Math.floor(toNumber(parseQuantity(resources.pods ?? kubelet.maxPods)));
  const kubeReserved = { ...kubelet.kubeReserved, ...overhead?.kubeReserved };
  const capacity: ResourceList = { [DISK]: ASSUMED_DISK, ...charge, pods: maxPods };
  if (!kubelet.hasEphemeralStorage) delete capacity[DISK];

  const visible = { ...capacity };
  for (const name of ["memory", DISK].filter((each) => each in resources && each in capacity)) {
    visible[name] = formatQuantity(
      ((getAmount(capacity, name) * (100n - SYSTEM_OVERHEAD_PERCENT)) / (100n * ONE)) * ONE,
    );
  }
  const allocatable = computeAllocatable(visible, { ...kubelet, kubeReserved });
  for (const [name, amount] of Object.entries(measured).filter(([each]) => each in capacity)) {
    const isLarger = parseQuantity(amount) > getAmount(capacity, name);
    if (isLarger && name === DISK && !(DISK in resources)) capacity[name] = allocatable[name] = amount;
    // What is reserved stays reserved on a machine that is larger than its type.
    else if (!isLarger) allocatable[name] = amount;
  }
  return { charge, capacity, allocatable, kubeReserved, maxPods };
}

/** What a kubelet reports on a machine where it sees `capacity`, whose `pods` is its maxPods. */
export function computeAllocatable(capacity: ResourceList, kubelet: KubeletSettings): ResourceList {
  const { kubeReserved, clusterKubeReserved, systemReserved, reservedCpus, evictionHard, podsPerCore } = kubelet;
  const getThreshold = (name: string, signal: string): ResourceList => ({
    [name]: formatQuantity(parseThreshold(getAmount(capacity, name), evictionHard[signal])),
  });
  const reserved = sumResources([
    Object.keys(kubeReserved).length > 0 ? kubeReserved : clusterKubeReserved,
    systemReserved,
    getThreshold("memory", "memory.available"),
    getThreshold(DISK, "nodefs.available"),
    sumHugePages(capacity),
  ]);
  if (reservedCpus > 0) reserved.cpu = String(reservedCpus);

  const allocatable = subtractResources(capacity, reserved);
  const byCores = podsPerCore * Math.ceil(toNumber(getAmount(capacity, "cpu")));
  if (byCores > 0 && byCores < toNumber(getAmount(capacity, "pods"))) allocatable.pods = String(byCores);
  return allocatable;
}

/** Karpenter takes huge pages off the memory itself, so they are no part of the overhead that it is told of. */
export function computeOverhead({ capacity, allocatable }: Size): ResourceList {
  return subtractResources(subtractResources(capacity, allocatable), sumHugePages(capacity));
}

/** Why no node of this size could run a pod, in one word. */
export function findSizeProblem({ charge, allocatable, kubeReserved }: Size): string | undefined {
  const hasNegative = (list: ResourceList): boolean => Object.keys(list).some((name) => getAmount(list, name) < 0n);
  if (hasNegative(charge)) return "NegativeResources";
  // The kubelet would not start.
  const isReservable = Object.keys(kubeReserved).every((name) => RESERVABLE_RESOURCES.includes(name));
  if (!isReservable || hasNegative(kubeReserved)) return "InvalidKubeReserved";
  const isUsedUp = (name: string): boolean => getAmount(charge, name) > 0n && getAmount(allocatable, name) === 0n;
  return ["cpu", "memory"].some(isUsedUp) ? "NothingAllocatable" : undefined;
}

function sumHugePages(capacity: ResourceList): ResourceList {
  return sumResources(
    Object.entries(capacity).flatMap(([name, memory]) => (name.startsWith("hugepages-") ? { memory } : [])),
  );
}

/** The kubelet keeps a percentage in 32 bits, and takes 100% to mean none. */
function parseThreshold(whole: Amount, threshold = "0"): Amount {
  if (!threshold.endsWith("%")) return parseQuantity(threshold);
  const share = threshold === "100%" ? 0 : Math.fround(Math.fround(Number.parseFloat(threshold)) / 100);
  return BigInt(Math.trunc(Number(whole / ONE) * share)) * ONE;
}
