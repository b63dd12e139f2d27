// What a machine's module is given.
import type { TofuType } from "@nodeyard/auto-nodes/node-types";
import {
  CAPACITY_TYPE_LABEL,
  ClaimAnnotation,
  isSpot,
  type Labels,
  type MachineClaim,
  type NodeProvider,
} from "@nodeyard/types";

/** The claim's override the type's, which override the provider's. A `*` that no pool has narrowed is dropped. */
export function mergeProperties(provider: NodeProvider, type: TofuType, claim: MachineClaim): Record<string, string> {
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

/** From the claim, because its type may have been edited since. A property of that name still holds for an on-demand machine. */
export function addCapacityType(properties: Labels, { spec }: MachineClaim): Labels {
  return {
    ...properties,
    [CAPACITY_TYPE_LABEL]: isSpot(spec) ? "spot" : (properties[CAPACITY_TYPE_LABEL] ?? "on-demand"),
  };
}

/** The keys of `var.vcluster` that come from a machine's claim and type. */
export function buildNodeValues(
  { metadata, spec }: MachineClaim,
  type: TofuType,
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
