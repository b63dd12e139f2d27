import { getTenantClusterNames, type Pod, type TenantClusterStatus } from "@nodeyard/types";
import { buildClusterState, type ClusterState } from "./state.ts";

export const DEMO = { namespace: "team", name: "demo" };
export const READY = { phase: "Running", conditions: [{ type: "Ready", status: "True" }] };
export const JOINABLE = { version: "v1.34.3", endpoint: "lb:443", restoreId: 0, isJoinable: true, problems: [] };

/** A pod of the cluster DEMO. It is etcd's if its name says so. */
export function buildPod(name: string, status: Pod["status"] = READY, metadata: Partial<Pod["metadata"]> = {}): Pod {
  const { etcdPods, controlPlanePods } = getTenantClusterNames(DEMO.name);
  const labels = name.includes("etcd") ? etcdPods : controlPlanePods;
  return { metadata: { namespace: DEMO.namespace, name, uid: name, labels, ...metadata }, status };
}

export function buildState(pods: Pod[], status: Partial<TenantClusterStatus> = {}): ClusterState {
  return buildClusterState(DEMO, { cluster: JOINABLE, pods: {}, ...status }, pods);
}
