// The plan that the controller writes for the proxies, and the Leases in which they report. Both sides validate the plan.
import { GROUP, isCidr } from "@nodeyard/types";
import * as z from "zod";

const port = z.int().min(1).max(65_535);

const listener = z.object({
  /** Of the Service. */
  uid: z.string(),
  protocol: z.enum(["TCP", "UDP"]),
  port,
  /** The port of the targets: a node port, or that of a cluster IP. */
  nodePort: port,
  /** Default: the plan's. */
  targets: z.array(z.ipv4()).optional(),
  sourceRanges: z.array(z.string().refine(isCidr)),
  isSticky: z.boolean(),
  usesProxyProtocol: z.boolean(),
  /** The nodes on which a pod has the port. */
  except: z.array(z.string()),
  /** The nodes that have the Service's loadBalancerIP. Default: all. */
  only: z.array(z.string()).optional(),
});

const planSchema = z.object({ targets: z.array(z.ipv4()), listeners: z.array(listener) });
export type Plan = z.infer<typeof planSchema>;
export type Listener = z.infer<typeof listener>;

export const PLAN_KEY = "plan.json";

export function getPlanName(tenantName: string): string {
  return `cloud-controller-${tenantName}-plan`;
}

export function parsePlan(data: Record<string, string> | undefined): Plan | undefined {
  try {
    return planSchema.parse(JSON.parse(data?.[PLAN_KEY] ?? ""));
  } catch {
    return undefined;
  }
}

export function formatSocket({ protocol, port }: Pick<Listener, "protocol" | "port">): string {
  return `${protocol}/${port}`;
}

export function isPlannedOn({ except, only }: Listener, node: string): boolean {
  return !except.includes(node) && (only?.includes(node) ?? true);
}

/** A proxy holds a Lease with this label, whose holder is its node. */
export const PROXY_LABEL = `${GROUP}/proxy-of`;
/** On that Lease: the sockets that it serves, and those that something else on its node has. */
export const ProxyAnnotation = { serving: `${GROUP}/serving`, busy: `${GROUP}/busy` } as const;
export const PROXY_LEASE_SECONDS = 10;
