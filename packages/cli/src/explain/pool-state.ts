// What the tenant and the host know about one pool.
import { DEPRECATED_LABELS } from "@nodeyard/auto-nodes/pools";
import {
  CAPACITY_TYPE_LABEL,
  GROUP,
  type LabelValues,
  type MachineClaim,
  type MachineClass,
  NODE_POOL_LABEL,
  type NodeClaim,
  NodeLabel,
  type NodePool,
  type NodeProvider,
  type PoolReport,
  type ReportedType,
  RESERVATION_LABEL,
  type ResourceQuota,
  satisfies,
} from "@nodeyard/types";
import { findPoolOutage, findProviderOutage, type Outage } from "../outages.ts";
import type { ReportedPool } from "../pool-reports.ts";
import { NODE_NAME_KEY } from "./constraints.ts";

export interface PoolState {
  nodePool: NodePool;
  /** Absent if the user may not list the classes. */
  class?: { status?: MachineClass["status"] };
  /** Only while it is current. */
  report?: PoolReport;
  provider?: NodeProvider;
  /** Its shim, its Karpenter or the shim's link to the tenant is out. */
  shimOutage?: Outage;
  providerOutage?: Outage;
  nodeClaims: NodeClaim[];
  /** Absent if the user may not list them. They include other pools'. */
  claims?: MachineClaim[];
  /** Those in the namespace of its claims. */
  quotas: ResourceQuota[];
}

export interface PoolObjects extends Pick<PoolState, "nodeClaims" | "claims" | "quotas"> {
  nodePools: NodePool[];
  machineClasses?: MachineClass[];
  /** The UID of the tenant's kube-system namespace. */
  clusterId?: string;
  /** Of all the host's tenants. */
  reports: ReportedPool[];
  providers: NodeProvider[];
  nowMs: number;
}

export function buildPoolStates(objects: PoolObjects): PoolState[] {
  const { nodePools, machineClasses, clusterId, reports, providers, claims, quotas, nowMs } = objects;
  const own = reports.filter(({ cluster }) => cluster !== undefined && cluster === clusterId);
  return nodePools.map((nodePool) => {
    const className = nodePool.spec.template.spec.nodeClassRef.name;
    const machineClass = machineClasses?.find(({ metadata }) => metadata.name === className);
    const report = own.find(({ name }) => name === className);
    const providerName = report?.provider ?? machineClass?.spec.providerRef;
    const provider = providers.find(({ metadata }) => metadata.name === providerName);
    // A shim that has never reached its tenant cannot say which cluster that is. Only a single match is taken for it.
    const unplaced = reports.filter(
      (each) => !each.cluster && each.name === className && each.provider === providerName,
    );
    const reporter = own.length === 0 && unplaced.length === 1 ? unplaced[0] : report;
    const shimOutage = reporter && findPoolOutage(reporter, { providers: [], nowMs });
    return {
      nodePool,
      class: machineClasses && { status: machineClass?.status },
      report: shimOutage ? undefined : report,
      provider,
      shimOutage,
      providerOutage: provider && findProviderOutage(provider, nowMs),
      nodeClaims: objects.nodeClaims.filter(
        ({ metadata }) => metadata.labels?.[NODE_POOL_LABEL] === nodePool.metadata.name,
      ),
      claims,
      quotas,
    };
  });
}

/** No label can have this value, as no selector can know a new node's name. */
export const NEW_NODE_NAME = "(a new name)";

/** Of a new node of the pool. Without a type, a label that the NodePool does not fix could have any value. */
export function getLabelValues(written: string, { metadata, spec }: NodePool, type?: ReportedType): LabelValues {
  const key = DEPRECATED_LABELS.get(written) ?? written;
  const fixed = new Map(
    Object.entries({
      ...spec.template.metadata?.labels,
      [NODE_POOL_LABEL]: metadata.name,
      [`${GROUP}/machineclass`]: spec.template.spec.nodeClassRef.name,
      "karpenter.sh/registered": "true",
      "karpenter.sh/initialized": "true",
      [NodeLabel.hostname]: NEW_NODE_NAME,
      [NODE_NAME_KEY]: NEW_NODE_NAME,
    }),
  ).get(key);
  if (fixed !== undefined) return [fixed];
  if (!type || key === RESERVATION_LABEL || (key === CAPACITY_TYPE_LABEL && !type.labels[key])) return "any";
  // A tenant's own NodePool can narrow a type's values, and can offer a label of its own.
  const requirements = spec.template.spec.requirements.filter((requirement) => requirement.key === key);
  const own = key === NodeLabel.instanceType ? [type.name] : Object.hasOwn(type.labels, key) && type.labels[key];
  if (!own && requirements.some(({ operator }) => operator === "Exists")) return "any";
  const values: (string | undefined)[] =
    own || (requirements.find(({ operator }) => operator === "In")?.values ?? [undefined]);
  return values.filter((value) => requirements.every((requirement) => satisfies(requirement, value)));
}

/** The values that new nodes of the pool are known to be able to have. */
export function listKnownValues(key: string, { nodePool, report }: PoolState): (string | undefined)[] {
  return (report?.types ?? [undefined]).flatMap((type) => {
    const values = getLabelValues(key, nodePool, type);
    return values === "any" ? [] : values;
  });
}
