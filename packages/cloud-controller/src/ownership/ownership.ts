// An install serves one cluster, and a cluster's Services and Nodes have one install. Each side records the other.
import { isDeepStrictEqual } from "node:util";
import { resolveTenant } from "@nodeyard/config";
import type { Config } from "@nodeyard/config/cloud-controller";
import { type Client, readReservations } from "@nodeyard/kube";
import { formatShortList, type HookContext } from "@nodeyard/service";
import {
  type ConfigMap,
  ConfigMaps,
  KUBERNETES_SERVICE,
  Namespaces,
  type ObjectRef,
  parseKey,
  type Service,
  Services,
} from "@nodeyard/types";
import { MIRROR_LABEL, MirrorAnnotation } from "../mirror/objects.ts";
import { diffOwnerAnnotations, findOtherOwner, listOwnerKeys } from "./annotations.ts";

/** What the host records of an install that serves another cluster. */
interface TenantRecord {
  /** Distinguishes it from an install of the same name on another host. Recorded, so that it survives a restore with new UIDs. */
  id?: string;
  cluster?: string;
  /** The settings by which its mirrors are found. */
  mirrors?: string;
}

export class Ownership {
  private readonly host: Client;
  private readonly tenant: Client;
  private readonly tenantName: string;
  private readonly mirrorNamespace?: string;
  private readonly ref: Required<ObjectRef>;
  /** It is installed in the cluster that it serves, so it cannot have the wrong one. */
  private readonly isInTenant: boolean;
  private readonly keys: string[];

  constructor(
    { host, tenant, flags }: HookContext,
    private readonly config: Config,
  ) {
    const { backEnd, host: mirroring } = config.loadBalancer;
    [this.host, this.tenant] = [host, tenant];
    this.tenantName = resolveTenant(config.tenant, flags.namespace).name;
    this.mirrorNamespace = backEnd === "host" ? (mirroring.namespace ?? flags.namespace) : undefined;
    this.ref = { namespace: flags.namespace, name: `cloud-controller-${this.tenantName}-tenant` };
    this.isInTenant = !flags.tenantKubeconfig;
    this.keys = listOwnerKeys(config);
  }

  /** Annotates the tenant and records it on the host, or writes nothing and returns the reason with the fix. */
  async acquire(cluster: string): Promise<{ identity: string } | { reason: string }> {
    const { stored, record, identity, kubernetesService } = await this.read();
    const reason =
      (await this.findOtherCluster(cluster, record)) ??
      findOtherOwner(kubernetesService, this.keys, identity) ??
      (await this.findOldSettings(record)) ??
      (await this.findOldName(cluster));
    if (reason) return { reason };
    await this.annotate(kubernetesService, this.keys, identity);
    await this.saveRecord(stored, { id: record.id, cluster, mirrors: this.describeMirrors() });
    return { identity };
  }

  /** `missing` after a restore of the tenant, a takeover that has begun, or the uninstall hook. */
  checkOwnerAnnotations(kubernetesService: Service, identity: string): "held" | "missing" | "taken" {
    if (findOtherOwner(kubernetesService, this.keys, identity)) return "taken";
    return Object.keys(diffOwnerAnnotations(kubernetesService, this.keys, identity)).length > 0 ? "missing" : "held";
  }

  /** Whether the kubeconfig leads to a cluster that this install does not serve. */
  async isForeign(cluster: string): Promise<boolean> {
    const { record, identity, kubernetesService } = await this.read();
    return !!((await this.findOtherCluster(cluster, record)) ?? findOtherOwner(kubernetesService, this.keys, identity));
  }

  /** So that a later install needs no takeover. */
  async release(): Promise<void> {
    const stored = this.isInTenant ? undefined : await this.host.get(ConfigMaps, this.ref);
    if (stored) await this.saveRecord(stored, { id: stored.data?.id });
    const { identity, kubernetesService } = await this.read();
    await this.annotate(kubernetesService, [], identity);
  }

  /** Its own mirrors, or with `!=` those of the other installs that share their namespace. */
  async listMirrors(operator: "=" | "!=" = "="): Promise<Service[]> {
    const labelSelector = `${MIRROR_LABEL},${MIRROR_LABEL}${operator}${this.tenantName}`;
    return this.mirrorNamespace ? this.host.list(Services, { namespace: this.mirrorNamespace, labelSelector }) : [];
  }

  describeDeletion(tenantName = this.tenantName): string {
    return `kubectl delete services --namespace ${this.mirrorNamespace} --selector ${MIRROR_LABEL}=${tenantName}`;
  }

  /** Mirrors that were made for these Services under another tenant.name. Nothing would update or delete them. */
  async findOldName(cluster: string): Promise<string | undefined> {
    for (const { metadata } of await this.listMirrors("!=")) {
      const { annotations = {}, labels = {} } = metadata;
      const [key, name] = [annotations[MirrorAnnotation.service], labels[MIRROR_LABEL]];
      if (!key || annotations[MirrorAnnotation.cluster] !== cluster) continue;
      const service = await this.tenant.get(Services, parseKey(key));
      if (!service || service.spec?.loadBalancerClass === this.config.loadBalancer.class)
        return `This cluster's Services have mirrors under the tenant.name "${name}". Set that name again. Or give up their addresses, on the host: ${this.describeDeletion(name)}`;
    }
    return undefined;
  }

  private async read(): Promise<{
    stored?: ConfigMap;
    record: TenantRecord;
    identity: string;
    kubernetesService: Service;
  }> {
    const { namespace } = this.ref;
    const kubernetesService = await this.tenant.get(Services, KUBERNETES_SERVICE);
    if (!kubernetesService) throw new Error("the tenant has no Service default/kubernetes");
    if (this.isInTenant) return { record: {}, identity: `${namespace} in this cluster`, kubernetesService };
    const stored = await this.host.get(ConfigMaps, this.ref);
    const id = stored?.data?.id ?? (await this.host.get(Namespaces, { name: namespace }))?.metadata.uid?.slice(0, 8);
    if (!id) throw new Error(`the host has no namespace ${namespace}`);
    const identity = `${namespace}/cloud-controller-${this.tenantName} on host ${id}`;
    return { stored, record: { ...stored?.data, id }, identity, kubernetesService };
  }

  /** The mirrors name their cluster, so this works even if the record is gone. */
  private async findOtherCluster(cluster: string, record: TenantRecord): Promise<string | undefined> {
    const hasOthers = (await this.listMirrors()).some(
      ({ metadata }) => metadata.annotations?.[MirrorAnnotation.cluster] !== cluster,
    );
    const steps = [
      ...(hasOthers ? [this.describeDeletion()] : []),
      ...((record.cluster ?? cluster) === cluster
        ? []
        : [`kubectl delete configmap ${this.ref.name} --namespace ${this.ref.namespace}`]),
    ];
    if (steps.length === 0) return undefined;
    return `The kubeconfig leads to another cluster than the one that this cloud-controller serves. Fix the kubeconfig. If the tenant was recreated, run on the host: ${steps.join("; ")}`;
  }

  /** The ledger still lists the mirrors that these settings no longer reach. */
  private async findOldSettings({ mirrors }: TenantRecord): Promise<string | undefined> {
    if (!mirrors || mirrors === this.describeMirrors()) return undefined;
    const ref = { ...this.ref, name: `cloud-controller-${this.tenantName}-ledger` };
    const names = [...readReservations(await this.host.get(ConfigMaps, ref)).values()].map(({ note }) => String(note));
    if (names.length === 0) return undefined;
    return `${formatShortList(names)} still have mirrors, which were made with ${mirrors}. Set that again, and delete those Services before you change it.`;
  }

  private describeMirrors(): string | undefined {
    const { class: ownClass = "" } = this.config.loadBalancer;
    const namespace = this.mirrorNamespace;
    return namespace && `loadBalancer: {backEnd: host, class: "${ownClass}", host: {namespace: ${namespace}}}`;
  }

  private async annotate(kubernetesService: Service, keys: string[], identity: string): Promise<void> {
    const annotations = diffOwnerAnnotations(kubernetesService, keys, identity);
    if (Object.keys(annotations).length === 0) return;
    const { resourceVersion } = kubernetesService.metadata;
    await this.tenant.patch(Services, KUBERNETES_SERVICE, { metadata: { resourceVersion, annotations } });
  }

  private async saveRecord(stored: ConfigMap | undefined, record: TenantRecord): Promise<void> {
    const data = JSON.parse(JSON.stringify(record)) as Record<string, string>;
    if (this.isInTenant || isDeepStrictEqual(stored?.data, data)) return;
    if (stored) await this.host.update(ConfigMaps, { ...stored, data });
    else await this.host.create(ConfigMaps, { metadata: this.ref, data });
  }
}
