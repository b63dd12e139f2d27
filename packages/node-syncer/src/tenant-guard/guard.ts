import type { SharedNodesSettings } from "@nodeyard/config/shared-nodes";
import { type Client, type Identity, type Informer, repeat } from "@nodeyard/kube";
import type { Service } from "@nodeyard/service";
import { getErrorMessage, type Node } from "@nodeyard/types";
import type { NodeUsage } from "../usage/node-usage.ts";
import { attributeNode, describeMismatch, findMismatch, type Observations } from "./mismatch.ts";
import { fetchObservations, isServingKarpenter } from "./observe.ts";

const CHECK_INTERVAL_MS = 250;
const RETRY_MS = 1000;
const LIVE_RECHECK_MS = 5000;

function formatEndpoint({ server, tls }: Identity): string {
  return `${server} ${tls.ca?.toString()}`;
}

/** Lets the syncer write only to its tenant. Every replica runs it, and is not ready while the cluster is another one. */
export class TenantGuard {
  private readonly cached: Observations;
  /** The server and CA whose objects are in the caches, or that a live check has passed. */
  private checkedEndpoint?: string;
  private firstEndpoint?: string;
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
      hasHostPods: () => usage.hasSyncedHostPods(),
      hasRunningPods: () => usage.hasRunningPods(),
      // Without a kubeconfig of its own, the tenant is the host by choice.
      hasKarpenter: () => this.hasKarpenter && service.flags.tenantKubeconfig !== undefined,
      findNode: (attribution) => nodes.byIndex("attribution", attribution)[0],
    };
    service.readyWhen(
      "a kubeconfig that points to the tenant (see the log)",
      () => !!this.checkedEndpoint && !this.mismatch && !this.findCachedMismatch(),
    );
    service.start((signal) => this.run(signal));
  }

  /** Checks each request, because the kubeconfig can change between `canWrite` and the write. */
  restrict(tenant: Client): Client {
    return tenant.withRouteCheck((route) => {
      if (formatEndpoint(route) !== this.checkedEndpoint)
        throw new Error("the tenant's new kubeconfig is not checked yet");
    });
  }

  async canWrite(): Promise<boolean> {
    return (await this.getEndpoint()) === this.checkedEndpoint && this.hasSynced && !this.findCachedMismatch();
  }

  /** An expired Lease gets pods evicted, so a Node that was synced for this tenant is renewed despite a mismatch. */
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

  private run(signal: AbortSignal): Promise<void> {
    let delayMs = CHECK_INTERVAL_MS;
    const runCheck = async (): Promise<void> => {
      try {
        delayMs = await this.check(signal);
      } catch (error) {
        if (!signal.aborted)
          this.service.log.warn({ error: getErrorMessage(error) }, "cannot check the tenant, retrying");
        delayMs = RETRY_MS;
      }
    };
    return repeat(signal, () => delayMs, runCheck);
  }

  /** Resolves with the delay until the next check. */
  private async check(signal: AbortSignal): Promise<number> {
    const endpoint = await this.getEndpoint();
    this.firstEndpoint ??= endpoint;
    if (endpoint === this.checkedEndpoint) {
      this.report(this.findCachedMismatch());
      return CHECK_INTERVAL_MS;
    }
    return (await this.checkNewEndpoint(endpoint, signal)) ? CHECK_INTERVAL_MS : LIVE_RECHECK_MS;
  }

  /** Resolves with whether it passed. */
  private async checkNewEndpoint(endpoint: string, signal: AbortSignal): Promise<boolean> {
    // After the kubeconfig has changed, the caches may still hold the previous cluster, so only the first can use them.
    const isFirst = endpoint === this.firstEndpoint && !this.checkedEndpoint;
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
