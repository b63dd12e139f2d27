// What a Service asks for, as checked values. Nothing else of it reaches NGINX or the host.
import type { Notice } from "@nodeyard/kube";
import { GROUP, keyOf, type Service } from "@nodeyard/types";
import { isCidr } from "../addresses.ts";

export type Ingress = NonNullable<NonNullable<NonNullable<Service["status"]>["loadBalancer"]>["ingress"]>;

export interface Port {
  protocol: "TCP" | "UDP";
  port: number;
  nodePort: number;
}

export interface Balancer {
  key: string;
  uid: string;
  createdAt: string;
  ports: Port[];
  /** Empty for everyone. */
  sourceRanges: string[];
  isLocal: boolean;
  isSticky: boolean;
  usesProxyProtocol: boolean;
  /** What it asks for and cannot have. */
  warnings: Notice[];
}

export interface Standing {
  ingress: Ingress;
  warnings: Notice[];
  /** Nothing is wrong, and there is no address yet. */
  isWaiting?: boolean;
  afterMs?: number;
}

/** One way to balance. Either call may be cut short and made again. */
export interface BackEnd {
  ensure(service: Service, balancer: Balancer): Promise<Standing>;
  /** Whether it is known to be gone. */
  remove(service: Service): Promise<boolean>;
  /** Tells of Services, by key, whose standing may have changed. */
  run(onChange: (key: string) => void, signal: AbortSignal): Promise<void>;
}

export const FINALIZER = "service.kubernetes.io/load-balancer-cleanup";
/** Names the back end that serves a Service. The finalizer proves nothing, because every cloud controller uses it. */
export const MARK = `${GROUP}/load-balancer`;
const PROXY_PROTOCOL = `${GROUP}/proxy-protocol`;
const SOURCE_RANGES = "service.beta.kubernetes.io/load-balancer-source-ranges";

export function warning(reason: string, message: string): Notice {
  return { type: "Warning", reason, message };
}

export function wantsBalancer({ metadata, spec }: Service, ownClass: string | undefined): boolean {
  return spec?.type === "LoadBalancer" && spec.loadBalancerClass === ownClass && !metadata.deletionTimestamp;
}

export function balancerOf({ metadata, spec = {} }: Service): Balancer {
  const { annotations = {}, uid = "", creationTimestamp: createdAt = "" } = metadata;
  const written = spec.loadBalancerSourceRanges?.length
    ? spec.loadBalancerSourceRanges
    : (annotations[SOURCE_RANGES]?.split(",") ?? []);
  const sourceRanges = written.map((range) => range.trim()).filter(Boolean);
  const { ports, warnings } = portsOf(spec);
  // Serving it without its ranges would open it to everyone.
  const obstacle = sourceRanges.every(isCidr)
    ? spec.ipFamilies?.includes("IPv4") === false &&
      "It has only IPv6, and only IPv4 is balanced. Add IPv4 to ipFamilies."
    : "One of its source ranges is no CIDR, so it is closed to everyone. Mend loadBalancerSourceRanges.";
  return {
    key: keyOf(metadata),
    uid,
    createdAt,
    ports: obstacle ? [] : ports,
    sourceRanges: obstacle ? [] : sourceRanges,
    isLocal: spec.externalTrafficPolicy === "Local",
    isSticky: spec.sessionAffinity === "ClientIP",
    usesProxyProtocol: annotations[PROXY_PROTOCOL] === "true",
    warnings: obstacle ? [warning("SyncLoadBalancerFailed", obstacle)] : warnings,
  };
}

function portsOf(spec: NonNullable<Service["spec"]>): Pick<Balancer, "ports" | "warnings"> {
  const [ports, warnings]: [Port[], Notice[]] = [[], []];
  for (const { protocol = "TCP", port, nodePort } of spec.ports ?? []) {
    const refuse = (cause: string): number => warnings.push(warning("SyncLoadBalancerFailed", `Port ${port} ${cause}`));
    if (protocol !== "TCP" && protocol !== "UDP") refuse("is neither TCP nor UDP, and is left out.");
    else if (nodePort) ports.push({ protocol, port, nodePort });
    else refuse("has no node port to send traffic to. Set allocateLoadBalancerNodePorts to true.");
  }
  return { ports, warnings };
}
