// What a back end would offer for each node type, as far as the NodeProvider alone tells.
import {
  addArchitecture,
  buildClusterApiOffer,
  buildDeclaredOffer,
  buildVmTemplate,
  checkClusterRef,
  checkDeclaredSize,
  computeInlineRevision,
  computeTemplateHash,
  getGuestResources,
  getNodeTemplate,
  getProviderSpec,
  type Offer,
  PermanentFailure,
  resolveVmOptions,
  type TofuType,
  type VmType,
} from "@nodeyard/auto-nodes/node-types";
import { type ClusterApiSpec, computeDigest, type NodeProvider, type NodeTypeSpec } from "@nodeyard/types";

/** What a provider looks up, and the command cannot. */
export type Lookup = "GitSource" | "Instancetype" | "InfrastructureCluster" | "CustomSettings";

export interface PredictedOffer {
  offer: Offer;
  /** The settings from which each lookup starts. While they stay, so does its result. */
  lookups: Partial<Record<Lookup, unknown>>;
  /** A digest of all that decides whether a machine can be built. */
  buildDigest: string;
  /** How many SSH hosts it lists. */
  hosts?: number;
}

type Prediction = Omit<PredictedOffer, "buildDigest">;

export function predictOffers(provider: NodeProvider): PredictedOffer[] {
  const { terraform, ssh, bcm } = provider.spec;
  if (terraform) return predictEach(terraform, (type) => predictTofuOffer(provider, type));
  if (ssh) return predictEach(ssh, predictSshOffer);
  if (provider.spec.custom) return predictEach(provider.spec.custom, (type) => predictCustomOffer(provider, type));
  if (bcm) return predictEach(bcm, (type) => predictSshOffer({ ...type, hosts: type.nodes }));
  if (provider.spec.clusterAPI) return predictClusterApiOffers(provider.spec.clusterAPI);
  return predictEach(getProviderSpec(provider), (type) => predictVmOffer(provider, type));
}

function predictEach<Type extends NodeTypeSpec>(
  { nodeTypes, ...shared }: { nodeTypes: Type[] },
  predict: (type: Type) => Prediction,
): PredictedOffer[] {
  return nodeTypes.map((type) => {
    const labelling = { cost: 0, maxCapacity: 0, displayName: 0, metadata: 0, properties: 0, overhead: 0 };
    const buildDigest = computeDigest([shared, { ...type, ...labelling }]);
    try {
      return { ...predict(type), buildDigest };
    } catch (error) {
      if (!(error instanceof PermanentFailure)) throw error;
      const offer = { ...buildDeclaredOffer(type), available: 0, reason: error.reason, message: error.message };
      return { offer, lookups: {}, buildDigest };
    }
  });
}

/** With a module in git, the hash is not the provider's. It still changes with the type's properties, as that one does. */
function predictTofuOffer(provider: NodeProvider, type: TofuType): Prediction {
  checkDeclaredSize(type);
  const { inline, git } = getNodeTemplate(provider, type);
  if (inline === undefined && !git)
    throw new PermanentFailure("InvalidTemplate", "A template has neither inline nor git. Add one.");
  const revision = inline === undefined ? undefined : computeInlineRevision(inline);
  return {
    offer: { ...buildDeclaredOffer(type), templateHash: computeTemplateHash(provider, type, revision) },
    lookups: git ? { GitSource: { ...git, fetchInterval: undefined } } : {},
  };
}

function predictSshOffer(type: NodeTypeSpec & { hosts?: unknown[] }): Prediction {
  checkDeclaredSize(type);
  if (!type.hosts?.length) throw new PermanentFailure("NoHosts", `Node type ${type.name} has no hosts.`);
  return { offer: buildDeclaredOffer(type), lookups: {}, hosts: type.hosts.length };
}

function predictCustomOffer({ spec }: NodeProvider, type: NodeTypeSpec & { settings?: object }): Prediction {
  const offer = { ...buildDeclaredOffer(type), properties: { ...spec.properties, ...type.properties } };
  return { offer, lookups: { CustomSettings: [spec.custom?.kind, spec.custom?.settings, type.settings] } };
}

function predictClusterApiOffers(spec: ClusterApiSpec): PredictedOffer[] {
  return predictEach(spec, (type) => {
    checkClusterRef(spec.clusterRef);
    return { offer: buildClusterApiOffer(spec, type), lookups: {} };
  });
}

function predictVmOffer(provider: NodeProvider, type: VmType): Prediction {
  const vmTemplate = buildVmTemplate(resolveVmOptions(provider, type));
  const { instancetype, template } = vmTemplate.manifest.spec;
  const { clusterRef } = getProviderSpec(provider);
  const { cpu, memory } = type.resources ?? {};
  const offer = {
    ...buildDeclaredOffer(type),
    properties: addArchitecture(provider, type, { vmTemplate }),
    templateHash: vmTemplate.hash,
    ...(!instancetype && { resources: getGuestResources(vmTemplate, template.spec.domain) }),
  };
  const lookups = {
    ...(instancetype && { Instancetype: { instancetype, clusterRef, cpu, memory } }),
    // That cluster's default applies to a type that names no architecture.
    ...(!vmTemplate.architecture && { InfrastructureCluster: clusterRef.kubeconfigSecretRef ?? "host" }),
  };
  return { offer, lookups };
}
