// What a Service asks for, as checked values. Nothing else of it reaches NGINX or the host.
import { isIPv4 } from "node:net";
import type { EventDetails } from "@nodeyard/kube";
import { GROUP, isCidr, type Service, toKey } from "@nodeyard/types";

export type Ingress = NonNullable<NonNullable<NonNullable<Service["status"]>["loadBalancer"]>["ingress"]>;

type Spec = NonNullable<Service["spec"]>;

export interface Port {
  protocol: "TCP" | "UDP";
  port: number;
  /** 0 if it has none. */
  nodePort: number;
}

export interface LoadBalancer {
  key: string;
  uid: string;
  createdAt: string;
  ports: Port[];
  /** Otherwise it gets no address, because traffic to one of its ports would be lost. */
  hasAllPorts: boolean;
  /** Its loadBalancerIP, as written. */
  requestedIp?: string;
  /** The addresses in its status. */
  ingressIps: string[];
  /** Empty for everyone. */
  sourceRanges: string[];
  /** Its source ranges exclude some clients. */
  isRestricted: boolean;
  /** Unless it has none, or internalTrafficPolicy lets only a node with a pod use it. */
  clusterIp?: string;
  isLocal: boolean;
  isSticky: boolean;
  usesProxyProtocol: boolean;
  /** One for each setting that cannot take effect. */
  warnings: EventDetails[];
}

export interface LoadBalancerStatus {
  ingress: Ingress;
  warnings: EventDetails[];
  /** Nothing is wrong, and there is no address yet. */
  isWaiting?: boolean;
  afterMs?: number;
}

/** A load balancer implementation. `ensure` and `remove` may be interrupted and called again. */
export interface BackEnd {
  ensure(service: Service, balancer: LoadBalancer): Promise<LoadBalancerStatus>;
  /** Whether it is known to be gone. */
  remove(service: Service): Promise<boolean>;
  /** Calls `onChange` with the key of each Service whose status may have changed. */
  run(onChange: (key: string) => void, signal: AbortSignal): Promise<void>;
}

export const FINALIZER = "service.kubernetes.io/load-balancer-cleanup";
export const PROXY_PROTOCOL_ANNOTATION = `${GROUP}/proxy-protocol`;
export const SOURCE_RANGES_ANNOTATION = "service.beta.kubernetes.io/load-balancer-source-ranges";

export function buildWarning(reason: string, message: string): EventDetails {
  return { type: "Warning", reason, message };
}

export function wantsLoadBalancer({ metadata, spec }: Service, ownClass: string | undefined): boolean {
  return spec?.type === "LoadBalancer" && spec.loadBalancerClass === ownClass && !metadata.deletionTimestamp;
}

export function parseLoadBalancer({ metadata, spec = {}, status }: Service): LoadBalancer {
  const { annotations = {}, uid = "", creationTimestamp: createdAt = "" } = metadata;
  const sourceRanges = readSourceRanges(spec, annotations);
  const { ports, warnings } = parsePorts(spec);
  const error = validateAddressing(spec, sourceRanges);
  return {
    key: toKey(metadata),
    uid,
    createdAt,
    ports: error ? [] : ports,
    hasAllPorts: !error && warnings.length === 0,
    requestedIp: spec.loadBalancerIP?.trim() || undefined,
    ingressIps: status?.loadBalancer?.ingress?.flatMap(({ ip }) => ip ?? []) ?? [],
    sourceRanges: error ? [] : sourceRanges,
    isRestricted: sourceRanges.length > 0 && !sourceRanges.some((range) => /^[\d.]+\/0+$/.test(range)),
    clusterIp: spec.internalTrafficPolicy === "Local" ? undefined : spec.clusterIPs?.find((ip) => isIPv4(ip)),
    isLocal: spec.externalTrafficPolicy === "Local",
    isSticky: spec.sessionAffinity === "ClientIP",
    usesProxyProtocol: annotations[PROXY_PROTOCOL_ANNOTATION] === "true",
    warnings: error
      ? [buildWarning("SyncLoadBalancerFailed", error)]
      : [...warnings, ...findUnsupported(spec, annotations)],
  };
}

function readSourceRanges({ loadBalancerSourceRanges: ranges }: Spec, annotations: Record<string, string>): string[] {
  const written = ranges?.length ? ranges : (annotations[SOURCE_RANGES_ANNOTATION]?.split(",") ?? []);
  return written.map((range) => range.trim()).filter(Boolean);
}

/** None of its ports is served. */
export function refuse(balancer: LoadBalancer, event: EventDetails): LoadBalancer {
  return { ...balancer, ports: [], hasAllPorts: false, warnings: [event] };
}

/** Why no port can be served. Serving it without its ranges would open it to everyone. */
function validateAddressing({ ipFamilies }: Spec, sourceRanges: string[]): string | undefined {
  if (!sourceRanges.every(isCidr))
    return "One of its source ranges is not a CIDR, so it is closed to everyone. Fix loadBalancerSourceRanges.";
  if (ipFamilies?.includes("IPv4") === false)
    return "It has only IPv6, and only IPv4 is balanced. Add IPv4 to ipFamilies.";
  if (sourceRanges.length > 0 && !sourceRanges.some((range) => isIPv4(range.split("/")[0] ?? "")))
    return "Its source ranges are all IPv6, and only IPv4 is balanced. Add an IPv4 range to loadBalancerSourceRanges.";
  return undefined;
}

/** Settings that have no effect, although the rest is served. */
function findUnsupported({ ipFamilies }: Spec, annotations: Record<string, string>): EventDetails[] {
  const messages = [
    ipFamilies?.includes("IPv6") && "Its ipFamilies has IPv6, and only IPv4 is balanced, so it gets no IPv6 address.",
    !["true", "false"].includes(annotations[PROXY_PROTOCOL_ANNOTATION] ?? "false") &&
      `Its annotation ${PROXY_PROTOCOL_ANNOTATION} has an unknown value, so no PROXY header is sent. Write "true" or "false".`,
  ];
  return messages.flatMap((message) => (message ? buildWarning("UnsupportedSetting", message) : []));
}

function parsePorts(spec: Spec): Pick<LoadBalancer, "ports" | "warnings"> {
  const [ports, warnings]: [Port[], EventDetails[]] = [[], []];
  for (const { protocol = "TCP", port, nodePort = 0 } of spec.ports ?? []) {
    if (protocol === "TCP" || protocol === "UDP") ports.push({ protocol, port, nodePort });
    else {
      const message = `Port ${port} is neither TCP nor UDP, so the Service gets no address. Move that port to a NodePort Service.`;
      warnings.push(buildWarning("SyncLoadBalancerFailed", message));
    }
  }
  return { ports, warnings };
}
