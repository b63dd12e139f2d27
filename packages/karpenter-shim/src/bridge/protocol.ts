// What the bridge asks and the shim answers: `POST /<Method>`, with JSON both ways. The Go side is in ../../bridge.
import type { NodeClaim, ObjectMeta, Requirement, ResourceList } from "@nodeyard/types";

export interface InstanceType {
  name: string;
  requirements: Requirement[];
  capacity: ResourceList;
  overhead: ResourceList;
  offerings: { requirements: Requirement[]; price: number; available: boolean; reservationCapacity?: number }[];
}

export interface InstanceTypesQuery {
  nodeClass: string;
  /** The labels that the NodePool itself gives its nodes. */
  labelKeys: string[];
  /** The revision that the bridge has cached. */
  revision: string;
}

export interface RepairPolicy {
  conditionType: string;
  conditionStatus: string;
  reasonRegex?: string;
  /** In nanoseconds. */
  tolerationDuration: number;
  action: "ReplaceNode";
}

/** A machine, in the shape of the NodeClaim that Karpenter copies it into. */
export interface Instance {
  metadata: Pick<ObjectMeta, "name" | "labels" | "annotations" | "deletionTimestamp">;
  status: { providerID: string; capacity?: ResourceList; allocatable?: ResourceList };
}

export interface MachineRef {
  providerID: string;
  /** Of the NodeClaim. Get is asked about a Node, and has none. */
  annotations?: Record<string, string>;
}

export interface CloudProvider {
  Settings(): {
    labelKeys: string[];
    reservationLabel: string;
    startupTaintPrefixes: string[];
    repairPolicies: RepairPolicy[];
  };
  /** With no types if the revision is the same. */
  GetInstanceTypes(query: InstanceTypesQuery): { revision: string; types?: InstanceType[] };
  Create(nodeClaim: NodeClaim): Promise<Instance>;
  Get(machine: MachineRef): Promise<Instance>;
  List(): Promise<Instance[]>;
  /** Success means that the machine is still terminating. Once it is gone, the answer is NotFound. */
  Delete(machine: MachineRef): Promise<void>;
  /** A reason, or the empty string. */
  IsDrifted(machine: MachineRef): string;
}

/** An answer that Karpenter acts on. Its message reaches the tenant. */
export class ProviderError extends Error {
  override readonly name = "ProviderError";

  constructor(
    readonly kind: "InsufficientCapacity" | "NodeClassNotReady" | "NotFound",
    message: string,
  ) {
    super(message);
  }
}
