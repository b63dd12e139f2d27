// Decides by their labels which Prometheus samples are the tenant's, and rewrites those labels.
import type { NameLookup, NameMapping } from "../host/name-mapping.ts";

export interface FilterOptions {
  names: NameLookup;
  /** Without it, no node-level sample passes. */
  node?: { isReal: boolean; runningPods: number };
}

/**
 * The labels that a node-level sample may have. With any other it is dropped, so that a label which a future kubelet
 * adds cannot reveal another tenant.
 */
const NODE_LABELS = new Set(["mode", "node"]);

/** All other node-level families include every tenant's load. */
const LOAD_FREE_FAMILIES = /^((resource_|container_|machine_)?scrape_error|kubelet_node_name)$/;
const MACHINE_SIZE_FAMILIES = /^machine_(cpu_(physical_)?cores|cpu_sockets|memory_bytes|swap_bytes)$/;

/** They identify the host's hardware, and are emptied so that the machine's size can still be shown. */
const IDENTITY_LABELS = new Set(["boot_id", "machine_id", "system_uuid"]);

const LABEL = /([A-Za-z_]\w*)="((?:[^"\\]|\\.)*)"(?:,|$)/y;

/** Values stay escaped. Undefined if the text is not a whole, well-formed list. */
export function parseLabels(text: string): Map<string, string> | undefined {
  const labels = new Map<string, string>();
  for (LABEL.lastIndex = 0; LABEL.lastIndex < text.length;) {
    const [, name, value = ""] = LABEL.exec(text) ?? [];
    if (!name || labels.has(name)) return undefined;
    labels.set(name, value);
  }
  return labels;
}

export interface VisibleLabels {
  text: string;
  /** Whether the sample belongs to a pod or a claim, and not to the node. */
  hasOwner: boolean;
}

/** Takes the text between a sample's braces. Returns undefined if the sample is not for the tenant. */
export function filterLabels(text: string, { names }: FilterOptions): VisibleLabels | undefined {
  const labels = parseLabels(text);
  if (!labels) return undefined;
  const [namespace, pod, claim] = ["namespace", "pod", "persistentvolumeclaim"].map((name) => labels.get(name));
  if (namespace || pod || claim) {
    const [podNames, claimNames] = [pod ? names.findPod(pod) : undefined, claim ? names.findClaim(claim) : undefined];
    const owner = podNames ?? claimNames;
    if (namespace !== names.hostNamespace || !owner || (pod && !podNames) || (claim && !claimNames)) return undefined;
    if (podNames) renamePod(labels, podNames, namespace);
    if (claimNames) labels.set("persistentvolumeclaim", claimNames.tenant.name);
    labels.set("namespace", owner.tenant.namespace);
  } else if (!redactNodeLabels(labels)) {
    return undefined;
  }
  return { text: [...labels].map(([name, value]) => `${name}="${value}"`).join(","), hasOwner: !!namespace };
}

/** What follows the labels in a node-level sample, or undefined if the sample is not for the tenant. */
export function findNodeValue(family: string, value: string, { node }: FilterOptions): string | undefined {
  if (!node) return undefined;
  if (family === "kubelet_running_pods") return ` ${node.runningPods}`;
  return LOAD_FREE_FAMILIES.test(family) || (node.isReal && MACHINE_SIZE_FAMILIES.test(family)) ? value : undefined;
}

/** The host's name and UID also appear in cgroup paths, mount paths and the runtime's container names. */
function renamePod(labels: Map<string, string>, { host, tenant }: NameMapping, hostNamespace: string): void {
  const uid = tenant.uid ?? "";
  for (const [name, value] of labels) {
    if (name === "container" || name === "image") continue;
    const renamed = value.replaceAll(`_${host.name}_${hostNamespace}_`, `_${tenant.name}_${tenant.namespace}_`);
    // A cgroup may still be that of an earlier pod of this name, so any UID in it is replaced.
    labels.set(
      name,
      renamed.replace(/[0-9a-f]{8}([-_])(?:[0-9a-f]{4}\1){3}[0-9a-f]{12}/g, (_, separator: string) =>
        uid.replaceAll("-", separator),
      ),
    );
  }
  labels.set("pod", tenant.name);
}

/** Returns whether the labels are those of a node-level sample. */
function redactNodeLabels(labels: Map<string, string>): boolean {
  for (const [name, value] of labels) {
    if (IDENTITY_LABELS.has(name)) labels.set(name, "");
    else if (value && !NODE_LABELS.has(name) && !(name === "id" && value === "/")) return false;
  }
  return true;
}
