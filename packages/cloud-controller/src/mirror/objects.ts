// What a tenant's Service becomes on the host. The tenant chooses only among what the operator allows.
import type { Config } from "@nodeyard/config/cloud-controller";
import type { EventDetails } from "@nodeyard/kube";
import { formatShortList } from "@nodeyard/service";
import {
  BACK_END_ANNOTATION,
  buildOwnerReference,
  computeDigest,
  type EndpointSlice,
  GROUP,
  type Service,
  Services,
} from "@nodeyard/types";
import {
  buildWarning,
  type LoadBalancer,
  type Port,
  PROXY_PROTOCOL_ANNOTATION,
  SOURCE_RANGES_ANNOTATION,
} from "../balancers/load-balancer.ts";
import { SERVICE_NAME_LABEL } from "../context.ts";

export const MirrorAnnotation = {
  service: `${GROUP}/service`,
  uid: `${GROUP}/service-uid`,
  cluster: `${GROUP}/tenant-cluster`,
} as const;
export const MIRROR_LABEL = `${GROUP}/mirror-of`;
/** Matches the annotations that configure common load balancers. */
const BALANCER_SETTING = /load-?balancer|metallb|kube-vip|lbipam/i;

export interface MirrorScope {
  namespace: string;
  tenantName: string;
}

/** The digest includes the tenant, because a tenant that owns its etcd can choose a UID. */
export function getMirrorName({ tenantName }: MirrorScope, uid: string): string {
  return `lb-${computeDigest([tenantName, uid])}`;
}

function getPortName({ protocol, port }: Port): string {
  return `${protocol.toLowerCase()}-${port}`;
}

export function buildMirror(
  { metadata, spec }: Service,
  balancer: LoadBalancer,
  { host: config, nodePortsFirewalled }: Config["loadBalancer"],
  scope: MirrorScope & { cluster: string },
): { mirror: Service; warnings: EventDetails[] } {
  const isAllowed = (key: string): boolean =>
    config.allowedAnnotations.some((pattern) =>
      pattern.endsWith("*") ? key.startsWith(pattern.slice(0, -1)) : key === pattern,
    );
  const isOwn = (key: string): boolean =>
    key === BACK_END_ANNOTATION || Object.values<string>(MirrorAnnotation).includes(key);
  const copied = Object.entries(metadata.annotations ?? {}).filter(([key]) => isAllowed(key) && !isOwn(key));
  const annotations = {
    ...Object.fromEntries(copied),
    [MirrorAnnotation.service]: balancer.key,
    [MirrorAnnotation.uid]: balancer.uid,
    [MirrorAnnotation.cluster]: scope.cluster,
  };
  const mirror: Service = {
    metadata: {
      namespace: scope.namespace,
      name: getMirrorName(scope, balancer.uid),
      labels: { [MIRROR_LABEL]: scope.tenantName },
      annotations,
    },
    spec: {
      type: "LoadBalancer",
      loadBalancerClass: config.class,
      loadBalancerIP: balancer.requestedIp,
      // kube-proxy applies no source range to a node port.
      allocateLoadBalancerNodePorts: balancer.isRestricted && !nodePortsFirewalled ? false : undefined,
      loadBalancerSourceRanges: balancer.sourceRanges,
      sessionAffinity: balancer.isSticky ? "ClientIP" : "None",
      sessionAffinityConfig: balancer.isSticky ? spec?.sessionAffinityConfig : undefined,
      ports: balancer.ports.map((port) => ({
        name: getPortName(port),
        protocol: port.protocol,
        port: port.port,
        targetPort: port.nodePort,
      })),
    },
  };
  const warnings: EventDetails[] = [];
  const dropped = Object.keys(metadata.annotations ?? {}).filter(
    (key) => BALANCER_SETTING.test(key) && !isAllowed(key) && !isOwn(key) && key !== SOURCE_RANGES_ANNOTATION,
  );
  if (dropped.length > 0) {
    const message = `Its annotations ${formatShortList(dropped)} are not passed to the host, so they have no effect. Remove them, or ask the host's operator to add them to allowedAnnotations.`;
    warnings.push(buildWarning("UnsupportedSetting", message));
  }
  if (balancer.usesProxyProtocol && !isAllowed(PROXY_PROTOCOL_ANNOTATION)) {
    const message = `Its annotation ${PROXY_PROTOCOL_ANNOTATION} is not passed to the host, so no PROXY header is sent. Remove it, or ask the host's operator to allow it.`;
    warnings.push(buildWarning("UnsupportedSetting", message));
  }
  return { mirror, warnings };
}

export function buildEndpointSlice(mirror: Service, { ports }: LoadBalancer, addresses: string[]): EndpointSlice {
  const { namespace, name, labels } = mirror.metadata;
  const own = { [SERVICE_NAME_LABEL]: name, "endpointslice.kubernetes.io/managed-by": `cloud-controller.${GROUP}` };
  return {
    metadata: {
      namespace,
      name,
      labels: { [MIRROR_LABEL]: labels?.[MIRROR_LABEL] ?? "", ...own },
      ownerReferences: [buildOwnerReference(Services, mirror)],
    },
    addressType: "IPv4",
    ports: ports.map((port) => ({ name: getPortName(port), protocol: port.protocol, port: port.nodePort })),
    endpoints: addresses.map((address) => ({ addresses: [address], conditions: { ready: true } })),
  };
}
