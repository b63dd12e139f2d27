// The options of one node type, merged from the NodeProvider, the type and their properties.
import { formatPath, toProblems } from "@nodeyard/config";
import {
  field,
  type KubeVirtSpec,
  type Labels,
  NodeLabel,
  type NodeProvider,
  type Selector,
  type Toleration,
} from "@nodeyard/types";
import * as z from "zod";
import { checkClusterRef } from "../cluster-ref.ts";
import { applyMergePatch } from "../merge-patch.ts";
import { PermanentFailure } from "../permanent-failure.ts";

export type Platform = "kubeVirt" | "harvester";
export type VmType = KubeVirtSpec["nodeTypes"][number];

type TypeFields = Omit<KubeVirtSpec, "clusterRef" | "nodeTypes" | "deploy" | "virtualMachineTemplate">;

export interface VmOptions extends Omit<TypeFields, "hostSelector" | "tolerations"> {
  platform: Platform;
  namespace: string;
  resources: NonNullable<VmType["resources"]>;
  template: unknown;
  hostSelector: Selector;
  tolerations: Toleration[];
  /** The zone that the claim was made for. */
  zone?: string;
  maxCapacity?: number;
  /** The property kubernetes.io/arch, which may be a list. */
  architecture?: string;
}

const PROPERTY_PREFIX = "kubevirt.vcluster.com/";

/** vCluster's properties that have a field here. */
const PROPERTY_FIELDS = new Map<string, keyof TypeFields>([
  ["image-url", "image"],
  ["image-datasource", "dataSource"],
  ["root-disk-size", "diskSize"],
  ["network-attachment-definition", "network"],
]);

/** What the CRD cannot check. */
const fieldsSchema = z.object({
  diskSize: field.quantity.optional(),
  hostSelector: z.array(field.expression).default([]),
  tolerations: z.array(field.toleration).default([]),
});

export class InvalidTemplateError extends PermanentFailure {
  constructor(message: string) {
    super("InvalidTemplate", message);
  }
}

export function getProviderSpec({ metadata, spec }: NodeProvider): KubeVirtSpec & { platform: Platform } {
  if (spec.kubeVirt) return { ...spec.kubeVirt, platform: "kubeVirt" };
  if (spec.harvester) return { ...spec.harvester, platform: "harvester" };
  throw new Error(`NodeProvider ${metadata.name} has neither spec.kubeVirt nor spec.harvester`);
}

export function getNodeType(provider: NodeProvider, typeName: string): VmType {
  const type = getProviderSpec(provider).nodeTypes.find(({ name }) => name === typeName);
  if (type) return type;
  throw new PermanentFailure("UnknownType", `Node type ${typeName} was removed before the VM was built.`);
}

/** A claim's properties win over its type, and the type over the provider. */
export function resolveVmOptions(provider: NodeProvider, type: VmType, claimProperties: Labels = {}): VmOptions {
  const spec = getProviderSpec(provider);
  checkClusterRef(spec.clusterRef);
  const layers = [
    parseProperties(provider.spec.properties),
    spec,
    parseProperties(type.properties),
    type,
    parseProperties(claimProperties),
  ];
  const fields = layers.reduce<TypeFields>(overlay, {});
  const parsed = fieldsSchema.safeParse(fields, { reportInput: true });
  if (!parsed.success) {
    const [problem] = toProblems(fieldsSchema, parsed.error.issues);
    throw new InvalidTemplateError(`${formatPath(problem?.path ?? [])}: ${problem?.message}`);
  }
  const base = type.virtualMachineTemplate ?? spec.virtualMachineTemplate ?? {};
  const { image, dataSource, storageClassName, network, devices, instancetype, ignore } = fields;
  return {
    ...parsed.data,
    platform: spec.platform,
    namespace: spec.clusterRef.namespace,
    resources: type.resources ?? {},
    template: applyMergePatch(base, type.mergeVirtualMachineTemplate ?? {}),
    zone: claimProperties[NodeLabel.zone] ?? claimProperties.zone,
    maxCapacity: type.maxCapacity,
    architecture: { ...provider.spec.properties, ...type.properties, ...claimProperties }[NodeLabel.arch],
    image,
    dataSource,
    storageClassName,
    network,
    devices,
    instancetype,
    ignore,
  };
}

/** `image` and `dataSource` are alternatives, so either replaces both. */
function overlay(lower: TypeFields, upper: TypeFields): TypeFields {
  const hasSource = upper.image !== undefined || upper.dataSource !== undefined;
  return { ...lower, ...(hasSource && { image: undefined, dataSource: undefined }), ...upper };
}

function parseProperties(properties: Labels = {}): TypeFields {
  const prefixed = Object.entries(properties).filter(([key]) => key.startsWith(PROPERTY_PREFIX));
  return Object.fromEntries(
    prefixed.map(([key, value]) => {
      const name = PROPERTY_FIELDS.get(key.slice(PROPERTY_PREFIX.length));
      if (!name)
        throw new InvalidTemplateError(`The property ${key} is not supported. Use virtualMachineTemplate instead.`);
      return [name, value];
    }),
  );
}
