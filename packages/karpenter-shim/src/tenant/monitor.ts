import { fetchClusterId, type Informer, type Log, poll, setFinalizer } from "@nodeyard/kube";
import {
  CustomResourceDefinitions,
  getErrorMessage,
  GROUP,
  isDeleting,
  type KubeObject,
  NodeClaims,
  TERMINATION_FINALIZER,
} from "@nodeyard/types";
import type { TenantConnection } from "./connection.ts";
import { MARKED_CRD } from "./owner.ts";
import { readMark } from "./ownership.ts";

const POLL_MS = 5000;
const TICK_MS = 500;
const NODE_CLAIM_CRD = "nodeclaims.karpenter.sh";

type WatchedInformer = Pick<Informer<KubeObject>, "failure" | "onOutageEnd" | "resource">;

/** Notices the changes to a tenant after which the shim and Karpenter must start again. It may not watch CRDs, so it polls. */
export class TenantMonitor {
  private readonly uids = new Map<string, string | undefined>();
  private hadOutage = false;
  private nextReadAt = 0;

  /** `informers` are those of the CRDs' kinds. */
  constructor(
    private readonly connection: TenantConnection,
    private readonly mark: string,
    private readonly informers: WatchedInformer[],
    private readonly log: Log,
  ) {
    for (const informer of informers) informer.onOutageEnd(() => (this.hadOutage = true));
  }

  /** Resolves with a description of the change, for the log. Rejects when the signal aborts. */
  waitForChange(signal: AbortSignal): Promise<string | undefined> {
    const backoff = { initialMs: TICK_MS, maxMs: TICK_MS };
    return poll(() => this.check(signal), { timeoutMs: Infinity, backoff, signal });
  }

  private async check(signal: AbortSignal): Promise<string | undefined> {
    // This reads the kubeconfig again, and sends nothing while that is unchanged.
    await this.connection.client.route();
    if (this.connection.hasMoved) return "the kubeconfig leads to another cluster";
    // Karpenter would resume its watches at revisions of a history that is gone.
    if (this.hadOutage) return "the tenant was unreachable, and may have been restored from a snapshot";
    if (performance.now() < this.nextReadAt && !this.informers.some(({ failure }) => failure)) return undefined;
    try {
      return await this.findChange(signal);
    } catch (error) {
      this.log.debug({ error: getErrorMessage(error) }, "cannot check the tenant's CRDs, retrying");
      return undefined;
    } finally {
      this.nextReadAt = performance.now() + POLL_MS;
    }
  }

  private async findChange(signal: AbortSignal): Promise<string | undefined> {
    const { client, cluster } = this.connection;
    if ((await fetchClusterId(client, { signal })) !== cluster) return "the tenant is another cluster";
    for (const { resource } of this.informers) {
      const name = `${resource.plural}.${resource.apiVersion.split("/")[0]}`;
      const crd = await client.getMetadata(CustomResourceDefinitions, { name }, { signal });
      if (!crd || crd.metadata.uid !== (this.uids.get(name) ?? crd.metadata.uid)) return `the CRD ${name} was deleted`;
      this.uids.set(name, crd.metadata.uid);
      if (name === MARKED_CRD && readMark(crd) !== this.mark) return "the tenant's owner mark has changed";
      if (!isDeleting(crd)) continue;
      this.log.warn(
        { crd: name },
        "a CRD is being deleted, and is installed again once its objects' finalizers are gone",
      );
      if (name === NODE_CLAIM_CRD) await this.releaseNodeClaims();
    }
    return undefined;
  }

  /**
   * While their CRD is being deleted no NodeClaim can be made, so a drain that waits for a replacement would never end.
   * Karpenter carries on with each drain by the Node's own finalizer, and the machine stays until its node is drained.
   */
  private async releaseNodeClaims(): Promise<void> {
    const { client } = this.connection;
    for (const nodeClaim of await client.list(NodeClaims)) {
      if (nodeClaim.spec.nodeClassRef.group !== GROUP || !isDeleting(nodeClaim)) continue;
      await setFinalizer(client, NodeClaims, nodeClaim, { finalizer: TERMINATION_FINALIZER, isPresent: false }).catch(
        (error: unknown) => this.log.debug({ error: getErrorMessage(error) }, "cannot release a NodeClaim, retrying"),
      );
    }
  }
}
