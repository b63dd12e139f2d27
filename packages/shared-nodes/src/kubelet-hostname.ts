// The hostname at which a tenant reaches a node's kubelet. node-syncer publishes it, and kubelet-proxy serves it.
import { createHash } from "node:crypto";
import { DNS_LABEL } from "@nodeyard/types";

/** The name itself if it is a DNS label. Otherwise it is shortened, and a hash keeps it unique. */
export function toDnsLabel(nodeName: string): string {
  if (nodeName.length <= 63 && DNS_LABEL.test(nodeName)) return nodeName;
  const digest = createHash("sha256").update(nodeName).digest("hex");
  return `${nodeName.replaceAll(".", "-").slice(0, 52)}-${digest.slice(0, 10)}`;
}

/** One label under the domain, so that one wildcard certificate covers every node. */
export function getKubeletHostname(nodeName: string, domain: string): string {
  return `${toDnsLabel(nodeName)}.${domain}`;
}
