import { type Controller, type Informer, isConflict } from "@nodeyard/kube";
import {
  type Admitted,
  type BackEnd,
  type BootOutput,
  type Changes,
  type Known,
  type Location,
  type Machine,
  type Observation,
  type Offer,
  PermanentFailure,
  type RoomCheck,
} from "@nodeyard/provider";
import { type ConfigMap, type JoinData, type NodeProvider, type NodeTypeSpec, parseKey, toKey } from "@nodeyard/types";
import { checkSecrets } from "./bcm/credentials.ts";
import { buildOffer, createCapacityCheck, explainNoHost } from "./capacity.ts";
import { evaluateHosts, listAllocatable, listFreeHosts } from "./hosts/eligibility.ts";
import type { Inventory } from "./hosts/inventory.ts";
import { readJoinOutput } from "./hosts/join-output.ts";
import { getRecordName, listHosts, listNodeTypes, parseHost, type StoredHost } from "./hosts/record.ts";
import { HostScope } from "./hosts/scope.ts";
import { observeHost } from "./observation.ts";
import { JOIN_FILES } from "./ssh/host-files.ts";

/** It only writes and reads the hosts' records. The controller does the work over SSH. */
export class MetalBackEnd implements BackEnd {
  constructor(
    private readonly inventory: Inventory,
    private readonly worker?: { records: Informer<ConfigMap>; controller: Controller },
  ) {}

  async offers(provider: NodeProvider, admitted: Admitted[]): Promise<Offer[]> {
    if (provider.spec.bcm) await checkSecrets(this.inventory, provider.spec.bcm);
    const records = await this.inventory.list();
    return listNodeTypes(provider).map((type) => buildOffer(provider, type, admitted, records));
  }

  async roomFor(provider: NodeProvider, { claim }: Machine): Promise<RoomCheck> {
    const type = getNodeType(provider, claim.spec.typeRef);
    return createCapacityCheck(provider, type, claim.metadata.namespace ?? "", await this.inventory.list());
  }

  place(): Location {
    return { namespace: this.inventory.namespace };
  }

  /** The script comes first, so that an allocated host can always be joined. */
  async build(provider: NodeProvider, machine: Machine, { script }: JoinData): Promise<void> {
    const { uid: claimUid = "", namespace: tenant = "" } = machine.claim.metadata;
    if ((await this.findAllocatedHosts(machine)).length > 0) return;
    if (!script)
      throw new PermanentFailure("NoScript", "The join Secret has no key script, which an existing machine needs.");
    await this.inventory.saveScript(claimUid, script);

    const type = getNodeType(provider, machine.claim.spec.typeRef);
    const candidates = evaluateHosts(provider, type, await this.inventory.list());
    const allocation = { claimUid, claimKey: toKey(machine.claim.metadata), tenant };
    let conflict: unknown;
    for (const host of listAllocatable(tenant, listFreeHosts(candidates), provider.spec.ssh?.allowReuse)) {
      try {
        await this.inventory.save(host, { state: "Joining", loan: allocation });
        return;
      } catch (error) {
        if (!isConflict(error)) throw error;
        conflict = error;
      }
    }
    if (conflict) throw conflict;
    const { reason, message } = explainNoHost(type, candidates);
    throw new PermanentFailure(reason, message);
  }

  async observe(machine: Machine): Promise<Observation> {
    const [host] = await this.findAllocatedHosts(machine);
    return observeHost(machine.claim, host);
  }

  async readBootOutput(machine: Machine, signal: AbortSignal): Promise<BootOutput | undefined> {
    const { inventory } = this;
    const [host] = await this.findAllocatedHosts(machine);
    return host && readJoinOutput(new HostScope(host, inventory, signal));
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
    return (await this.inventory.list()).flatMap(({ metadata, access, loan: allocation }) => {
      if (!allocation || access.provider !== providerRef || known.hasMachine(allocation.claimUid)) return [];
      const type = listNodeTypes(provider).find(({ name }) =>
        listHosts(provider, name).some((host) => getRecordName(host) === metadata.name),
      );
      const ref = parseKey(allocation.claimKey);
      const spec = { providerRef, typeRef: type?.name ?? "", tenant: "", pool: "", joinSecretRef: { name: ref.name } };
      return { claim: { metadata: { ...ref, uid: allocation.claimUid }, spec }, location: this.place() };
    });
  }

  /** If a NodeProvider is restored before a host's record, the new record knows only the claim that the host names. */
  async recover({ claim, location }: Machine): Promise<void> {
    if ((await this.findAllocatedHosts({ claim, location })).length > 0) return;
    const { uid: claimUid = "", namespace: tenant = "" } = claim.metadata;
    const host = (await this.inventory.list()).find(
      ({ state, access, markedFor }) =>
        state === "Checking" && markedFor === claimUid && access.provider === claim.spec.providerRef,
    );
    // Which files were its own is known only from its copy of them. Without that, a reset keeps them all.
    const allocation = { claimUid, claimKey: toKey(claim.metadata), tenant, ownFiles: JOIN_FILES };
    const allocated = {
      state: "Lent",
      loan: allocation,
      lastTenant: tenant,
      markedFor: undefined,
      quarantine: undefined,
    } as const;
    if (host) await this.inventory.save(host, allocated);
  }

  async watch(changes: Changes, signal: AbortSignal): Promise<void> {
    const unsubscribe = this.worker?.records.onChange(({ before, after }) => {
      changes.offers();
      for (const allocation of [before, after].map((record) => record && parseHost(record).loan))
        if (allocation) changes.machine(allocation.claimKey);
    });
    await this.worker?.controller.run(signal).finally(unsubscribe);
  }

  /** More than one only if a leader that was paused has allocated another. */
  private async findAllocatedHosts({ claim, location }: Machine): Promise<StoredHost[]> {
    if (location.namespace === this.inventory.namespace) {
      const hosts = await this.inventory.list(claim.metadata.uid ?? "");
      return hosts.filter((host) => host.loan?.claimKey === toKey(claim.metadata));
    }
    throw new Error(
      `the host's record is in the namespace ${location.namespace}. Only a metal-provider there can serve it.`,
    );
  }
}

function getNodeType(provider: NodeProvider, typeName: string): NodeTypeSpec {
  const type = listNodeTypes(provider).find(({ name }) => name === typeName);
  if (type) return type;
  throw new PermanentFailure("UnknownType", `Node type ${typeName} was removed before a host was allocated.`);
}
