// What the tenant is told about a machine. No message names anything on the host.
import { getAnnotation, sanitizeReason } from "@nodeyard/auto-nodes/pools";
import type { EventDetails } from "@nodeyard/kube";
import {
  getChargedResources,
  getDevices,
  getProviderIdProblem,
  isConditionTrue,
  type MachineClaim,
  type Node,
  type NodeClaim,
  PROVIDER_ID_PROBLEMS,
} from "@nodeyard/types";
import { findRemainingStartupTaint } from "../../workarounds/startup-taint-message.ts";
import { getFailureReason } from "../claim.ts";
import type { Deadline } from "./deadline.ts";

const DEVICE_ADVICE = "It lacks the driver or the device plugin: see their pods on the node";

export const MACHINE_DELETED_EVENT: EventDetails = {
  type: "Normal",
  reason: "MachineDeleted",
  message: "The machine's claim was deleted on the host. Its node is drained and removed.",
};

export function buildFailedEvent(claim: MachineClaim): EventDetails {
  return buildWarning("MachineFailed", claim, `failed (${getFailureReason(claim)}). ${describeNext(claim)}`);
}

export function buildTimeoutEvent(
  claim: MachineClaim,
  nodeClaim: NodeClaim,
  node: Node | undefined,
  { reason, timeoutMs }: Deadline,
): EventDetails {
  const timeout = `${timeoutMs / 1000}s`;
  const build = (text: string): EventDetails => buildWarning(reason, claim, `${text}. ${describeNext(claim)}`);
  // Only its one word, because its message may name the host's mirrors and proxies.
  const found = claim.status?.joinFailure && sanitizeReason(claim.status.joinFailure.reason, "JoinFailed");
  const seeLogs = `On the host, see \`nodeyard logs ${claim.metadata.name}\``;
  if (found) {
    const outcome = reason === "JoinTimeout" ? "did not join" : "joined, but was not Ready";
    return build(`${outcome} within ${timeout} (${found}). ${seeLogs}`);
  }
  const problem = getProviderIdProblem(claim);
  if (problem) {
    const { cause, fix } = PROVIDER_ID_PROBLEMS[problem];
    return build(`was not registered within ${timeout} (${problem}). ${cause} ${fix.slice(0, -1)}`);
  }
  const taint = findRemainingStartupTaint(nodeClaim);
  if (taint) {
    return build(
      `still had the start-up taint ${taint} after ${timeout}. Check the agent that removes it, or raise the pool's initTimeout`,
    );
  }
  if (reason === "JoinTimeout")
    return build(`did not join within ${timeout}. ${seeLogs}, or raise the pool's joinTimeout`);
  const devices = node && listMissingDevices(claim, node).join(", ");
  return build(
    devices
      ? `is Ready, but has not advertised ${devices} within ${timeout}. ${DEVICE_ADVICE}, or raise the pool's initTimeout`
      : `joined, but was not Ready within ${timeout}. Check the CNI and the startup taints, or raise the pool's initTimeout`,
  );
}

/** Karpenter waits only for the devices that a pending pod asked for, so a static node is initialized without them. */
export function buildDeviceEvent(claim: MachineClaim, node: Node): EventDetails | undefined {
  const devices = listMissingDevices(claim, node).join(", ");
  if (!devices) return undefined;
  return buildWarning("DeviceMissing", claim, `is Ready, but has not advertised ${devices}. ${DEVICE_ADVICE}`);
}

export function buildAddressEvent(claim: MachineClaim, node: Node): EventDetails | undefined {
  const [actual = [], reported = []] = [claim, node].map(({ status }) =>
    status?.addresses?.map(({ address }) => address),
  );
  const isKnown = actual.length > 0 && reported.length > 0 && isConditionTrue(node, "Ready");
  if (!isKnown || reported.some((address) => actual.includes(address))) return undefined;
  const message = `The machine has the address ${actual.join(", ")}, and its node shows ${reported.join(", ")}. Restart its kubelet, or delete this NodeClaim to have it replaced.`;
  return { type: "Warning", reason: "AddressMismatch", message };
}

/** None until the node is Ready. */
function listMissingDevices(claim: MachineClaim, node: Node): string[] {
  const devices = getDevices(getChargedResources(claim));
  const isMissing = (name: string): boolean =>
    devices[name] !== "0" && (node.status?.allocatable?.[name] ?? "0") === "0";
  return isConditionTrue(node, "Ready") ? Object.keys(devices).filter(isMissing) : [];
}

function describeNext(claim: MachineClaim): string {
  const until = getAnnotation(claim, "keepUntil");
  return until
    ? `It is kept until ${until}, and Karpenter will claim another if the pool's limits allow`
    : "Karpenter will claim another";
}

function buildWarning(reason: string, claim: MachineClaim, text: string): EventDetails {
  return { type: "Warning", reason, message: `The machine of type ${claim.spec.typeRef} ${text}.` };
}
