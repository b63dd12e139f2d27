import { Informer, reservationsIn } from "@nodeyard/kube";
import { type Churn, type Estate, ESTATE_LIMITS } from "@nodeyard/lab";
import {
  ConfigMaps,
  DataVolumes,
  EndpointSlices,
  isDeleting,
  type KubeObject,
  MachineClaims,
  NodeClaims,
  NodeEnvironments,
  Nodes,
  PersistentVolumeClaims,
  Pods,
  type Resource,
  Secrets,
  Services,
  VirtualMachineInstances,
  VirtualMachines,
} from "@nodeyard/types";
import { stackTraces } from "../support/tofu.ts";

/** Judges by what the hypervisor and the API servers see, and never by what a service says of itself. */
export class Checker {
  /** What must not happen at any moment. */
  readonly violations = new Set<string>();
  readonly built = new Set<string>();
  private readonly on = new Set<string>();

  constructor(
    private readonly estate: Estate,
    private readonly churns: Churn[],
  ) {
    const { lab, clusters } = estate;
    lab.onPower = (name, isOn) => (isOn ? this.switchedOn(name) : this.on.delete(name));
    const watch = <T extends KubeObject>(informer: Informer<T>) => {
      void informer.run(lab.closed);
      return informer;
    };
    const log = lab.log;
    watch(new Informer(clusters.host.client, Pods, { log, namespace: "shared" })).onChange(({ key, after }) => {
      if (after?.spec?.nodeName && after.spec.nodeName !== "host-a") this.violations.add(`outside its pool: ${key}`);
    });
    watch(new Informer(clusters.shared.client, Nodes, { log })).onChange(
      ({ key, after }) => after ?? this.violations.add(`healthy node removed: ${key}`),
    );
    for (const { tenant, kept } of churns) {
      watch(new Informer(tenant.client, Pods, { log })).onChange(({ before, after }) => {
        const name = kept.get((after ?? before)?.metadata.uid ?? "");
        if (name && (!after || isDeleting(after))) this.violations.add(`pod lost: ${tenant.name}/${name}`);
      });
    }
  }

  private switchedOn(name: string): void {
    if (this.built.has(name)) this.violations.add(`built twice: ${name}`);
    this.built.add(name);
    this.on.add(name);
    for (const [account, limit] of Object.entries(ESTATE_LIMITS)) {
      if ([...this.on].filter((machine) => machine.includes(`${account}-`)).length > limit)
        this.violations.add(`limit passed: ${account}`);
    }
  }

  /** What is still missing of what the tenants want. A pod counts only on a machine that is on. */
  async lacking(): Promise<string[]> {
    const { host } = this.estate.clusters;
    const lacks = this.churns.map(async (churn) => {
      const { name, client } = churn.tenant;
      const pending = (await churn.settle()).map((pod) => `pending: ${name}/${pod}`);
      if (name === "shared") return pending;
      const [pods, mirrors] = await Promise.all([client.list(Pods), host.client.list(Services, { namespace: name })]);
      const stranded = pods
        .filter(({ spec }) => spec?.nodeName && !this.on.has(spec.nodeName))
        .map(({ metadata }) => `on no machine: ${name}/${metadata.name}`);
      return [
        ...pending,
        ...stranded,
        ...(mirrors.length === churn.wanted.size ? [] : [`mirrors of ${name}: ${mirrors.length}`]),
      ];
    });
    return (await Promise.all(lacks)).flat();
  }

  /** What must be gone once the tenants want nothing. */
  async leftovers(): Promise<string[]> {
    const { clusters, cloud } = this.estate;
    const { host, one, two } = clusters;
    const names = async ({ client }: typeof host, resources: Resource<KubeObject>[], scope = {}) =>
      (await Promise.all(resources.map((resource) => client.list(resource, scope))))
        .flat()
        .map(({ kind, metadata }) => `${kind} ${metadata.name}`);
    const ledgers = (await host.client.list(ConfigMaps)).filter(({ metadata }) => metadata.name.endsWith("-ledger"));
    const lists = await Promise.all([
      names(host, [MachineClaims, NodeEnvironments]),
      names(host, [VirtualMachines, VirtualMachineInstances, DataVolumes, PersistentVolumeClaims, Secrets, Pods], {
        namespace: "vms",
      }),
      names(host, [Pods], { namespace: "shared" }),
      stackTraces(host).then((traces) => traces.filter((trace) => !trace.includes("sh.helm"))),
      ...[one, two].flatMap((tenant) => [
        names(host, [Secrets], { namespace: `${tenant.name}-machines` }),
        names(host, [Services, EndpointSlices], { namespace: tenant.name }),
        names(tenant, [Nodes, NodeClaims, Secrets]),
        names(tenant, [Services], { fieldSelector: "metadata.name!=kubernetes" }),
      ]),
    ]);
    const reserved = ledgers.flatMap((ledger) =>
      [...reservationsIn(ledger).keys()].map((id) => `reservation ${id} in ${ledger.metadata.name}`),
    );
    return [...[...this.on].map((name) => `machine ${name}`), ...cloud.things.keys(), ...reserved, ...lists.flat()];
  }
}
