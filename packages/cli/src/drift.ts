// What `plan` and `explain` both say about drift.
import type { DriftReason } from "@nodeyard/auto-nodes/pools";

const MESSAGES = new Map<string, string>(
  Object.entries({
    TemplateChanged: "Its type's template is not the one that it was built from.",
    TypeChanged: "Its type's size or reservations, or kubelet.config, are not those that it was built with.",
    TypeNotInPool: "Its type is removed, or the pool's provider or selector rules it out.",
    PropertiesChanged: "The pool's properties, or the value of one of its node's labels, are not those that it has.",
    KubernetesVersionChanged: "The tenant has another Kubernetes version.",
    EndpointChanged: "The tenant publishes another endpoint than the one that it joined.",
    NodePoolDrifted: "Its NodePool's labels, taints, expiry or grace period are not those that it has.",
    PoolRemoved: "Its pool is removed.",
    RequirementsDrifted: "Its NodePool's requirements rule it out.",
  } satisfies Record<DriftReason | "NodePoolDrifted" | "RequirementsDrifted", string>),
);

export function describeDriftReason(reason: string): string {
  return MESSAGES.get(reason) ?? "Karpenter has marked it as drifted.";
}
