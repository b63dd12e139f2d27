// The hosts, and the pods that take their room, cut down to what the scheduler looks at.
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
  tolerates,
  toSelector,
} from "@nodeyard/types";
import { requiredTermsOf } from "../blueprint/placement.ts";
import type { Selection } from "../site/survey.ts";
import { add, type Amounts, amountsOf } from "./amounts.ts";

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

export type Wishes = Pick<PodSpec, "nodeSelector" | "affinity" | "tolerations">;

export interface Occupant extends Pick<Pod, "metadata"> {
  host?: string;
  requests: Amounts;
  claimUid?: string;
  /** Of a launcher pod of ours. */
  limits?: Amounts;
  /** Of a launcher pod that has no host yet. */
  wishes?: Wishes;
}

export const Hosts = clusterScoped<Host>("v1", "Node");
export const Occupants = namespaced<Occupant>("v1", "Pod");

function essenceOf({ namespace, name, uid, resourceVersion }: ObjectMeta): ObjectMeta {
  return { namespace, name, uid, resourceVersion };
}

export const ALL_HOSTS: Selection<Host> = {
  trim: (node: Node) => ({
    metadata: essenceOf(node.metadata),
    name: node.metadata.name,
    labels: node.metadata.labels ?? {},
    taints: node.spec?.taints ?? [],
    isCordoned: node.spec?.unschedulable ?? false,
    isReady: isConditionTrue(node, "Ready"),
    isInMaintenance: node.metadata.annotations?.["harvesterhci.io/maintain-status"] !== undefined,
    maintenanceRequest: findMaintenanceRequest(node.metadata),
    allocatable: amountsOf(node.status?.allocatable),
  }),
  affectsMachines: (before, after) =>
    before.isCordoned !== after.isCordoned || before.maintenanceRequest !== after.maintenanceRequest,
};

function findMaintenanceRequest({ annotations = {} }: ObjectMeta): Host["maintenanceRequest"] {
  if (annotations["harvesterhci.io/drain-requested"] === undefined) return undefined;
  return annotations["harvesterhci.io/drain-forced"] === undefined ? "plain" : "forced";
}

export const ALL_OCCUPANTS: Selection<Occupant> = {
  fieldSelector: "status.phase!=Succeeded,status.phase!=Failed",
  trim({ metadata, spec = { containers: [] } }: Pod) {
    const { nodeName: host, nodeSelector, affinity, tolerations } = spec;
    const isLauncher = matchesSelector(toSelector(LAUNCHER_LABELS), metadata.labels);
    const claimUid = isLauncher ? metadata.labels?.[NodeyardLabel.claimUid] : undefined;
    return {
      metadata: essenceOf(metadata),
      host,
      requests: amountsOf(sumPodRequests(spec)),
      claimUid,
      limits: claimUid ? limitsOf(spec) : undefined,
      wishes: isLauncher && !host ? { nodeSelector, affinity, tolerations } : undefined,
    };
  },
};

function limitsOf({ containers, initContainers = [] }: PodSpec): Amounts {
  const running = [...containers, ...initContainers.filter(({ restartPolicy }) => restartPolicy === "Always")];
  return running.reduce<Amounts>((sum, { resources }) => add(sum, amountsOf(resources?.limits)), {});
}

/** A host must meet one of these whole. */
export function selectorsOf(wishes: Wishes): { labels: Selector; fields: Selector }[] {
  const terms = requiredTermsOf(wishes);
  return (terms.length > 0 ? terms : [{}]).map(({ matchExpressions = [], matchFields = [] }) => ({
    labels: [...toSelector(wishes.nodeSelector ?? {}), ...(matchExpressions as Selector)],
    fields: matchFields as Selector,
  }));
}

export function matching(hosts: Host[], wishes: Wishes): Host[] {
  const selectors = selectorsOf(wishes);
  return hosts.filter((host) =>
    selectors.some(
      ({ labels, fields }) =>
        matchesSelector(labels, host.labels) && matchesSelector(fields, { "metadata.name": host.name }),
    ),
  );
}

export function untoleratedTaint({ taints }: Host, { tolerations = [] }: Wishes): Taint | undefined {
  return taints.find(
    (taint) => taint.effect !== "PreferNoSchedule" && !tolerations.some((toleration) => tolerates(toleration, taint)),
  );
}
