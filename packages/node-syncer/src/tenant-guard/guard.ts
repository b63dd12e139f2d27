import type { SharedNodesSettings } from "@nodeyard/config/shared-nodes";
import { type Client, type Identity, type Informer, pause } from "@nodeyard/kube";
import type { Service } from "@nodeyard/service";
import { getErrorMessage, type Node } from "@nodeyard/types";
import type { NodeUsage } from "../usage/node-usage.ts";
import {
  attributeNode,
  describeMismatch,
  fetchObservations,
  findMismatch,
  isServingKarpenter,
  type Observations,
} from "./mismatch.ts";

const CHECK_MS = 250;
const RETRY_MS = 1000;
const FETCH_AGAIN_MS = 5000;

function formatEndpoint({ server, tls }: Identity): string {
  return `${server} ${tls.ca?.toString()}`;
}

/** Lets the syncer write only to its tenant. It runs in every replica, which is not ready while it is another cluster. */
export class TenantGuard {
  private readonly cached: Observations;
  /** The server and CA whose objects are in the caches, or that a live check has passed. */
  private checkedEndpoint?: string;
  private hasKarpenter = false;
  private mismatch?: string;

  constructor(
    private readonly service: Service,
    private readonly settings: SharedNodesSettings,
    private readonly usage: NodeUsage,
    private readonly nodes: Informer<Node, "attribution">,
  ) {
    this.cached = {
      hasSharedPod: () => usage.hasSharedPod(),
      hasHostPods: () => usage.hasPodsWithOrigin(),
      hasRunningPods: () => usage.hasRunningPods(),
      // Without a kubeconfig of its own, the tenant is the host by choice.
      hasKarpenter: () => this.hasKarpenter && service.flags.tenantKubeconfig !== undefined,
      findNode: (attribution) => nodes.byIndex("attribution", attribution)[0],
    };
    service.readyWhen(
      "a kubeconfig that leads to the tenant (see the log)",
      () => !!this.checkedEndpoint && !this.mismatch && !this.findCachedMismatch(),
    );
    service.start((signal) => this.run(signal));
  }

  /** For the writers, since the kubeconfig can change between `canWrite` and the write. */
  restrict(tenant: Client): Client {
    return tenant.withRouteCheck((route) => {
      if (formatEndpoint(route) !== this.checkedEndpoint)
        throw new Error("the tenant's new kubeconfig is not checked yet");
    });
  }

  async canWrite(): Promise<boolean> {
    return (await this.getEndpoint()) === this.checkedEndpoint && this.hasSynced && !this.findCachedMismatch();
  }

  /** Silence has a node controller evict pods, so a Node that was made for the tenant keeps its Lease through a doubt. */
  async canRenewLease(node: Node): Promise<boolean> {
    const isAttributed = attributeNode(node, this.settings.tenant) === "tenant";
    return isAttributed ? (await this.getEndpoint()) === this.checkedEndpoint : this.canWrite();
  }

  private get hasSynced(): boolean {
    return this.nodes.hasSynced && this.usage.caches.every(({ hasSynced }) => hasSynced);
  }

  private findCachedMismatch(): string | undefined {
    return this.hasSynced ? findMismatch(this.cached) : undefined;
  }

  private async getEndpoint(): Promise<string> {
    return formatEndpoint(await this.service.tenant.route());
  }

  private async run(signal: AbortSignal): Promise<void> {
    let first: string | undefined;
    while (!signal.aborted) {
      let waitMs = CHECK_MS;
      try {
        const endpoint = await this.getEndpoint();
        first ??= endpoint;
        if (endpoint === this.checkedEndpoint) this.report(this.findCachedMismatch());
        else if (!(await this.check(endpoint, endpoint === first && !this.checkedEndpoint, signal)))
          waitMs = FETCH_AGAIN_MS;
      } catch (error) {
        if (!signal.aborted)
          this.service.log.warn({ error: getErrorMessage(error) }, "cannot check the tenant, retrying");
        waitMs = RETRY_MS;
      }
      await pause(waitMs, signal);
    }
  }

  /** After a kubeconfig has changed, the caches may still describe the cluster from before. Resolves with whether it passed. */
  private async check(endpoint: string, isFirst: boolean, signal: AbortSignal): Promise<boolean> {
    const live = isFirst ? undefined : await fetchObservations(this.service, this.settings, { signal });
    const hasKarpenter = live ? live.hasKarpenter() : await isServingKarpenter(this.service.tenant, { signal });
    this.report(live && findMismatch(live));
    if (this.mismatch || endpoint !== (await this.getEndpoint())) return false;
    this.hasKarpenter = hasKarpenter;
    this.checkedEndpoint = endpoint;
    return true;
  }

  private report(mismatch: string | undefined): void {
    const { log } = this.service;
    if (mismatch && !this.mismatch) {
      const error = describeMismatch(mismatch, this.settings.tenant);
      log.error({ error }, "this cluster is not the tenant's, so nothing is written to it");
    } else if (!mismatch && this.mismatch) log.info({}, "this cluster is the tenant's");
    this.mismatch = mismatch;
  }
}
