// Where a node is at odds with its machine. The tenant is told, and the node stays: it may well be doing work.
import type { EventDetails } from "@nodeyard/kube";
import { getChargedResources, getDevices, isConditionTrue, type MachineClaim, type Node } from "@nodeyard/types";

export const DEVICE_MEND = "It lacks the driver or the device plugin: see their pods on the node";

/** What follows "The machine", if its Ready node lacks a device of its type. */
export function missingDevices(claim: MachineClaim, node: Node): string | undefined {
  const devices = getDevices(getChargedResources(claim));
  const isMissing = (name: string): boolean =>
    devices[name] !== "0" && (node.status?.allocatable?.[name] ?? "0") === "0";
  const missing = Object.keys(devices).filter(isMissing);
  return isConditionTrue(node, "Ready") && missing.length > 0
    ? `is Ready, but has not advertised ${missing.join(", ")}`
    : undefined;
}

/** Karpenter waits only for the devices that a pending pod asked for, so a static node is initialised without them. */
export function deviceNotice(claim: MachineClaim, node: Node): EventDetails | undefined {
  const devices = missingDevices(claim, node);
  const message = `The machine of type ${claim.spec.typeRef} ${devices}. ${DEVICE_MEND}.`;
  return devices ? { type: "Warning", reason: "DeviceMissing", message } : undefined;
}

export function addressNotice(claim: MachineClaim, node: Node): EventDetails | undefined {
  const [actual, reported] = [claim, node].map(({ status }) => status?.addresses?.map(({ address }) => address) ?? []);
  if (
    !actual?.length ||
    !reported?.length ||
    !isConditionTrue(node, "Ready") ||
    reported.some((address) => actual.includes(address))
  )
    return undefined;
  const message = `The machine has the address ${actual.join(", ")}, and its node shows ${reported.join(", ")}. Restart its kubelet, or delete this NodeClaim to have it replaced.`;
  return { type: "Warning", reason: "AddressMismatch", message };
}
