import { autoNodes } from "./auto-nodes.ts";
import { hugePods } from "./huge-pods.ts";
import { idleTenant } from "./idle-tenant.ts";
import { kubeClient } from "./kube-client.ts";
import { kubeletProxy } from "./kubelet-proxy.ts";
import { loadBalancer } from "./load-balancer.ts";
import { nodeSyncer } from "./node-syncer.ts";
import { preflight } from "./preflight.ts";
import type { Benchmark } from "./runner.ts";
import { soak } from "./soak.ts";
import { tenantCluster } from "./tenant-cluster.ts";
import { tenants } from "./tenants.ts";
import { timeToPod } from "./time-to-pod.ts";
import { tofu } from "./tofu.ts";
import { webhook } from "./webhook.ts";

export const BENCHMARKS: Record<string, Benchmark> = {
  "kube-client": kubeClient,
  webhook,
  "huge-pods": hugePods,
  "node-syncer": nodeSyncer,
  "kubelet-proxy": kubeletProxy,
  "auto-nodes": autoNodes,
  "time-to-pod": timeToPod,
  preflight,
  tofu,
  "load-balancer": loadBalancer,
  "tenant-cluster": tenantCluster,
  tenants,
  "idle-tenant": idleTenant,
  soak,
};
