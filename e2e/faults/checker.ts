import { Informer, readReservations } from "@nodeyard/kube";
import { type Cluster, ENVIRONMENT_LIMITS, type LoadGenerator, type TestEnvironment } from "@nodeyard/lab";
import {
  BOOT_LOGS_SECRET,
  ConfigMaps,
  DataVolumes,
  EndpointSlices,
  isDeleting,
  type KubeObject,
  MachineClaims,
  NodeClaims,
  NodeEnvironments,
  NodePools,
  Nodes,
  PersistentVolumeClaims,
  Pods,
  type Resource,
  Secrets,
  Services,
  VirtualMachineInstances,
  VirtualMachines,
} from "@nodeyard/types";
import { listStackObjects } from "../support/tofu.ts";
import { ExpectedDrains } from "./drains.ts";

/** A pod can land on an empty node in the moment in which Karpenter gives it back. */
const SETTLED_MS = 10_000;

/** Checks what the hypervisor and the API servers see, and never what a service reports about itself. */
export class Checker {
  /** What must not happen at any moment. */
  readonly violations = new Set<string>();
  readonly built = new Set<string>();
  readonly poweredOn = new Set<string>();
  /** Machines that a restored tenant may claim again under the same name, once they are gone. */
  readonly repeatable = new Set<string>();
  /** Tokens that a restore has brought back. The shim cannot list Secrets, so these only expire. */
  readonly restoredTokens = new Set<string>();
  readonly drains = new ExpectedDrains(this.poweredOn);
  private readonly deletedNodes = new Set<string>();
  private readonly restoredNodes = new Set<string>();

  constructor(
    private readonly env: TestEnvironment,
    private readonly generators: LoadGenerator[],
  ) {
    const { lab, clusters } = env;
    lab.onPower = (name, isOn) => (isOn ? this.recordBoot(name) : this.poweredOn.delete(name));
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
    for (const { tenant, expectedPods, desired } of generators) {
      const pods = watch(new Informer(tenant.client, Pods, { log }));
      pods.onChange(({ before, after }) => {
        const name = expectedPods.get((after ?? before)?.metadata.uid ?? "");
        if (!name || (after && !isDeleting(after)) || this.restoredNodes.has(before?.spec?.nodeName ?? "")) return;
        lab.log.error(
          { tenant: tenant.name, pod: before, isOn: this.poweredOn.has(before?.spec?.nodeName ?? "") },
          "pod lost",
        );
        this.violations.add(`pod lost: ${tenant.name}/${name}`);
      });
      if (tenant === clusters.shared) continue;

      for (const resource of [NodePools, Nodes] as Resource<KubeObject>[]) {
        watch(new Informer(tenant.client, resource, { log, optionalOn: [404] })).onChange(({ key }) => {
          if (!key.startsWith(`${tenant.name}-`)) this.violations.add(`another tenant's: ${tenant.name}/${key}`);
        });
      }
      // Karpenter may not evict the anchor, so a needless drain would show in no other way.
      watch(new Informer(tenant.client, NodeClaims, { log, optionalOn: [404] })).onChange(({ before, after }) => {
        const { spec, status } = pods.get("default/anchor") ?? {};
        const isSettled = Date.now() - Date.parse(status?.startTime ?? "") > SETTLED_MS;
        if (!before || isDeleting(before) || (after && !isDeleting(after))) return;
        const node = before.status?.nodeName ?? "";
        this.deletedNodes.add(node);
        if (isSettled && node === spec?.nodeName && !this.drains.has(tenant, node) && !this.restoredNodes.has(node))
          this.violations.add(`busy node drained: ${tenant.name}`);
      });
      watch(new Informer(clusters.host.client, Services, { log, namespace: tenant.name })).onChange(
        ({ before, after }) => {
          if (!after && desired.has("anchor") && JSON.stringify(before).includes("anchor"))
            this.violations.add(`load balancer lost: ${tenant.name}`);
        },
      );
    }
  }

  /** A restore makes the Nodes of machines that were given back schedulable again, until that is noticed. */
  recordRestore(tenant: Cluster): void {
    for (const name of this.deletedNodes) if (name.startsWith(`${tenant.name}-`)) this.restoredNodes.add(name);
  }

  private recordBoot(name: string): void {
    const isRepeat = !this.poweredOn.has(name) && this.repeatable.delete(name);
    if (this.built.has(name) && !isRepeat) this.violations.add(`built twice: ${name}`);
    this.built.add(name);
    this.poweredOn.add(name);
    for (const [account, limit] of Object.entries(ENVIRONMENT_LIMITS)) {
      if ([...this.poweredOn].filter((machine) => machine.includes(`${account}-`)).length > limit)
        this.violations.add(`limit passed: ${account}`);
    }
  }

  /** What is still missing of what the tenants want. A pod counts only on a machine that is on. */
  async listMissing(): Promise<string[]> {
    const { host } = this.env.clusters;
    const missing = this.generators.map(async (generator) => {
      const { name, client } = generator.tenant;
      await this.drains.movePods(generator);
      const pending = (await generator.reconcile()).map((pod) => `pending: ${name}/${pod}`);
      if (name === "shared") return pending;
      const [pods, mirrors] = await Promise.all([client.list(Pods), host.client.list(Services, { namespace: name })]);
      const stranded = pods
        .filter(({ spec }) => spec?.nodeName && !this.poweredOn.has(spec.nodeName))
        .map(({ metadata }) => `on no machine: ${name}/${metadata.name}`);
      return [
        ...pending,
        ...stranded,
        ...(mirrors.length === generator.desired.size ? [] : [`mirrors of ${name}: ${mirrors.length}`]),
      ];
    });
    return (await Promise.all(missing)).flat();
  }

  /** What must be gone once the tenants want nothing. */
  async listLeftovers(): Promise<string[]> {
    const { clusters, cloud } = this.env;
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
      listStackObjects(host).then((traces) => traces.filter((trace) => !trace.includes("sh.helm"))),
      ...[one, two].flatMap((tenant) => [
        names(host, [Secrets], {
          namespace: `${tenant.name}-machines`,
          fieldSelector: `metadata.name!=${BOOT_LOGS_SECRET}`,
        }),
        names(host, [Services, EndpointSlices], { namespace: tenant.name }),
        names(tenant, [Nodes, NodeClaims, Secrets]),
        names(tenant, [Services], { fieldSelector: "metadata.name!=kubernetes" }),
      ]),
    ]);
    const reserved = ledgers.flatMap((ledger) =>
      [...readReservations(ledger).keys()].map((id) => `reservation ${id} in ${ledger.metadata.name}`),
    );
    const objects = lists.flat().filter((name) => !this.restoredTokens.has(name.replace("Secret ", "")));
    return [
      ...[...this.poweredOn].map((name) => `machine ${name}`),
      ...cloud.resources.keys(),
      ...reserved,
      ...objects,
    ];
  }
}
