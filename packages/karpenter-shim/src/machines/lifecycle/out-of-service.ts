import { type Client, isConflict, type Log } from "@nodeyard/kube";
import { isConditionTrue, type Node, Nodes, Pods } from "@nodeyard/types";
import type { NodeLister } from "../../informers.ts";
import type { ProvisionerTrigger } from "../../workarounds/provisioner-trigger.ts";
import { deleteDrained } from "../claim-deletion.ts";
import { fetchNodes } from "../node-drain.ts";
import type { Machine, Step } from "./steps.ts";

/** Kubernetes' own mark of a node that is shut down: it removes the pods, and detaches their volumes without an unmount. */
const OUT_OF_SERVICE = { key: "node.kubernetes.io/out-of-service", value: "nodeshutdown", effect: "NoExecute" };

interface Dependencies {
  host: Client;
  tenant: Client;
  nodes: NodeLister;
  provisioner: Pick<ProvisionerTrigger, "wake">;
  log: Log;
}

/** Skips the drain of a machine that is gone or stopped. It would wait for budgets, and for a kubelet that never answers. */
export class OutOfServiceStep implements Step {
  constructor(private readonly deps: Dependencies) {}

  async reconcile({ claim }: Machine): Promise<void> {
    const { host, tenant, nodes, provisioner } = this.deps;
    const live = await fetchNodes(tenant, nodes, claim);
    // Its pods may still run, so Karpenter drains it. The Node's next change brings this step back.
    if (live.some((node) => isConditionTrue(node, "Ready"))) return;
    try {
      for (const node of live) await this.takeOutOfService(node);
    } catch (error) {
      // A webhook whose pods were on the lost machines may refuse these writes until their replacements exist.
      if (!isConflict(error)) await deleteDrained(host, claim);
      throw error;
    }
    await deleteDrained(host, claim);
    provisioner.wake();
  }

  private async takeOutOfService({ metadata, spec: { taints = [] } = {}, status }: Node): Promise<void> {
    const { tenant, log } = this.deps;
    const { name, uid, resourceVersion } = metadata;
    if (!taints.some(({ key }) => key === OUT_OF_SERVICE.key)) {
      const spec = { taints: [...taints, OUT_OF_SERVICE] };
      await tenant.patch(Nodes, metadata, { metadata: { resourceVersion }, spec });
      log.info({ node: name }, "removing the pods of a machine that is gone or stopped");
    }
    // The taint goes with the Node, and a volume that was last reported as mounted would then stay attached for 6 minutes.
    if (status?.volumesInUse?.length) {
      const patch = { metadata: { uid }, status: { volumesInUse: null } };
      await tenant.patch(Nodes, metadata, patch, { subresource: "status" });
    }
    // Kubernetes would get to them within 20 s, but for those that tolerate every taint.
    for (const pod of await tenant.list(Pods, { fieldSelector: `spec.nodeName=${name}` }))
      await tenant.delete(Pods, pod.metadata, { gracePeriodSeconds: 0 });
  }
}
