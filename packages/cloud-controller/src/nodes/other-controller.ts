// A Node is initialized once. If the cloud's own controller runs in the tenant, that should do it, because it knows the zone.
import { type Client, hasCode } from "@nodeyard/kube";
import { Pods } from "@nodeyard/types";

/** It may have to start on this very node. It may also be another cloud's, and never initialize it. */
const WAIT_MS = 120_000;
const POD_NAME = /cloud-controller-manager|cloud-provider|vsphere-cpi/;

export class OtherControllerWait {
  /** By the name of the Node. */
  private readonly deadlines = new Map<string, number>();

  constructor(
    private readonly tenant: Pick<Client, "listPages">,
    private readonly now: () => number = () => performance.now(),
  ) {}

  /** How much longer to leave a Node with a native ID alone. */
  async computeRemainingMs(nodeName: string): Promise<number> {
    const deadline = this.deadlines.get(nodeName) ?? ((await this.hasOtherController()) ? this.now() + WAIT_MS : 0);
    this.deadlines.set(nodeName, deadline);
    return Math.max(0, deadline - this.now());
  }

  forget(nodeName: string): void {
    this.deadlines.delete(nodeName);
  }

  private async hasOtherController(): Promise<boolean> {
    try {
      for await (const { items } of this.tenant.listPages(Pods, { namespace: "kube-system", pageSize: 50 }))
        if (items.some(({ metadata }) => POD_NAME.test(metadata.name))) return true;
    } catch (error) {
      if (!hasCode(error, 403)) throw error;
    }
    return false;
  }
}
