import { type Client, hasCode, type Informer, installDefinition, type Log } from "@nodeyard/kube";
import type { Clusters } from "@nodeyard/service";
import {
  buildCustomResourceDefinition,
  ConfigMaps,
  CustomResourceDefinitions,
  getErrorMessage,
  getNodeyardId,
  type KubeObject,
  type MachineClaim,
  machineClassDefinition,
  MachineClasses,
  NODE_POOL_LABEL,
  NodeClaims,
  NodePools,
  Nodes,
  NodeyardLabel,
  type Resource,
} from "@nodeyard/types";
import type { Settings } from "../settings.ts";
import { findOwnershipConflict, formatMark, MARKED_CRD, OWNER_ANNOTATION, type OwnershipConflict } from "./owner.ts";
import { findFormerNames, findRenamed, identifyShim, type ShimRecord, type ShimRecords } from "./records.ts";

/** Decides whether the shim may serve a cluster, and marks that as its own. */
export class Ownership {
  /** What this process wrote, for when the ConfigMap is deleted under it. */
  private saved: Pick<ShimRecord, "host" | "cluster" | "release"> = {};
  private otherOwner?: { cluster: string; mark: string };

  constructor(
    private readonly settings: Settings,
    private readonly claims: Pick<Informer<MachineClaim>, "list">,
    private readonly log: Log,
  ) {}

  /** Resolves with the mark. After a conflict the tenant is untouched. Of two shims at once, one gets a 409. */
  async acquire(clusters: Clusters, cluster: string, records: ShimRecords): Promise<string | OwnershipConflict> {
    const { host, tenant } = clusters;
    const { settings } = this;
    const stored = records.get(settings.tenant);
    const own = { release: stored?.release, cluster: this.saved.cluster ?? stored?.cluster };
    const found = await identifyShim(host, settings, records);
    const self = { ...found, host: this.saved.host ?? found.host };
    await this.save(host, { ...own, host: self.host });

    const crd = await tenant.get(CustomResourceDefinitions, { name: MARKED_CRD });
    const mark = readMark(crd);
    const [providerIds, hasPools] = await Promise.all([listProviderIds(tenant), hasShimPools(tenant)]);
    const conflict =
      findRenamed(records, settings.tenant, { cluster, providerIds }) ??
      findOwnershipConflict({
        self,
        cluster,
        mark,
        earlierMark: this.otherOwner?.cluster === cluster ? this.otherOwner.mark : undefined,
        providerIds,
        hasPools,
        claims: this.claims.list(),
        servedCluster: own.cluster,
        formerNames: findFormerNames(records, settings.tenant),
      });
    if (conflict?.reason === "OtherOwner" && mark !== undefined) this.otherOwner = { cluster, mark };
    if (conflict) return conflict;

    // A POST cannot be allowed by name, and an apply has no precondition of absence. So the mark is a second write.
    if (!crd) {
      await installDefinition(tenant, buildCustomResourceDefinition(machineClassDefinition));
      return this.acquire(clusters, cluster, records);
    }
    if (mark !== formatMark(self)) {
      const annotations = { [OWNER_ANNOTATION]: formatMark(self) };
      const metadata = { resourceVersion: crd.metadata.resourceVersion, annotations };
      await tenant.patch(CustomResourceDefinitions, crd.metadata, { metadata });
    }
    this.otherOwner = undefined;
    await this.save(host, { ...own, host: self.host, cluster });
    return formatMark(self);
  }

  /** A quota on ConfigMaps must not stop the shim, whose ID also follows from the host's. */
  private async save(host: Client, record: Ownership["saved"]): Promise<void> {
    this.saved = record;
    try {
      await host.apply(ConfigMaps, { metadata: this.settings.identity, data: record });
    } catch (error) {
      if (!hasCode(error, 403, 422)) throw error;
      this.log.warn({ error: getErrorMessage(error) }, "cannot store the shim's identity");
    }
  }
}

export function readMark(crd: KubeObject | undefined): string | undefined {
  return crd?.metadata.annotations?.[OWNER_ANNOTATION];
}

/** The Nodes outlast a deleted CRD. */
async function listProviderIds(tenant: Client): Promise<string[]> {
  const lists = await Promise.all([
    listIfServed(tenant, NodeClaims, undefined, getNodeyardId),
    listIfServed(tenant, Nodes, NODE_POOL_LABEL, getNodeyardId),
  ]);
  return lists.flat();
}

async function hasShimPools(tenant: Client): Promise<boolean> {
  const lists = await Promise.all(
    [MachineClasses, NodePools].map((resource: Resource<KubeObject>) =>
      listIfServed(tenant, resource, NodeyardLabel.pool, ({ metadata }) => metadata.name),
    ),
  );
  return lists.flat().length > 0;
}

/** Keeps one field of each object, because a tenant can have thousands. */
async function listIfServed<T extends KubeObject>(
  tenant: Client,
  resource: Resource<T>,
  labelSelector: string | undefined,
  pick: (object: T) => string | undefined,
): Promise<string[]> {
  const values: string[] = [];
  try {
    for await (const { items } of tenant.listPages(resource, { labelSelector, pageSize: 100, timeoutMs: 10_000 })) {
      values.push(...items.flatMap((item) => pick(item) ?? []));
    }
  } catch (error) {
    if (!hasCode(error, 404)) throw error;
  }
  return values;
}
