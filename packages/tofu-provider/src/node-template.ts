// What a machine's module is, and what it is given.
import { PermanentFailure } from "@nodeyard/provider";
import {
  ClaimAnnotation,
  computeDigest,
  isLabelValue,
  type Labels,
  type MachineClaim,
  type ModuleTemplate,
  type NodeProvider,
  type TerraformSpec,
} from "@nodeyard/types";
import { CREDENTIALS_PROPERTY } from "./stacks/credentials.ts";

export type NodeType = TerraformSpec["nodeTypes"][number];

export function getNodeTemplate(provider: NodeProvider, type: NodeType): ModuleTemplate {
  const base = provider.spec.terraform?.nodeTemplate;
  const { inline, git, timeout = base?.timeout } = type.nodeTemplate ?? {};
  if ((inline ?? git ?? base) === undefined)
    throw new PermanentFailure("InvalidTemplate", `Node type ${type.name} has no nodeTemplate. Add one.`);
  return (inline ?? git) === undefined ? { ...base, timeout } : { inline, git, timeout };
}

/** The claim's override the type's, which override the provider's. A `*` that no pool has narrowed is dropped. */
export function mergeProperties(provider: NodeProvider, type: NodeType, claim: MachineClaim): Record<string, string> {
  const builtIn = { "vcluster.com/node-type": type.name, "node.kubernetes.io/instance-type": type.name };
  const all = Object.entries({ ...builtIn, ...provider.spec.properties, ...type.properties, ...claim.spec.properties });
  const properties = Object.fromEntries(all.filter(([, value]) => value !== "*"));
  for (const name of ["zone", "region"]) {
    const [short, long] = [properties[name], properties[`topology.kubernetes.io/${name}`]];
    const value = short ?? long;
    if (value !== undefined)
      Object.assign(properties, { [name]: value, [`topology.kubernetes.io/${name}`]: long ?? value });
  }
  return properties;
}

/** The keys of `var.vcluster` that come from a machine's claim and type. */
export function buildNodeValues(
  { metadata, spec }: MachineClaim,
  type: NodeType,
  properties: Labels,
  userData: string,
): object {
  const resources = Object.fromEntries(
    Object.entries({ pods: 110, ...type.resources }).map(([key, amount]) => [key, String(amount)]),
  );
  return {
    userData,
    // Modules use it as an image's tag, which a suffix such as +k3s1 would break.
    kubeVersion: metadata.annotations?.[ClaimAnnotation.version]?.split("+")[0],
    nodeClaim: {
      metadata: { namespace: metadata.namespace, name: metadata.name, uid: metadata.uid },
      spec: { ...spec, properties, vClusterRef: spec.tenant },
    },
    nodeType: {
      metadata: { ...type.metadata, name: type.name },
      spec: { providerRef: spec.providerRef, resources, properties },
    },
  };
}

/** A change of it replaces the type's nodes. */
export function computeTemplateHash(provider: NodeProvider, type: NodeType, revision: string | undefined): string {
  return computeDigest([revision, getNonLabelProperties(provider, type)]);
}

/** The properties that are not valid labels, such as an image's URL. The shim itself notices a change of the others. */
function getNonLabelProperties(provider: NodeProvider, type: NodeType): Record<string, string> {
  const isNonLabel = ([key, value]: [string, string]): boolean =>
    key !== CREDENTIALS_PROPERTY && value !== "*" && !value.split(",").every((part) => isLabelValue(part.trim()));
  return Object.fromEntries(Object.entries({ ...provider.spec.properties, ...type.properties }).filter(isNonLabel));
}
