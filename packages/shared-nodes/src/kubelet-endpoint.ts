// The addresses under which a tenant reaches a node's kubelet. node-syncer publishes them and kubelet-proxy answers them.
import { createHash } from "node:crypto";
import { DNS_LABEL, GROUP } from "@nodeyard/types";

/** On a node's Service: the tenant that it is for. */
export const KUBELET_SERVICE_LABEL = `${GROUP}/kubelet-proxy`;
/** On a node's Service: the node. A name can be too long for a label. */
export const KUBELET_SERVICE_ANNOTATION = `${GROUP}/node`;

/** The name itself if it is one DNS label, and else one that no other name gives. */
export function toDnsLabel(nodeName: string): string {
  if (nodeName.length <= 63 && DNS_LABEL.test(nodeName)) return nodeName;
  const digest = createHash("sha256").update(nodeName).digest("hex");
  return `${nodeName.replaceAll(".", "-").slice(0, 52)}-${digest.slice(0, 10)}`;
}

/** One label under the domain, so that one wildcard certificate covers every node. */
export function getKubeletHostname(nodeName: string, domain: string): string {
  return `${toDnsLabel(nodeName)}.${domain}`;
}
