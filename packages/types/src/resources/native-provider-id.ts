// A machine with a native provider ID keeps its nodeyard:// ID too, in an annotation. Only that one names a claim: a native
// ID may be used again, as when a host or a name goes to the next machine.
import { GROUP, NodeyardLabel } from "../label-keys.ts";
import type { ObjectMeta } from "../objects.ts";
import { ClaimAnnotation, type MachineClaim, parseProviderId } from "./machine-claim.ts";

/** On a NodeClaim and its Node. Like a provider ID, the tenant can write it. */
export const NODEYARD_ID_ANNOTATION = `${GROUP}/provider-id`;

/** What a kubelet registers with if a cloud controller is to initialize its Node. */
export const UNINITIALIZED_TAINT = {
  key: "node.cloudprovider.kubernetes.io/uninitialized",
  value: "true",
  effect: "NoSchedule",
};

/** Why a machine's node has not got its native ID. */
export const PROVIDER_ID_PROBLEMS = {
  NoProviderID: {
    cause: "Its kubelet has registered, and its provider has reported no native ID for the machine.",
    fix: "If that lasts, have the provider report one, or set providerID: nodeyard in the NodeProvider.",
  },
  DuplicateProviderID: {
    cause: "Its provider has reported a native ID that another machine, NodeClaim or Node of this cluster has.",
    fix: "If that one is not being deleted, have the provider report an ID of its own for each machine.",
  },
  ProviderIDMismatch: {
    cause: "Its Node has another provider ID than its provider has reported, and a Node's ID cannot be changed.",
    fix: "Have the provider report the ID that the cloud's controller sets. On k3s and RKE2 servers, set disable-cloud-controller.",
  },
  NodeNameMismatch: {
    cause: "Its Node has the wrong name. On GCE that must be its VM's, or load balancers would leave it out.",
    fix: "Do not give the VM a host name of your own, and have the provider report an ID of the form gce://PROJECT/ZONE/NAME.",
  },
} as const;
export type ProviderIdProblem = keyof typeof PROVIDER_ID_PROBLEMS;

export function getProviderIdProblem({ metadata }: MachineClaim): ProviderIdProblem | undefined {
  const noted = metadata.annotations?.[ClaimAnnotation.providerIdProblem] ?? "";
  return Object.hasOwn(PROVIDER_ID_PROBLEMS, noted) ? (noted as ProviderIdProblem) : undefined;
}

/** Undefined until its provider has reported it, and for a machine whose node has a nodeyard:// ID. */
export function getNativeId({ spec, status }: MachineClaim): string | undefined {
  const id = spec.nativeProviderID ? status?.providerID : undefined;
  return id && !parseProviderId(id) ? id : undefined;
}

/** GCE's controller finds a load balancer's targets by the names of their Nodes, so there a Node has its VM's name. */
export function parseGceName(providerId: string | undefined): string | undefined {
  return /^gce:\/\/[^/]+\/[^/]+\/([a-z][a-z0-9-]*)$/.exec(providerId ?? "")?.[1];
}

/** The names under which a machine's kubelet may register, as far as its provider has told. */
export function listNodeNames(claim: MachineClaim): string[] {
  return [...new Set([claim.metadata.name, parseGceName(getNativeId(claim))].flatMap((name) => name ?? []))];
}

/** The claim that a Node says it belongs to, if it has or awaits a native ID. Only on GCE is that not the Node's own name. */
export function getNativeClaimName({ metadata }: { metadata: ObjectMeta }): string {
  return metadata.labels?.[NodeyardLabel.claim] ?? metadata.name;
}

interface Identified {
  metadata: Pick<ObjectMeta, "annotations">;
  spec?: object & { providerID?: string };
  status?: object & { providerID?: string };
}

/** The nodeyard:// ID of a NodeClaim or Node, or else whatever ID it has. */
export function getNodeyardId({ metadata, spec, status }: Identified): string | undefined {
  const id = spec?.providerID ?? status?.providerID;
  return id && !parseProviderId(id) ? (metadata.annotations?.[NODEYARD_ID_ANNOTATION] ?? id) : id;
}
