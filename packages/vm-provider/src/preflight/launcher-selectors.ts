// What KubeVirt demands of a host's labels, beyond what the VM itself says.
import {
  DataSources,
  type InstanceSpec,
  type KubeVirtConfiguration,
  type KubeVirtInstall,
  NodeLabel,
} from "@nodeyard/types";
import type { Host } from "./hosts.ts";
import type { Inspection } from "./inspection.ts";

export interface LabelRule {
  key: string;
  /** Without one, the label must be absent. */
  value?: string;
  /** What follows "Host NAME matches, but". */
  fault: string;
}

const MACHINE_TYPES: Record<string, string> = { amd64: "q35", arm64: "virt", s390x: "s390-ccw-virtio" };
const CPU_FEATURE = "cpu-feature.node.kubevirt.io/";

/** The instance with the architecture, machine type and CPU model that KubeVirt will give it, as far as they are known. */
export async function withDefaults(
  inspection: Inspection,
  install: KubeVirtInstall | undefined,
  hosts: Host[] = [],
): Promise<InstanceSpec> {
  const { instance, blueprint } = inspection;
  if (!install) return instance;
  const { architectureConfiguration: defaults, machineType, cpuModel } = install.spec.configuration ?? {};
  const architecture =
    instance.architecture ?? (await architectureOfSource(inspection)) ?? defaultArchitectureOf(install, hosts);
  const { cpu, machine } = instance.domain ?? {};
  const ofCluster = machineType || defaults?.[architecture as "amd64"]?.machineType || MACHINE_TYPES[architecture];
  // A preference may name another machine type.
  const type = machine?.type || (blueprint.template.spec.preference ? undefined : ofCluster);
  const model = cpu?.model || (architecture === "arm64" ? "host-passthrough" : cpuModel || "host-model");
  return { ...instance, architecture, domain: { ...instance.domain, machine: { type }, cpu: { ...cpu, model } } };
}

async function architectureOfSource(inspection: Inspection): Promise<string | undefined> {
  const { template, namespace } = inspection.blueprint;
  for (const ref of template.spec.dataVolumeTemplates?.flatMap(({ spec }) => spec.sourceRef ?? []) ?? []) {
    const source = (await inspection.read(DataSources, { namespace: ref.namespace ?? namespace }))?.get(ref.name);
    const architecture = source?.metadata.labels?.["template.kubevirt.io/architecture"] ?? "";
    if (Object.hasOwn(MACHINE_TYPES, architecture)) return architecture;
  }
  return undefined;
}

/** Unless it is set, it is that of the host on which KubeVirt's operator runs. */
function defaultArchitectureOf({ spec, status }: KubeVirtInstall, hosts: Host[]): string {
  const stated = status?.defaultArchitecture ?? spec.configuration?.architectureConfiguration?.defaultArchitecture;
  const isPresent = (name: string): boolean => hosts.some(({ labels }) => labels[NodeLabel.arch] === name);
  return stated ?? Object.keys(MACHINE_TYPES).find(isPresent) ?? "amd64";
}

export function launcherLabelRules(instance: InstanceSpec, install: KubeVirtInstall | undefined): LabelRule[] {
  const { domain = {}, nodeSelector = {} } = instance;
  const ofCluster = clusterRules(instance, install?.spec.configuration).filter(
    ({ key }) => !Object.hasOwn(nodeSelector, key),
  );
  const type = domain.machine?.type;
  const selectsMachineType = !/^v?(0|1\.[0-5])\./.test(install?.status?.observedKubeVirtVersion ?? "");
  const fault = `it does not support the machine type ${type}. Set domain.machine.type in the template to one that it does.`;
  const ofMachine =
    type && selectsMachineType ? [{ key: `machine-type.node.kubevirt.io/${type}`, value: "true", fault }] : [];
  return [...ofCluster, ...ofMachine, ...cpuRules(instance), ...capabilityRules(instance)];
}

function clusterRules({ architecture }: InstanceSpec, configuration: KubeVirtConfiguration = {}): LabelRule[] {
  const { nodeSelectors = {}, featureGates = [] } = configuration.developerConfiguration ?? {};
  const rules = Object.entries(nodeSelectors).map(([key, value]) => {
    const fault = `it lacks the label ${key}=${value}, which KubeVirt's nodeSelectors demand of every VM. Label it, or select another host.`;
    return { key, value, fault };
  });
  const isFree =
    featureGates.includes("CrossArchitectureVirtualization") || Object.hasOwn(nodeSelectors, NodeLabel.arch);
  if (!architecture || isFree) return rules;
  const fault = `it is not ${architecture}, as the VM is. Set architecture in the template, or select another host.`;
  return [{ key: NodeLabel.arch, value: architecture.toLowerCase(), fault }, ...rules];
}

function cpuRules({ domain }: InstanceSpec): LabelRule[] {
  const { model, features = [] } = domain?.cpu ?? {};
  const rules = features.flatMap(({ name, policy }): LabelRule[] => {
    const key = CPU_FEATURE + name;
    if (policy === "forbid")
      return [
        { key, fault: `it has the CPU feature ${name}, which the template forbids. Allow it, or select another host.` },
      ];
    const fault = `it lacks the CPU feature ${name}. Remove that from the template, or select another host.`;
    return !policy || policy === "require" ? [{ key, value: "true", fault }] : [];
  });
  if (!model || model === "host-passthrough") return rules;
  if (model === "host-model") {
    const fault =
      "KubeVirt takes its CPU model for obsolete. Set domain.cpu.model in the template, or select another host.";
    return [{ key: "node-labeller.kubevirt.io/obsolete-host-model", fault }, ...rules];
  }
  const fault = `it does not support the CPU model ${model}. Set domain.cpu.model in the template to one that it does.`;
  return [{ key: `cpu-model.node.kubevirt.io/${model}`, value: "true", fault }, ...rules];
}

function capabilityRules({ domain = {} }: InstanceSpec): LabelRule[] {
  const { sev, snp, tdx } = domain.launchSecurity ?? {};
  const needed = {
    realtime: domain.cpu?.realtime,
    sev: sev ?? snp,
    "sev-es": sev?.policy?.encryptedState,
    "sev-snp": snp,
    tdx,
  };
  return Object.entries(needed).flatMap(([name, isNeeded]) => {
    const fault = `it cannot run ${name} guests. Enable that on it, or select another host.`;
    return isNeeded ? [{ key: `kubevirt.io/${name}`, value: "true", fault }] : [];
  });
}
