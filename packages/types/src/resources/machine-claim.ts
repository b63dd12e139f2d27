import * as z from "zod";
import { commonStatus, findCondition } from "../conditions.ts";
import { API_VERSION, GROUP } from "../label-keys.ts";
import type { KubeObject, ObjectRef } from "../objects.ts";
import type { ResourceList } from "../resource-list.ts";
import { namespaced } from "../resource.ts";
import { celRule, type Definition } from "./definition.ts";
import { capacityType } from "./node-type.ts";

const spec = z
  .object({
    providerRef: z.string().describe("The NodeProvider that builds the machine."),
    typeRef: z.string().describe("One of that provider's node types."),
    tenant: z.string(),
    pool: z.string(),
    properties: z
      .record(z.string(), z.string())
      .optional()
      .describe(
        "The pool's properties, and the choice among those of the type that allow several. They win over the type's.",
      ),
    capacityType: capacityType
      .optional()
      .describe("spot: build a machine that the cloud may take back. Default: on-demand."),
    nativeProviderID: z
      .boolean()
      .optional()
      .describe("Its node gets the ID in status.providerID, and waits for the provider to report that."),
    joinSecretRef: z
      .object({ name: z.string() })
      .describe(
        "A Secret in the claim's namespace. Its key userdata is cloud-init; script is the same join for a shell.",
      ),
  })
  .meta(celRule("self == oldSelf", "spec is immutable: delete the claim and make another"));

const address = z.object({ type: z.string(), address: z.string() });
export type MachineAddress = z.infer<typeof address>;

export const IP_ADDRESS_TYPES = ["InternalIP", "ExternalIP"];
export const NAME_ADDRESS_TYPES = ["Hostname", "InternalDNS", "ExternalDNS"];

export const MACHINE_STAGES = [
  "Building",
  "Booting",
  "Joined",
  "Ready",
  "NotReady",
  "Draining",
  "Deleting",
  "Failed",
] as const;
export type MachineStage = (typeof MACHINE_STAGES)[number];

const joinFailure = z.object({ step: z.string(), reason: z.string(), message: z.string() });
export type JoinFailure = z.infer<typeof joinFailure>;

const status = commonStatus.extend({
  stage: z.enum(MACHINE_STAGES).optional().describe("How far the machine and its node have got."),
  stageSince: z.string().meta({ format: "date-time" }).optional().describe("When it reached that stage."),
  cost: z.number().min(0).optional().describe("The cost of its node type when it was admitted."),
  joinFailure: joinFailure.optional().describe("What its join script has reported. The machine wrote this text."),
  providerID: z.string().optional().describe("The infrastructure's own ID of the machine. It never changes."),
  addresses: z.array(address).optional(),
  power: z.enum(["On", "Off"]).optional().describe("Absent until the machine has run, or if the back end cannot tell."),
  bootId: z.string().optional().describe("Changes when the machine is switched on again."),
  inCatalogue: z
    .boolean()
    .optional()
    .describe("On a refused claim: the provider's status.nodeTypes shows the same reason for as long as it applies."),
  location: z
    .record(z.string(), z.string())
    .optional()
    .describe("Where the back end puts the machine. Kept so that it can be destroyed after its NodeProvider changed."),
});

export interface MachineClaim extends KubeObject {
  spec: z.infer<typeof spec>;
  status?: z.infer<typeof status>;
}

/** A condition of a claim: the machine must leave its host, and waits for its node to be drained. */
export const EVACUATING = "Evacuating";

/** A claim's reason: its back end has seen that the machine is gone. Its Node may then be deleted. */
export const MACHINE_LOST = "MachineLost";

/** A claim's reason: its machine has stayed off while its node was not Ready. It still has to be destroyed. */
export const MACHINE_STOPPED = "MachineStopped";

/** The annotations that the shim puts on the claims that it makes. */
export const ClaimAnnotation = {
  nodeClaim: `${GROUP}/node-claim`,
  nodeClaimUid: `${GROUP}/node-claim-uid`,
  /** The UID of the tenant's kube-system namespace, which tells one cluster from another. */
  cluster: `${GROUP}/tenant-cluster`,
  /** What the machine adds to its pool's usage, as JSON. */
  capacity: `${GROUP}/capacity`,
  /** The labels that its type gives its node, as JSON. */
  nodeLabels: `${GROUP}/node-labels`,
  // What it was built from. When one of these is no longer current, it has drifted.
  templateHash: `${GROUP}/template-hash`,
  shape: `${GROUP}/shape`,
  version: `${GROUP}/kubernetes-version`,
  endpoint: `${GROUP}/endpoint`,
  /** Digests of its NodePool's template. */
  nodePoolTemplate: `${GROUP}/node-pool-template`,
  // What only the tenant shows, for `nodeyard plan`. The shim itself reads none of these.
  /** Why Karpenter has marked it as drifted. Absent or empty while it has not. */
  drift: `${GROUP}/drift`,
  /** Its NodePool, if that is one of the tenant's own. */
  ownNodePool: `${GROUP}/own-node-pool`,
  /** Its kubelet's version, once that has differed from the one that it was claimed at. */
  kubeletVersion: `${GROUP}/kubelet-version`,
  /** A duration. Once the claim is deleted, its provider waits this long for the node to be drained. */
  drainTimeout: `${GROUP}/drain-timeout`,
  /** "true" ends that wait. The shim sets it when there is nothing left to drain, and so may an operator. */
  skipDrain: `${GROUP}/skip-drain`,
  /** Its pool's disruption budgets, as JSON, for when the config no longer has the pool. */
  budgets: `${GROUP}/budgets`,
  // When the shim first saw it joining, and registered, by the shim's own clock.
  joiningSince: `${GROUP}/joining-since`,
  registeredSince: `${GROUP}/registered-since`,
  /** The one-word reason for which the shim gave the machine up, such as JoinTimeout. */
  failure: `${GROUP}/failure`,
  /** Why its node has not got its native provider ID, in one word. */
  providerIdProblem: `${GROUP}/provider-id-problem`,
  /** A time. Until then its provider keeps the failed machine of a deleted claim, for a look. */
  keepUntil: `${GROUP}/keep-until`,
  /** A time. Its cloud has given notice, and takes the spot machine back at about then. */
  interruptionDeadline: `${GROUP}/interruption-deadline`,
  /** How far its node has got, and since when. Its provider makes `status.stage` of these. */
  nodeStage: `${GROUP}/node-stage`,
  nodeStageSince: `${GROUP}/node-stage-since`,
  /** Set while a node that has worked is not Ready, also during its drain. Its provider then asks the infrastructure. */
  notReadySince: `${GROUP}/not-ready-since`,
  /** "true" while its node may not be repaired or disrupted. A machine that is stopped is then kept. */
  keepStopped: `${GROUP}/keep-stopped`,
  /** What holds up its node's drain, as JSON. */
  drainBlockers: `${GROUP}/drain-blockers`,
} as const;

export const MachineClaims = namespaced<MachineClaim>(API_VERSION, "MachineClaim");

export const machineClaimDefinition: Definition = {
  resource: MachineClaims,
  description: "One machine. The claim is removed only when the machine is known to be gone.",
  spec,
  status,
  columns: { Provider: ".spec.providerRef", Type: ".spec.typeRef", Tenant: ".spec.tenant", Pool: ".spec.pool" },
  laterColumns: [
    { name: "Stage", type: "string", jsonPath: ".status.stage" },
    { name: "In-Stage", type: "date", jsonPath: ".status.stageSince" },
  ],
};

/** What a claim's join Secret holds. */
export interface JoinData {
  userdata: string;
  script: string;
}

export function getChargedResources(claim: MachineClaim): ResourceList {
  return JSON.parse(claim.metadata.annotations?.[ClaimAnnotation.capacity] ?? "{}") as ResourceList;
}

/** A refusal is final, and means that nothing was built. */
export function isRefused(claim: MachineClaim): boolean {
  return findCondition(claim, "Admitted")?.status === "False";
}

export function formatProviderId(claim: ObjectRef): string {
  return `nodeyard://${claim.namespace}/${claim.name}`;
}

export function parseProviderId(providerId: string): Required<ObjectRef> | undefined {
  const [, namespace, name] = /^nodeyard:\/\/([a-z0-9-]+)\/([a-z0-9][a-z0-9.-]*)$/.exec(providerId) ?? [];
  return namespace && name ? { namespace, name } : undefined;
}
