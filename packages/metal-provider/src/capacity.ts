// How many more machines a node type can provide, and why not.
import { buildDeclaredOffer, isMissingSize } from "@nodeyard/auto-nodes/node-types";
import type { Admitted, Offer, Refusal, RoomCheck } from "@nodeyard/provider";
import type { NodeProvider, NodeTypeSpec } from "@nodeyard/types";
import { evaluateHosts, type HostEligibility, listAllocatable, listFreeHosts } from "./hosts/eligibility.ts";
import type { StoredHost } from "./hosts/record.ts";

const MAX_WARNINGS = 20;

export function buildOffer(
  provider: NodeProvider,
  type: NodeTypeSpec,
  admitted: Admitted[],
  records: StoredHost[],
): Offer {
  const candidates = evaluateHosts(provider, type, records);
  const available = isMissingSize(type)
    ? 0
    : Math.max(0, listFreeHosts(candidates).length - countAwaitingHost(provider, type, admitted, records));
  const warnings = candidates.flatMap(({ problem }) => problem?.message ?? []).slice(0, MAX_WARNINGS);
  const allocated = candidates.filter(({ host }) => host?.loan);
  const isFull =
    available === 0 && !isMissingSize(type) && allocated.length > 0 && allocated.every(({ problem }) => !problem);
  return {
    ...buildDeclaredOffer(type),
    available,
    ...(warnings.length > 0 && { warnings }),
    ...(available === 0 && explainUnavailable(type, candidates)),
    ...(isFull && { full: true }),
  };
}

export function createCapacityCheck(
  provider: NodeProvider,
  type: NodeTypeSpec,
  tenant: string,
  records: StoredHost[],
): RoomCheck {
  const candidates = evaluateHosts(provider, type, records);
  const free = isMissingSize(type) ? [] : listFreeHosts(candidates);
  const allocatable = listAllocatable(tenant, free, provider.spec.ssh?.allowReuse);
  return (others) => {
    if (free.length <= countAwaitingHost(provider, type, others, records))
      return { ...explainUnavailable(type, candidates), inCatalogue: true };
    // If other claims take the hosts that this tenant may use, its build fails, and the next type is tried.
    return allocatable.length > 0 ? undefined : explainNeedsReimage(free);
  };
}

/** Why a build found no host for its tenant. */
export function explainNoHost(type: NodeTypeSpec, candidates: HostEligibility[]): Refusal {
  const free = listFreeHosts(candidates);
  return free.length > 0 ? explainNeedsReimage(free) : explainUnavailable(type, candidates);
}

/** How many machines of the type have been admitted, and have no host yet. */
function countAwaitingHost(
  { metadata }: NodeProvider,
  { name }: NodeTypeSpec,
  admitted: Admitted[],
  records: StoredHost[],
): number {
  const allocatedUids = new Set(records.map((host) => host.loan?.claimUid));
  const isAwaitingHost = ({ claim }: Admitted): boolean =>
    !claim.metadata.deletionTimestamp && claim.status?.phase !== "Failed" && !allocatedUids.has(claim.metadata.uid);
  return admitted
    .filter(({ claim: { spec } }) => spec.providerRef === metadata.name && spec.typeRef === name)
    .filter(isAwaitingHost).length;
}

function explainUnavailable(type: NodeTypeSpec, candidates: HostEligibility[]): Refusal {
  if (isMissingSize(type)) {
    const hardware = candidates.find(({ host }) => host?.hardware)?.host?.hardware;
    const found = hardware
      ? ` Its first host has ${hardware.cpu} CPUs and ${Math.floor(hardware.memory / 2 ** 20)}Mi.`
      : "";
    return {
      reason: "InvalidTemplate",
      message: `Node type ${type.name} has no size. Set cpu and memory under resources.${found}`,
    };
  }
  if (candidates.length === 0) {
    const message = `Node type ${type.name} has no hosts. List them under hosts, or for bcm under nodes.`;
    return { reason: "NoHosts", message };
  }
  const busy = {
    reason: "AllHostsLent",
    message: `Every host of node type ${type.name} is allocated or being reset. Add one, or wait.`,
  };
  return candidates.find(({ problem }) => problem)?.problem ?? busy;
}

function explainNeedsReimage([host]: StoredHost[]): Refusal {
  const message = `The free hosts, such as ${host?.access.name}, have served another tenant since their last re-image. Re-image one, add a reimage hook, or set allowReuse.`;
  return { reason: "HostsNeedReimage", message };
}
