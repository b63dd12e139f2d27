import { isIP } from "node:net";
import { type Controller, type Informer, isConflict } from "@nodeyard/kube";
import {
  type Admitted,
  type BackEnd,
  type Changes,
  type Known,
  type Location,
  type Machine,
  type Observation,
  type Offer,
  PermanentFailure,
  type Refusal,
  type RoomCheck,
} from "@nodeyard/provider";
import {
  type ConfigMap,
  isConditionTrue,
  type JoinData,
  MACHINE_LOST,
  type NodeProvider,
  type NodeTypeSpec,
  parseKey,
  toKey,
} from "@nodeyard/types";
import { evaluateHosts, type HostEligibility, listAllocatable, listFreeHosts } from "./hosts/eligibility.ts";
import type { Inventory } from "./hosts/inventory.ts";
import { getRecordName, listHosts, parseHost, type StoredHost } from "./hosts/record.ts";
import { JOIN_FILES } from "./ssh/host-files.ts";

/** It only writes and reads the hosts' records. The controller does the work over SSH. */
export class MetalBackEnd implements BackEnd {
  constructor(
    private readonly inventory: Inventory,
    private readonly worker?: { records: Informer<ConfigMap>; controller: Controller },
  ) {}

  async offers(provider: NodeProvider, admitted: Admitted[]): Promise<Offer[]> {
    const records = await this.inventory.list();
    return (provider.spec.ssh?.nodeTypes ?? []).map((type) => {
      const { name, resources = {}, properties, overhead, cost, maxCapacity } = type;
      const candidates = evaluateHosts(provider, type, records);
      const available = isMissingSize(type)
        ? 0
        : Math.max(0, listFreeHosts(candidates).length - countAwaitingHost(provider, type, admitted, records));
      const warnings = candidates.flatMap(({ problem: fault }) => fault?.message ?? []).slice(0, 20);
      const allocated = candidates.filter(({ host }) => host?.loan);
      const isFull =
        available === 0 &&
        !isMissingSize(type) &&
        allocated.length > 0 &&
        allocated.every(({ problem: fault }) => !fault);
      const offer = {
        name,
        resources,
        properties,
        overhead,
        cost,
        maxCapacity,
        available,
        ...(warnings.length > 0 && { warnings }),
      };
      return { ...offer, ...(available === 0 && explainUnavailable(type, candidates)), ...(isFull && { full: true }) };
    });
  }

  async roomFor(provider: NodeProvider, { claim }: Machine): Promise<RoomCheck> {
    const [type, records] = [getNodeType(provider, claim.spec.typeRef), await this.inventory.list()];
    const candidates = evaluateHosts(provider, type, records);
    const free = isMissingSize(type) ? [] : listFreeHosts(candidates);
    const allocatable = listAllocatable(claim.metadata.namespace ?? "", free, provider.spec.ssh?.allowReuse);
    return (others) => {
      const awaiting = countAwaitingHost(provider, type, others, records);
      if (free.length <= awaiting) return { ...explainUnavailable(type, candidates), inCatalogue: true };
      // If others take the hosts that it may have, its build fails, and the next type is tried.
      return allocatable.length > 0 ? undefined : explainNeedsReimage(free);
    };
  }

  place(): Location {
    return { namespace: this.inventory.namespace };
  }

  /** The script comes first, so that a host which has a loan can always be joined. */
  async build(provider: NodeProvider, machine: Machine, { script }: JoinData): Promise<void> {
    const { uid: claimUid = "", namespace: tenant = "" } = machine.claim.metadata;
    if ((await this.findAllocatedHosts(machine)).length > 0) return;
    if (!script)
      throw new PermanentFailure("NoScript", "The join Secret has no key script, which an existing machine needs.");
    await this.inventory.saveScript(claimUid, script);

    const type = getNodeType(provider, machine.claim.spec.typeRef);
    const candidates = evaluateHosts(provider, type, await this.inventory.list());
    const loan = { claimUid, claimKey: toKey(machine.claim.metadata), tenant };
    let conflict: unknown;
    for (const host of listAllocatable(tenant, listFreeHosts(candidates), provider.spec.ssh?.allowReuse)) {
      try {
        await this.inventory.save(host, { state: "Joining", loan });
        return;
      } catch (error) {
        if (!isConflict(error)) throw error;
        conflict = error;
      }
    }
    if (conflict) throw conflict;
    const { reason, message } =
      listFreeHosts(candidates).length > 0
        ? explainNeedsReimage(listFreeHosts(candidates))
        : explainUnavailable(type, candidates);
    throw new PermanentFailure(reason, message);
  }

  async observe(machine: Machine): Promise<Observation> {
    const [host] = await this.findAllocatedHosts(machine);
    if (!host) {
      if (isConditionTrue(machine.claim, "Provisioned"))
        throw new Error("no host's record shows this claim. Restore the record, or delete the claim.");
      return { state: "absent", reason: "NotBuilt", message: "No host has been lent." };
    }
    const { access, loan, state, quarantine } = host;
    const subject = `Host ${access.name}`;
    if (loan?.failure) {
      const { reason, message } = loan.failure;
      return { state: reason === MACHINE_LOST ? "absent" : "failed", reason, message: `${subject}: ${message}` };
    }
    if (state === "Joining") return { state: "starting", reason: "Joining", message: `${subject} is being joined.` };
    // A tenant may well have closed the SSH port, and the node is the better judge of its health.
    const caveat = quarantine ? ` It cannot be checked: ${quarantine.message}` : "";
    const addresses = isIP(access.address) ? [{ type: "InternalIP", address: access.address }] : undefined;
    return { state: "running", reason: "Lent", message: `${subject} has joined.${caveat}`, addresses };
  }

  async destroy(machine: Machine): Promise<"going" | "gone"> {
    const hosts = await this.findAllocatedHosts(machine);
    for (const host of hosts) {
      if (["Joining", "Lent"].includes(host.state))
        await this.inventory.save(host, { state: "Resetting", quarantine: undefined });
      else if (host.quarantine)
        throw new Error(
          `host ${host.access.name} is quarantined (${host.quarantine.reason}): ${host.quarantine.message}`,
        );
    }
    if (hosts.length > 0) return "going";
    await this.inventory.deleteScript(machine.claim.metadata.uid ?? "");
    return "gone";
  }

  async list(provider: NodeProvider, known: Known): Promise<Machine[]> {
    const providerRef = provider.metadata.name;
    return (await this.inventory.list()).flatMap(({ metadata, access, loan }) => {
      if (!loan || access.provider !== providerRef || known.hasMachine(loan.claimUid)) return [];
      const type = provider.spec.ssh?.nodeTypes.find(({ name }) =>
        listHosts(provider, name).some((host) => getRecordName(host) === metadata.name),
      );
      const ref = parseKey(loan.claimKey);
      const spec = { providerRef, typeRef: type?.name ?? "", tenant: "", pool: "", joinSecretRef: { name: ref.name } };
      return { claim: { metadata: { ...ref, uid: loan.claimUid }, spec }, location: this.place() };
    });
  }

  /** A host whose NodeProvider was restored before its record has a new one, which knows only the mark on the host. */
  async recover({ claim, location }: Machine): Promise<void> {
    if ((await this.findAllocatedHosts({ claim, location })).length > 0) return;
    const { uid: claimUid = "", namespace: tenant = "" } = claim.metadata;
    const host = (await this.inventory.list()).find(
      ({ state, access, markedFor }) =>
        state === "Checking" && markedFor === claimUid && access.provider === claim.spec.providerRef,
    );
    // Which files were its own is known only from its copy of them. Without that, a reset keeps them all.
    const loan = { claimUid, claimKey: toKey(claim.metadata), tenant, ownFiles: JOIN_FILES };
    const allocated = { state: "Lent", loan, lastTenant: tenant, markedFor: undefined, quarantine: undefined } as const;
    if (host) await this.inventory.save(host, allocated);
  }

  async watch(changes: Changes, signal: AbortSignal): Promise<void> {
    const unsubscribe = this.worker?.records.onChange(({ before, after }) => {
      changes.offers();
      for (const loan of [before, after].map((record) => record && parseHost(record).loan))
        if (loan) changes.machine(loan.claimKey);
    });
    await this.worker?.controller.run(signal).finally(unsubscribe);
  }

  /** More than one only if a leader that was paused has lent another. */
  private async findAllocatedHosts({ claim, location }: Machine): Promise<StoredHost[]> {
    if (location.namespace === this.inventory.namespace) {
      const hosts = await this.inventory.list(claim.metadata.uid ?? "");
      return hosts.filter(({ loan }) => loan?.claimKey === toKey(claim.metadata));
    }
    throw new Error(
      `the host's record is in the namespace ${location.namespace}. Only a metal-provider there can serve it.`,
    );
  }
}

function getNodeType(provider: NodeProvider, typeName: string): NodeTypeSpec {
  const type = provider.spec.ssh?.nodeTypes.find(({ name }) => name === typeName);
  if (type) return type;
  throw new PermanentFailure("UnknownType", `Node type ${typeName} was removed before a host was lent.`);
}

function isMissingSize({ resources }: NodeTypeSpec): boolean {
  return resources?.cpu === undefined || resources.memory === undefined;
}

/** How many machines of the type have been admitted, and are still to be given a host. */
function countAwaitingHost(
  { metadata }: NodeProvider,
  { name }: NodeTypeSpec,
  admitted: Admitted[],
  records: StoredHost[],
): number {
  const allocatedUids = new Set(records.map(({ loan }) => loan?.claimUid));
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
  if (candidates.length === 0)
    return { reason: "NoHosts", message: `Node type ${type.name} has no hosts. List them under hosts.` };
  const busy = {
    reason: "AllHostsLent",
    message: `Every host of node type ${type.name} is lent or being cleaned. Add one, or wait.`,
  };
  return candidates.find(({ problem: fault }) => fault)?.problem ?? busy;
}

function explainNeedsReimage([host]: StoredHost[]): Refusal {
  const message = `The free hosts, such as ${host?.access.name}, have served another tenant since their last re-image. Re-image one, add a reimage hook, or set allowReuse.`;
  return { reason: "HostsNeedReimage", message };
}
