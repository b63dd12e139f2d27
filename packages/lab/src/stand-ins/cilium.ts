import { type Client, Controller, Informer, type Log, type ReconcileResult, runTogether } from "@nodeyard/kube";
import { isConditionTrue, Nodes, type Taint } from "@nodeyard/types";

/** As Cilium's manual has new nodes register. */
export const CILIUM_TAINT: Taint = { key: "node.cilium.io/agent-not-ready", value: "true", effect: "NoExecute" };

/** A stand-in for Cilium's operator, which removes the taint once a node's agent is ready. Here that is when the node is. */
export function runCilium(client: Client, log: Log, signal: AbortSignal): Promise<void> {
  const nodes = new Informer(client, Nodes, { log });
  const reconcile = async (key: string): Promise<ReconcileResult> => {
    const node = nodes.get(key);
    if (!node || !isConditionTrue(node, "Ready") || !node.spec?.taints?.some(isCiliumTaint)) return undefined;
    const { resourceVersion } = node.metadata;
    const taints = node.spec.taints.filter((taint) => !isCiliumTaint(taint));
    await client.patch(Nodes, node.metadata, { metadata: { resourceVersion }, spec: { taints } });
    return undefined;
  };
  const controller = new Controller({ name: "cilium", log, reconcile }).watch(nodes);
  return runTogether(signal, [(stop) => nodes.run(stop), (stop) => controller.run(stop)]);
}

function isCiliumTaint({ key }: Taint): boolean {
  return key === CILIUM_TAINT.key;
}
