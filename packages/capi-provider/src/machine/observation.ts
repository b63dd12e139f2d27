// What Cluster API's objects say about a machine. The contract has no terminal state, so most failures need a timeout.
import type { Machine, Observation } from "@nodeyard/provider";
import {
  CapiKey,
  type Condition,
  EVACUATING,
  type InfrastructureMachine,
  isConditionTrue,
  isDeleting,
  type KubeObject,
  MACHINE_LOST,
  type MachineStage,
  toKey,
} from "@nodeyard/types";
import type { Found } from "./find.ts";
import { getMachineRef } from "./objects.ts";

// The contract defines no reasons. These are the ones that providers give only on the infrastructure's own word.
// NotFoundByBIOSUUID and InstanceNotFound are left out: a storage outage or a failed lookup causes them too.
const GONE = ["InstanceDeleted", "InstanceTerminated", "NoHCloudServerFound"];
/** Hetzner's, in its API v1beta2. On another condition, that reason may be about an image or a key. */
const SERVER_NOT_FOUND = { type: "ServerAvailable", reason: "NotFound" };
/** ServerOff is left out: its provider switches the server on again. */
const STOPPED = ["InstanceStopped"];
const NEVER_STARTS = ["InstanceStateError", "VMProvisionFailed", "ServerCreateFailedIrrecoverableError"];

/** Its node has registered, so the machine runs, whatever its provider has reported. */
const JOINED: (MachineStage | undefined)[] = ["Joined", "Ready", "NotReady", "Draining"];

/** `quote` is the provider's own text, which is not yet redacted. */
type Judgement = Observation & { quote?: string };

export function judgeMachine(
  machine: Machine,
  { capiMachine, infrastructure, resource }: Found,
  clock: { nowMs: number; timeoutMs: number },
): Judgement {
  const subject = `The ${resource.kind} ${toKey(getMachineRef(machine))}`;
  if (!infrastructure) return judgeMissing(subject, machine);

  // Read from both, so that a core controller that is down fails no machine.
  const providerId = capiMachine?.spec.providerID || getFinalProviderId(infrastructure);
  const judgement =
    providerId || JOINED.includes(machine.claim.status?.stage)
      ? judgeStarted(subject, infrastructure)
      : judgeStarting(subject, infrastructure, clock);
  const addresses = infrastructure.status?.addresses?.map(({ type, address }) => ({ type, address }));
  const details = { providerId, addresses };
  if (!["starting", "running"].includes(judgement.state)) return { ...judgement, ...details };
  const leaving = { ...judgement, ...details, isEvacuating: true, isUnsettled: true };
  // A hook or a pause can keep it running, so its node is drained.
  if (isBeingDestroyed(infrastructure) || isBeingDestroyed(capiMachine))
    return { ...leaving, reason: "Deleting", message: `${subject} is being deleted through Cluster API.` };
  if (!hasAnnotation(capiMachine, CapiKey.remediate)) return { ...judgement, ...details, isUnsettled: !providerId };
  // Hetzner's provider reports its final errors in this way.
  const message = `${subject} must be replaced: its Machine has the annotation ${CapiKey.remediate}.`;
  return judgement.state === "running"
    ? { ...leaving, reason: "Remediating", message }
    : { ...judgement, state: "failed", reason: "ProvisionFailed", message };
}

/** Before provisioning, an ID may still change. */
function getFinalProviderId({ spec, status }: InfrastructureMachine): string | undefined {
  const isProvisioned = status?.initialization?.provisioned ?? status?.ready;
  return (isProvisioned && spec?.providerID) || undefined;
}

function hasAnnotation(object: KubeObject | undefined, key: string): boolean {
  return object?.metadata.annotations?.[key] !== undefined;
}

/** `clusterctl move` deletes the objects, and keeps their server. */
function isBeingDestroyed(object: KubeObject | undefined): boolean {
  return object !== undefined && isDeleting(object) && !hasAnnotation(object, CapiKey.deleteForMove);
}

/** The object is only a record of the server. A move or a restore of the management cluster removes it, and no server. */
function judgeMissing(subject: string, { claim }: Machine): Judgement {
  if (claim.status?.stage !== "Ready" || isConditionTrue(claim, EVACUATING))
    return { state: "absent", reason: MACHINE_LOST, message: `${subject} does not exist.` };
  const message = `${subject} does not exist, but its node is Ready. Restore or move back its objects: without them, its server cannot be deleted.`;
  return { state: "running", reason: "ObjectMissing", message, addresses: claim.status.addresses };
}

function findFalse(
  { status }: InfrastructureMachine,
  isMatch: (condition: Condition) => boolean,
): Condition | undefined {
  return status?.conditions?.find((condition) => condition.status === "False" && isMatch(condition));
}

function findReason(infrastructure: InfrastructureMachine, reasons: string[]): Condition | undefined {
  return findFalse(infrastructure, ({ reason = "" }) => reasons.includes(reason));
}

function findGone(infrastructure: InfrastructureMachine): Condition | undefined {
  const isNotFound = ({ type, reason }: Condition): boolean =>
    type === SERVER_NOT_FOUND.type && reason === SERVER_NOT_FOUND.reason;
  return findReason(infrastructure, GONE) ?? findFalse(infrastructure, isNotFound);
}

function findNotReady(infrastructure: InfrastructureMachine): { quote?: string } {
  const condition = findFalse(infrastructure, ({ type }) => type === "Ready");
  return condition ? toQuote(condition) : {};
}

function toQuote({ reason, message }: Pick<Condition, "reason" | "message">): { quote: string } {
  return { quote: [reason, message].filter(Boolean).join(": ") };
}

function judgeStarted(subject: string, infrastructure: InfrastructureMachine): Judgement {
  const gone = findGone(infrastructure);
  if (gone)
    return { state: "absent", reason: MACHINE_LOST, message: `${subject} has lost its server (${gone.reason}).` };
  const stopped = findReason(infrastructure, STOPPED);
  if (stopped)
    return { state: "stopped", power: "Off", reason: "Stopped", message: `${subject} is off (${stopped.reason}).` };
  // Any other condition may be about the provider's own connection, so it is only shown.
  const { quote } = findNotReady(infrastructure);
  const message = `${subject} ${quote === undefined ? "is running" : "has started, and is not ready"}.`;
  return { state: "running", power: "On", reason: "Running", message, quote };
}

function judgeStarting(
  subject: string,
  infrastructure: InfrastructureMachine,
  { nowMs, timeoutMs }: { nowMs: number; timeoutMs: number },
): Judgement {
  const { metadata, status } = infrastructure;
  const { failureReason: reason, failureMessage: message } = status ?? {};
  const failure =
    reason || message ? { reason, message } : (findGone(infrastructure) ?? findReason(infrastructure, NEVER_STARTS));
  if (failure)
    return { state: "failed", reason: "ProvisionFailed", message: `${subject} has failed.`, ...toQuote(failure) };
  const hint = status ? "" : " It has no status: check that its infrastructure provider runs.";
  const quote = findNotReady(infrastructure);
  if (nowMs - Date.parse(metadata.creationTimestamp ?? "") > timeoutMs) {
    const late = `${subject} was not provisioned within the provisionTimeout of ${timeoutMs / 1000}s.${hint}`;
    return { state: "failed", reason: "ProvisionTimeout", message: late, ...quote };
  }
  return { state: "starting", reason: "Provisioning", message: `${subject} is being provisioned.${hint}`, ...quote };
}
