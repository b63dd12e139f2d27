// A machine's life after its launch. Each step has a file of its name in this folder.
import { getAnnotation } from "@nodeyard/auto-nodes/pools";
import type { Pool } from "@nodeyard/config/karpenter-shim";
import type { ReconcileResult } from "@nodeyard/kube";
import {
  EVACUATING,
  isConditionTrue,
  isDeleting,
  isHoldingHostDrain,
  isSpot,
  MACHINE_LOST,
  MACHINE_STOPPED,
  type MachineClaim,
  type NodeClaim,
} from "@nodeyard/types";
import type { MachinePhase } from "../phase.ts";

export interface Machine {
  claim: MachineClaim;
  nodeClaim: NodeClaim;
  phase: MachinePhase;
  /** Undefined if the config no longer has the pool. The pool controller then retires the node. */
  pool?: Pool;
}

export interface Step {
  reconcile(machine: Machine): Promise<ReconcileResult | void>;
  /** Drops what the step keeps in memory for a claim that has gone. */
  forget?(claimName: string): void;
}

const LAUNCHED: MachinePhase[] = ["joining", "initializing", "initialized"];
const REGISTERED: MachinePhase[] = ["initializing", "initialized"];

/** In the order in which they run. An error ends the run, and the next one starts at the top. */
const STEPS = [
  { name: "failure", phases: ["lost"] },
  { name: "outOfService", phases: ["lost"], when: isGoneOrStopped },
  // Before the others, because nothing else keeps a deleted claim's machine until its node is drained.
  { name: "annotations", phases: REGISTERED },
  { name: "health", phases: ["initialized", "lost"] },
  { name: "measurement", phases: LAUNCHED },
  { name: "registration", phases: REGISTERED },
  { name: "initialization", phases: ["initialized"] },
  { name: "interruption", phases: LAUNCHED, when: ({ claim }: Machine) => isSpot(claim.spec) },
  { name: "evacuation", phases: LAUNCHED, when: needsEvacuation },
  { name: "liveness", phases: LAUNCHED, when: isStaying },
  // After the timeout, which a tenant that refuses these writes must not escape.
  { name: "cloudLabels", phases: LAUNCHED, when: needsNativeId },
  // After the labels: Karpenter goes by the Node's once it is registered, and would launch a second machine for the same pod.
  { name: "nativeId", phases: LAUNCHED, when: needsNativeId },
  { name: "labels", phases: ["initialized"], when: isStaying },
  { name: "mismatches", phases: ["initialized"], when: isStaying },
] as const;

export type StepName = (typeof STEPS)[number]["name"];

export function selectSteps(machine: Machine): StepName[] {
  const isDue = (step: { phases: readonly MachinePhase[]; when?: (machine: Machine) => boolean }): boolean =>
    step.phases.includes(machine.phase) && (step.when?.(machine) ?? true);
  return STEPS.filter(isDue).map(({ name }) => name);
}

function needsNativeId({ claim, nodeClaim }: Machine): boolean {
  return claim.spec.nativeProviderID === true && !isDeleting(nodeClaim);
}

function needsEvacuation({ claim, nodeClaim }: Machine): boolean {
  return !isDeleting(nodeClaim) && isHoldingHostDrain(claim);
}

function isStaying({ claim, nodeClaim }: Machine): boolean {
  return !isDeleting(nodeClaim) && !isConditionTrue(claim, EVACUATING);
}

/** The annotation outlasts the reason, which changes when the destroy begins. */
function isGoneOrStopped({ claim }: Machine): boolean {
  const reasons = [claim.status?.reason, getAnnotation(claim, "failure")];
  return reasons.includes(MACHINE_LOST) || reasons.includes(MACHINE_STOPPED);
}
