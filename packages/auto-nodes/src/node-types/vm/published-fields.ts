// What a VM's node type publishes about the guest.
import {
  type Domain,
  getGuestSize,
  type Labels,
  NodeLabel,
  type NodeProvider,
  type ResourceList,
} from "@nodeyard/types";
import type { VmType } from "./options.ts";
import type { VmTemplate } from "./vm-template.ts";

/** `domain` is the template's, with any instancetype applied. */
export function getGuestResources({ declaredResources }: VmTemplate, domain: Domain | undefined): ResourceList {
  const { cpu, memory = 0 } = getGuestSize(domain);
  return { ...declaredResources, cpu: String(cpu), memory };
}

/**
 * The type's properties, with its architecture unless that is the default amd64. While it is unknown, the published one
 * stays.
 */
export function addArchitecture(
  { spec, status }: NodeProvider,
  type: VmType,
  found?: { vmTemplate: VmTemplate; architecture?: string },
): Labels | undefined {
  const configured = { ...spec.properties, ...type.properties }[NodeLabel.arch];
  const published = status?.nodeTypes?.find(({ name }) => name === type.name)?.properties?.[NodeLabel.arch];
  const architecture = found?.vmTemplate.architecture ?? configured ?? found?.architecture ?? published ?? "amd64";
  return architecture === (configured ?? "amd64")
    ? type.properties
    : { ...type.properties, [NodeLabel.arch]: architecture };
}
