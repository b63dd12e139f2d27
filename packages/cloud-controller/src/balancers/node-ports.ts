import type { Patch } from "@nodeyard/kube";
import type { Service } from "@nodeyard/types";

export function hasNodePorts({ spec }: Service): boolean {
  return spec?.ports?.some(({ nodePort }) => nodePort) ?? false;
}

/** Turning the allocation off does not free the node ports that a Service already has. */
export function buildNodePortRemovalPatch({ metadata: { resourceVersion }, spec }: Service): Patch<Service> {
  const ports = spec?.ports?.map((port) => ({ ...port, nodePort: undefined }));
  return { metadata: { resourceVersion }, spec: { allocateLoadBalancerNodePorts: false, ports } };
}
