// The three objects of a machine.
import { getMachineKind } from "@nodeyard/auto-nodes/node-types";
import { buildOriginAnnotations, getOwnerLabels, type Machine } from "@nodeyard/provider";
import {
  buildOwnerReference,
  CapiKey,
  type CapiMachine,
  CapiMachines,
  computeDigest,
  type InfrastructureMachine,
  type Labels,
  type MachineTemplate,
  type NodeProvider,
  NodeyardLabel,
  type ObjectRef,
  type Secret,
} from "@nodeyard/types";

/** Of the Machine and of its infrastructure machine. */
export function getMachineRef({ location }: Machine): ObjectRef {
  return { namespace: location.namespace, name: location.name ?? "" };
}

/** capi-provider may not read Secrets here, so the name alone must prove whose it is. */
export function getSecretRef({ claim: { metadata }, location }: Machine): ObjectRef {
  const digest = computeDigest([metadata.namespace, metadata.name, metadata.uid]);
  return { namespace: location.namespace, name: `${metadata.name}-bootstrap-${digest}` };
}

function buildLabels(machine: Machine): Labels {
  return { ...getOwnerLabels(machine), [CapiKey.clusterName]: machine.location.clusterName ?? "" };
}

export function buildMachine(provider: NodeProvider, machine: Machine): CapiMachine {
  const { clusterName = "", group: apiGroup = "", kind = "", name = "", failureDomain } = machine.location;
  const { tenant, pool } = machine.claim.spec;
  return {
    metadata: {
      ...getMachineRef(machine),
      labels: { ...buildLabels(machine), [NodeyardLabel.tenant]: tenant, [NodeyardLabel.pool]: pool },
      annotations: {
        ...buildOriginAnnotations(provider, machine),
        // Karpenter drains and repairs nodes, within the pool's budgets.
        [CapiKey.skipDrain]: "true",
        [CapiKey.skipVolumeDetach]: "true",
        [CapiKey.skipRemediation]: "true",
      },
    },
    spec: {
      clusterName,
      bootstrap: { dataSecretName: getSecretRef(machine).name },
      infrastructureRef: { apiGroup, kind, name },
      failureDomain,
    },
  };
}

export function buildBootstrapSecret(machine: Machine, userdata: string, owner: CapiMachine): Secret {
  const ownerReferences = [buildOwnerReference(CapiMachines, owner)];
  return {
    metadata: { ...getSecretRef(machine), labels: buildLabels(machine), ownerReferences },
    type: CapiKey.secretType,
    stringData: { value: userdata, format: "cloud-config" },
  };
}

/** It has its owner from the start. Some providers add a finalizer to one without an owner, and then never remove it. */
export function buildInfrastructureMachine(
  machine: Machine,
  template: MachineTemplate,
  owner: CapiMachine,
): InfrastructureMachine {
  const { metadata: { labels, annotations } = {}, spec } = template.spec.template;
  return {
    metadata: {
      ...getMachineRef(machine),
      labels: { ...labels, ...buildLabels(machine) },
      annotations: {
        ...annotations,
        [CapiKey.clonedFromName]: template.metadata?.name ?? machine.claim.spec.providerRef,
        [CapiKey.clonedFromGroupKind]: `${template.kind}.${getMachineKind(template).group}`,
      },
      ownerReferences: [{ ...buildOwnerReference(CapiMachines, owner), controller: true }],
    },
    spec,
  };
}
