// The host labels that KubeVirt requires for a launcher pod, beyond the VM's own selectors.
import {
  DataSources,
  type InstanceSpec,
  type KubeVirtConfiguration,
  type KubeVirtInstall,
  NodeLabel,
} from "@nodeyard/types";
import type { CheckContext } from "./check-context.ts";
import type { Host } from "./hosts.ts";

export interface LabelRequirement {
  key: string;
  /** Without one, the label must be absent. */
  value?: string;
  /** What follows "Host NAME matches, but". */
  problem: string;
}

const MACHINE_TYPES: Record<string, string> = { amd64: "q35", arm64: "virt", s390x: "s390-ccw-virtio" };
const CPU_FEATURE = "cpu-feature.node.kubevirt.io/";

/** The instance with the architecture, machine type and CPU model that KubeVirt will give it, as far as they are known. */
export async function applyKubeVirtDefaults(
  context: CheckContext,
  install: KubeVirtInstall | undefined,
  hosts: Host[] = [],
): Promise<InstanceSpec> {
  const { instance, vmTemplate } = context;
  if (!install) return instance;
  const { architectureConfiguration: defaults, machineType, cpuModel } = install.spec.configuration ?? {};
  const architecture =
    instance.architecture ?? (await readSourceArchitecture(context)) ?? getDefaultArchitecture(install, hosts);
  const { cpu, machine } = instance.domain ?? {};
  const fromCluster = machineType || defaults?.[architecture as "amd64"]?.machineType || MACHINE_TYPES[architecture];
  // A preference may name another machine type.
  const type = machine?.type || (vmTemplate.manifest.spec.preference ? undefined : fromCluster);
  const model = cpu?.model || (architecture === "arm64" ? "host-passthrough" : cpuModel || "host-model");
  return { ...instance, architecture, domain: { ...instance.domain, machine: { type }, cpu: { ...cpu, model } } };
}

async function readSourceArchitecture(context: CheckContext): Promise<string | undefined> {
  const { manifest, namespace } = context.vmTemplate;
  for (const ref of manifest.spec.dataVolumeTemplates?.flatMap(({ spec }) => spec.sourceRef ?? []) ?? []) {
    const source = (await context.read(DataSources, { namespace: ref.namespace ?? namespace }))?.get(ref.name);
    const architecture = source?.metadata.labels?.["template.kubevirt.io/architecture"] ?? "";
    if (Object.hasOwn(MACHINE_TYPES, architecture)) return architecture;
  }
  return undefined;
}

/** Unless it is configured, it is the architecture of the host on which KubeVirt's operator runs. */
function getDefaultArchitecture({ spec, status }: KubeVirtInstall, hosts: Host[]): string {
  const configured = status?.defaultArchitecture ?? spec.configuration?.architectureConfiguration?.defaultArchitecture;
  const isPresent = (name: string): boolean => hosts.some(({ labels }) => labels[NodeLabel.arch] === name);
  return configured ?? Object.keys(MACHINE_TYPES).find(isPresent) ?? "amd64";
}

export function getLauncherLabelRequirements(
  instance: InstanceSpec,
  install: KubeVirtInstall | undefined,
): LabelRequirement[] {
  const { domain = {}, nodeSelector = {} } = instance;
  const fromCluster = getClusterRequirements(instance, install?.spec.configuration).filter(
    ({ key }) => !Object.hasOwn(nodeSelector, key),
  );
  const type = domain.machine?.type;
  const selectsMachineType = !/^v?(0|1\.[0-5])\./.test(install?.status?.observedKubeVirtVersion ?? "");
  const problem = `it does not support the machine type ${type}. Set domain.machine.type in the template to one that it does.`;
  const fromMachineType =
    type && selectsMachineType ? [{ key: `machine-type.node.kubevirt.io/${type}`, value: "true", problem }] : [];
  return [...fromCluster, ...fromMachineType, ...getCpuRequirements(instance), ...getCapabilityRequirements(instance)];
}

function getClusterRequirements(
  { architecture }: InstanceSpec,
  configuration: KubeVirtConfiguration = {},
): LabelRequirement[] {
  const { nodeSelectors = {}, featureGates = [] } = configuration.developerConfiguration ?? {};
  const requirements = Object.entries(nodeSelectors).map(([key, value]) => {
    const problem = `it lacks the label ${key}=${value}, which KubeVirt's nodeSelectors require for every VM. Label it, or select another host.`;
    return { key, value, problem };
  });
  const allowsAnyArchitecture =
    featureGates.includes("CrossArchitectureVirtualization") || Object.hasOwn(nodeSelectors, NodeLabel.arch);
  if (!architecture || allowsAnyArchitecture) return requirements;
  const problem = `it is not ${architecture}, as the VM is. Set architecture in the template, or select another host.`;
  return [{ key: NodeLabel.arch, value: architecture.toLowerCase(), problem }, ...requirements];
}

function getCpuRequirements({ domain }: InstanceSpec): LabelRequirement[] {
  const { model, features = [] } = domain?.cpu ?? {};
  const requirements = features.flatMap(({ name, policy }): LabelRequirement[] => {
    const key = CPU_FEATURE + name;
    if (policy === "forbid")
      return [
        {
          key,
          problem: `it has the CPU feature ${name}, which the template forbids. Allow it, or select another host.`,
        },
      ];
    const problem = `it lacks the CPU feature ${name}. Remove that from the template, or select another host.`;
    return !policy || policy === "require" ? [{ key, value: "true", problem }] : [];
  });
  if (!model || model === "host-passthrough") return requirements;
  if (model === "host-model") {
    const problem =
      "KubeVirt marks its CPU model as obsolete. Set domain.cpu.model in the template, or select another host.";
    return [{ key: "node-labeller.kubevirt.io/obsolete-host-model", problem }, ...requirements];
  }
  const problem = `it does not support the CPU model ${model}. Set domain.cpu.model in the template to one that it does.`;
  return [{ key: `cpu-model.node.kubevirt.io/${model}`, value: "true", problem }, ...requirements];
}

function getCapabilityRequirements({ domain = {} }: InstanceSpec): LabelRequirement[] {
  const { sev, snp, tdx } = domain.launchSecurity ?? {};
  const needed = {
    realtime: domain.cpu?.realtime,
    sev: sev ?? snp,
    "sev-es": sev?.policy?.encryptedState,
    "sev-snp": snp,
    tdx,
  };
  return Object.entries(needed).flatMap(([name, isNeeded]) => {
    const problem = `it cannot run ${name} guests. Enable that on it, or select another host.`;
    return isNeeded ? [{ key: `kubevirt.io/${name}`, value: "true", problem }] : [];
  });
}
