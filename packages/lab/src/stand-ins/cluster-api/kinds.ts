// The kinds of the lab's infrastructure provider for Cluster API.
import {
  type CustomResourceDefinition,
  type InfrastructureMachine,
  type KubeObject,
  namespaced,
  type Resource,
} from "@nodeyard/types";

const GROUP = "infrastructure.cluster.x-k8s.io";
const VERSION = "v1beta2";

export interface LabMachine extends InfrastructureMachine {
  spec: { cpu: number; memory: string; image?: string; providerID?: string };
}

export const LabMachines = namespaced<LabMachine>(`${GROUP}/${VERSION}`, "LabMachine");
export const LabClusters = namespaced<KubeObject & { status?: object }>(`${GROUP}/${VERSION}`, "LabCluster");

function define({ kind, plural }: Resource<KubeObject>, spec: object): CustomResourceDefinition {
  const status = { type: "object", "x-kubernetes-preserve-unknown-fields": true };
  const schema = { openAPIV3Schema: { type: "object", properties: { spec: { type: "object", ...spec }, status } } };
  const version = { name: VERSION, served: true, storage: true, schema, subresources: { status: {} } };
  return {
    // By this label, the core controller finds the version that follows its contract.
    metadata: { name: `${plural}.${GROUP}`, labels: { "cluster.x-k8s.io/v1beta2": VERSION } },
    spec: { group: GROUP, names: { kind, plural }, scope: "Namespaced", versions: [version] },
  };
}

export const LAB_INFRASTRUCTURE_DEFINITIONS = [
  define(LabClusters, {}),
  define(LabMachines, {
    required: ["cpu", "memory"],
    properties: {
      cpu: { type: "integer" },
      memory: { type: "string", pattern: "^[0-9]+[MG]i$" },
      image: { type: "string" },
      providerID: { type: "string" },
    },
  }),
];
