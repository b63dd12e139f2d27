// Nodes and pods, trimmed to what the scheduler looks at.
import { getRequiredTerms } from "@nodeyard/auto-nodes/node-types";
import {
  clusterScoped,
  isConditionTrue,
  type Labels,
  LAUNCHER_LABELS,
  matchesSelector,
  namespaced,
  type Node,
  NodeyardLabel,
  type ObjectMeta,
  type Pod,
  type PodSpec,
  type Selector,
  sumPodRequests,
  type Taint,
  toSelector,
} from "@nodeyard/types";
import type { ListOptions } from "../cluster/reader.ts";
import { add, type Amounts, toAmounts } from "./amounts.ts";

export interface Host extends Pick<Node, "metadata"> {
  name: string;
  labels: Labels;
  taints: Taint[];
  isCordoned: boolean;
  isReady: boolean;
  isInMaintenance: boolean;
  /** Harvester has been asked for maintenance mode, and has not drained it yet. */
  maintenanceRequest?: "plain" | "forced";
  allocatable: Amounts;
}

export type SchedulingConstraints = Pick<PodSpec, "nodeSelector" | "affinity" | "tolerations">;

export interface PodUsage extends Pick<Pod, "metadata"> {
  host?: string;
  requests: Amounts;
  claimUid?: string;
  /** Set for the launcher pods of our machines. */
  limits?: Amounts;
  /** Set for a launcher pod that is not scheduled yet. */
  constraints?: SchedulingConstraints;
}

export const Hosts = clusterScoped<Host>("v1", "Node");
export const PodUsages = namespaced<PodUsage>("v1", "Pod");

function trimMetadata({ namespace, name, uid, resourceVersion }: ObjectMeta): ObjectMeta {
  return { namespace, name, uid, resourceVersion };
}

export const ALL_HOSTS: ListOptions<Host> = {
  trim: (node: Node) => ({
    metadata: trimMetadata(node.metadata),
    name: node.metadata.name,
    labels: node.metadata.labels ?? {},
    taints: node.spec?.taints ?? [],
    isCordoned: node.spec?.unschedulable ?? false,
    isReady: isConditionTrue(node, "Ready"),
    isInMaintenance: node.metadata.annotations?.["harvesterhci.io/maintain-status"] !== undefined,
    maintenanceRequest: findMaintenanceRequest(node.metadata),
    allocatable: toAmounts(node.status?.allocatable),
  }),
  affectsMachines: (before, after) =>
    before.isCordoned !== after.isCordoned || before.maintenanceRequest !== after.maintenanceRequest,
};

function findMaintenanceRequest({ annotations = {} }: ObjectMeta): Host["maintenanceRequest"] {
  if (annotations["harvesterhci.io/drain-requested"] === undefined) return undefined;
  return annotations["harvesterhci.io/drain-forced"] === undefined ? "plain" : "forced";
}

export const ACTIVE_PODS: ListOptions<PodUsage> = {
  fieldSelector: "status.phase!=Succeeded,status.phase!=Failed",
  trim({ metadata, spec = { containers: [] } }: Pod) {
    const { nodeName: host, nodeSelector, affinity, tolerations } = spec;
    const isLauncher = matchesSelector(toSelector(LAUNCHER_LABELS), metadata.labels);
    const claimUid = isLauncher ? metadata.labels?.[NodeyardLabel.claimUid] : undefined;
    return {
      metadata: trimMetadata(metadata),
      host,
      requests: toAmounts(sumPodRequests(spec)),
      claimUid,
      limits: claimUid ? sumPodLimits(spec) : undefined,
      constraints: isLauncher && !host ? { nodeSelector, affinity, tolerations } : undefined,
    };
  },
};

function sumPodLimits({ containers, initContainers = [] }: PodSpec): Amounts {
  const running = [...containers, ...initContainers.filter(({ restartPolicy }) => restartPolicy === "Always")];
  return running.reduce<Amounts>((sum, { resources }) => add(sum, toAmounts(resources?.limits)), {});
}

/** A host must match at least one of these selectors. */
export function getHostSelectors(constraints: SchedulingConstraints): { labels: Selector; fields: Selector }[] {
  const terms = getRequiredTerms(constraints);
  return (terms.length > 0 ? terms : [{}]).map(({ matchExpressions = [], matchFields = [] }) => ({
    labels: [...toSelector(constraints.nodeSelector ?? {}), ...(matchExpressions as Selector)],
    fields: matchFields as Selector,
  }));
}

export function selectHosts(hosts: Host[], constraints: SchedulingConstraints): Host[] {
  const selectors = getHostSelectors(constraints);
  return hosts.filter((host) =>
    selectors.some(
      ({ labels, fields }) =>
        matchesSelector(labels, host.labels) && matchesSelector(fields, { "metadata.name": host.name }),
    ),
  );
}
