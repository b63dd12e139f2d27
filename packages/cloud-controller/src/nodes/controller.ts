import { isDeepStrictEqual } from "node:util";
import { Controller, type ReconcileResult } from "@nodeyard/kube";
import {
  GROUP,
  isConditionTrue,
  isDeleting,
  listNodeNames,
  MACHINE_LOST,
  type MachineClaim,
  MachineClaims,
  type Node,
  Nodes,
  parseKey,
} from "@nodeyard/types";
import { type Context, getClaimKey } from "../context.ts";
import { buildNodeLabels, computeNodeAddresses } from "./initialization.ts";
import { OtherControllerWait } from "./other-controller.ts";
import { computeTaints, isUninitialized } from "./taints.ts";

/** Its kubelet leaves its addresses to a cloud controller. Any other would write its own back. */
const INITIALIZED = `${GROUP}/initialized`;

/** Initialises the Nodes of nodeyard's machines, keeps their addresses and shutdown taint up to date, and deletes those whose machine is gone. */
export function createNodeController(context: Context): Controller {
  const { nodes, claims, log, metrics } = context;
  const wait = new OtherControllerWait(context.tenant);
  const controller = new Controller({
    name: "nodes",
    log,
    metrics,
    reconcile: (name) => reconcile(context, wait, name),
  }).watch(nodes);
  return claims ? controller.watch(claims, listNodeNames) : controller;
}

async function reconcile(context: Context, wait: OtherControllerWait, name: string): Promise<ReconcileResult> {
  const node = context.nodes.get(name);
  if (!node || !isUninitialized(node)) wait.forget(name);
  const key = node && getClaimKey(context, node);
  if (!node || !key) return undefined;
  const claim = context.claims?.get(key);
  if (!claim || isGone(claim)) {
    await removeIfGone(context, node, key);
    return undefined;
  }
  const afterMs = claim.spec.nativeProviderID && isUninitialized(node) ? await wait.computeRemainingMs(name) : 0;
  if (afterMs > 0) return { afterMs };

  const isManaged = isUninitialized(node) || node.metadata.annotations?.[INITIALIZED];
  const current = isManaged ? await writeAddresses(context, node, claim) : node;
  if (current) await writeTaints(context, current, claim);
  return undefined;
}

async function writeTaints({ tenant, events }: Context, node: Node, claim: MachineClaim): Promise<void> {
  const taints = computeTaints(node, claim);
  if (!taints) return;

  const isNew = isUninitialized(node);
  const initialized = isNew && { labels: buildNodeLabels(claim), annotations: { [INITIALIZED]: "true" } };
  const metadata = { resourceVersion: node.metadata.resourceVersion, ...initialized };
  await tenant.patch(Nodes, node.metadata, { metadata, spec: { taints } });
  if (isNew)
    await events.record(Nodes, node, { type: "Normal", reason: "Synced", message: "Node synced successfully" });
}

/** Runs before the taint is removed, so that no pod starts on a node with no address. Undefined if a new Node cannot have any. */
async function writeAddresses({ tenant, events }: Context, node: Node, claim: MachineClaim): Promise<Node | undefined> {
  const addresses = computeNodeAddresses(node, claim);
  if (typeof addresses === "string") {
    await events.record(Nodes, node, { type: "Warning", reason: "NoAddress", message: addresses });
    return isUninitialized(node) ? undefined : node;
  }
  const format = (list: typeof addresses = []): string[] => list.map(({ type, address }) => `${type} ${address}`);
  if (isDeepStrictEqual(format(addresses), format(node.status?.addresses))) return node;
  return tenant.patch(
    Nodes,
    node.metadata,
    { metadata: { uid: node.metadata.uid }, status: { addresses } },
    { subresource: "status" },
  );
}

function isGone({ status }: MachineClaim): boolean {
  return status?.reason === MACHINE_LOST;
}

/** A claim is deleted only after its machine. If the Node is still Ready, something else is wrong, so it is kept. */
async function removeIfGone({ host, tenant, events }: Context, node: Node, key: string): Promise<void> {
  if (isConditionTrue(node, "Ready") || isDeleting(node)) return;
  const claim = await host.get(MachineClaims, parseKey(key));
  if (claim && !isGone(claim)) return;
  await events.record(Nodes, node, {
    type: "Normal",
    reason: "DeletingNode",
    message: "Its machine no longer exists.",
  });
  await tenant.delete(Nodes, node.metadata, { resourceVersion: node.metadata.resourceVersion });
}
