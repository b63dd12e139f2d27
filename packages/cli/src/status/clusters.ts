import { type ConfigMap, getErrorMessage, parseTenantClusterStatus, type Pod, toKey } from "@nodeyard/types";
import { toClusterRef } from "../hosted/find.ts";
import {
  buildClusterState,
  type ClusterRef,
  isClusterReady,
  isPodReady,
  listNotReadyReasons,
  listPodReports,
  listProblems,
} from "../hosted/state.ts";
import { sanitize } from "../terminal.ts";

export interface ClusterObjects {
  statuses: ConfigMap[];
  pods: Pod[];
  /** The namespaces whose pods the user may not list. */
  forbidden: string[];
}

export interface ClusterRow extends ClusterRef {
  phase: "Available" | "Pending" | "Unknown";
  message: string;
  version?: string;
  /** Absent if that is the version that runs. */
  wantedVersion?: string;
  endpoint?: string;
  etcdMembers?: number;
  etcdMembersReady?: number;
  lastBackup?: string;
  problems: string[];
}

export function buildClusterRows({ statuses, pods, forbidden }: ClusterObjects, namespace?: string): ClusterRow[] {
  const rows = statuses.flatMap((configMap): ClusterRow | [] => {
    const ref = toClusterRef(configMap);
    if (!ref || (namespace && ref.namespace !== namespace)) return [];
    try {
      return buildClusterRow(ref, configMap, forbidden.includes(ref.namespace) ? undefined : pods);
    } catch (error) {
      // One ConfigMap that was edited by hand must not hide the rest of the host.
      const message = sanitize(`The ConfigMap ${configMap.metadata.name} cannot be read: ${getErrorMessage(error)}`);
      return { ...ref, phase: "Unknown", message, problems: [] };
    }
  });
  return rows.sort((a, b) => toKey(a).localeCompare(toKey(b)));
}

function buildClusterRow(ref: ClusterRef, configMap: ConfigMap, pods: Pod[] | undefined): ClusterRow {
  const status = parseTenantClusterStatus(configMap);
  const { version: wanted, etcdMembers } = status.spec ?? {};
  const { version, endpoint } = status.cluster ?? {};
  const common = { ...ref, version, wantedVersion: wanted === version ? undefined : wanted, endpoint, etcdMembers };
  if (!pods) {
    const message = "You may not list the pods of its namespace, which show whether its reports are current.";
    return { ...common, phase: "Unknown", message, problems: [] };
  }
  const state = buildClusterState(ref, status, pods);
  const backups = listPodReports(state).flatMap(({ lastBackup }) => lastBackup ?? []);
  return {
    ...common,
    phase: isClusterReady(state) ? "Available" : "Pending",
    message: sanitize(listNotReadyReasons(state).join(" ")) || "Ready.",
    etcdMembersReady: state.etcdPods.filter(isPodReady).length,
    lastBackup: backups.sort((a, b) => a.localeCompare(b)).at(-1),
    problems: listProblems(state).map(sanitize),
  };
}
