// kube-proxy applies no source range to a node port. So a Service with ranges has none, and NGINX dials its cluster IP.
import type { Client, EventDetails, EventRecorder } from "@nodeyard/kube";
import { type Service, Services } from "@nodeyard/types";
import { buildWarning, type LoadBalancer, refuse } from "../balancers/load-balancer.ts";
import { buildNodePortRemovalPatch, hasNodePorts } from "../balancers/node-ports.ts";

const OPEN = "Its node ports would answer clients outside its source ranges";

interface ManagedFieldsEntry {
  operation?: string;
  fieldsV1?: { "f:spec"?: { "f:allocateLoadBalancerNodePorts"?: object; "f:ports"?: Record<string, object> } };
}

/** The result has a cluster IP only if its traffic goes there, and then its ports lead to that. */
export function routeBalancer(balancer: LoadBalancer, nodePortsFirewalled: boolean): LoadBalancer {
  const { ports, clusterIp, isRestricted } = balancer;
  const mustClose = isRestricted && !nodePortsFirewalled;
  if (!mustClose && ports.every(({ nodePort }) => nodePort)) return { ...balancer, clusterIp: undefined };
  if (clusterIp) return { ...balancer, ports: ports.map((port) => ({ ...port, nodePort: port.port })) };
  const message = `It ${mustClose ? "has source ranges, so it " : ""}is served without node ports, through its cluster IP. Set internalTrafficPolicy to Cluster.`;
  return refuse(balancer, buildWarning("SyncLoadBalancerFailed", message));
}

/** Takes away the node ports that the API server has allocated. Returns the refusal if the Service itself asks for some. */
export async function closeNodePorts(
  tenant: Client,
  events: EventRecorder,
  cached: Service,
): Promise<EventDetails | undefined> {
  if (!hasNodePorts(cached)) return undefined;
  // The cache has no managed fields.
  const service = await tenant.get(Services, cached.metadata);
  if (!service || service.metadata.resourceVersion !== cached.metadata.resourceVersion) return undefined;
  const field = findWrittenField(service);
  if (field) {
    const message = `${OPEN}, so it gets no address. Remove ${field}, or close node ports in a firewall and set loadBalancer.nodePortsFirewalled.`;
    return buildWarning("SourceRangesNotEnforced", message);
  }
  await tenant.patch(Services, service.metadata, buildNodePortRemovalPatch(service));
  await events.record(Services, service, {
    type: "Normal",
    reason: "ClosedNodePorts",
    message: `${OPEN}, so they are removed.`,
  });
  return undefined;
}

/** Whoever wrote it would write it again. Only an apply shows who wants the allocation: a create also owns the defaults. */
function findWrittenField({ metadata, spec }: Service): string | undefined {
  for (const { operation, fieldsV1 } of (metadata.managedFields ?? []) as ManagedFieldsEntry[]) {
    const { "f:ports": ports = {}, "f:allocateLoadBalancerNodePorts": allocation } = fieldsV1?.["f:spec"] ?? {};
    if (Object.values(ports).some((port) => "f:nodePort" in port)) return "nodePort from its ports";
    if (allocation && operation === "Apply" && spec?.allocateLoadBalancerNodePorts)
      return "allocateLoadBalancerNodePorts: true";
  }
  return undefined;
}
