// What can be wrong with a cluster whose programs all run.
import { X509Certificate } from "node:crypto";
import { get } from "node:http";
import type { Client } from "@nodeyard/kube";
import { findCondition, isDeleting, type Node, Nodes } from "@nodeyard/types";
import { DAY_MS } from "../pki/certificates.ts";
import type { Keys } from "../pki/keys.ts";
import { compareVersions } from "../sidecar/changes.ts";

/** A new node's agent must first be pulled and started. */
const AGENT_GRACE_MS = 120_000;
/** An agent connects again after it or the server has restarted. */
const RECONNECT_GRACE_MS = 20_000;
const AUTHORITY_WARNING_MS = 365 * DAY_MS;
const TUNNEL_READINESS = "http://127.0.0.1:8134/readyz";

export interface NodeSummary {
  oldestKubelet?: string;
  expectsAgent: boolean;
}

/** The tenant writes its Nodes, so only a well-formed version is kept. */
export function addNode(summary: NodeSummary, node: Node, now: number): NodeSummary {
  const version = /^v1\.\d{1,3}\.\d{1,4}/.exec(node.status?.nodeInfo?.kubeletVersion ?? "")?.[0];
  const ready = findCondition(node, "Ready");
  const isSettled = ready?.status === "True" && now - Date.parse(ready.lastTransitionTime ?? "") > AGENT_GRACE_MS;
  return {
    oldestKubelet: [summary.oldestKubelet, version].flatMap((each) => each ?? []).sort(compareVersions)[0],
    // A Node that is being deleted stays Ready for a while after its machine has gone.
    expectsAgent: summary.expectsAgent || (isSettled && !isDeleting(node)),
  };
}

export async function summarizeNodes(tenant: Client, signal: AbortSignal): Promise<NodeSummary> {
  let summary: NodeSummary = { expectsAgent: false };
  for await (const { items } of tenant.listPages(Nodes, { pageSize: 20, signal }))
    for (const node of items) summary = addNode(summary, node, Date.now());
  return summary;
}

/** Not `fetch`, whose first call costs 10 MiB. */
export function hasAgent(): Promise<boolean> {
  return new Promise((resolve) => {
    const options = { agent: false, signal: AbortSignal.timeout(5000) };
    get(TUNNEL_READINESS, options, (reply) => resolve(reply.resume().statusCode === 200)).on("error", () =>
      resolve(false),
    );
  });
}

export class TunnelHealth {
  private missingSince?: number;

  /** Records one check, and says whether the tunnel is down. */
  observe(isAgentMissing: boolean, now: number): boolean {
    this.missingSince = isAgentMissing ? (this.missingSince ?? now) : undefined;
    return now - (this.missingSince ?? now) >= RECONNECT_GRACE_MS;
  }
}

export function describeAuthorityExpiry({ ca, frontProxyCa, etcdCa }: Keys, now: number): string | undefined {
  const end = Math.min(...[ca, frontProxyCa, etcdCa].map(({ cert }) => Date.parse(new X509Certificate(cert).validTo)));
  return end - now < AUTHORITY_WARNING_MS
    ? `A CA expires on ${new Date(end).toISOString().slice(0, 10)}, and is never rotated by itself. See docs/tenant-cluster.md#certificates.`
    : undefined;
}
