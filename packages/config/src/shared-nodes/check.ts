// The checks that involve more than one key, and so do not fit the schema.
import { formatSelector, type Selector } from "@nodeyard/types";
import { findAmbiguousPlacement, getValueAt } from "../common/vcluster-keys.ts";
import type { Problem } from "../problem.ts";
import { checkPodNamespaces } from "./pod-namespaces.ts";
import type { SharedNodesConfig } from "./schema.ts";
import { resolveSharedNodes } from "./settings.ts";
import { readVClusterOptions } from "./vcluster-values.ts";

export function checkSharedNodes(
  config: SharedNodesConfig,
  { namespace }: { namespace: string },
  written: unknown,
): Problem[] {
  const vcluster = readVClusterOptions(config, config.nodeSelector);
  const { tenant, mode, nodeSelector } = resolveSharedNodes(config, namespace);
  const needsSelector = !!config.mode?.startsWith("selector") && vcluster.selectors.length === 0;
  const ambiguous = findAmbiguousPlacement(written, { hasOwnKey: !!config.mode, needsSelector });
  const problems = [...ambiguous, ...checkPodNamespaces(config, tenant.namespace), ...checkUpstream(config, written)];
  // The remaining checks assume that those keys are nodeyard's.
  if (ambiguous.length > 0) return problems;
  const add = (key: string, message: string): number => problems.push({ path: [key], message });

  // vCluster itself may stay on fake nodes while nodeyard syncs real ones, so "fake" under sync is no conflict.
  if (vcluster.mode && vcluster.mode !== "fake" && vcluster.mode !== mode) {
    add("mode", `is ${mode}, but the values under sync mean ${vcluster.mode}. Keep one of them.`);
  }
  const formatSorted = (selector: Selector): string =>
    formatSelector(selector.toSorted((a, b) => a.key.localeCompare(b.key)));
  for (const [key, other] of Object.entries({ nodeSelector: config.nodeSelector, sync: vcluster.selectors[1] })) {
    if (!other?.length || formatSorted(other) === formatSorted(nodeSelector)) continue;
    add(
      key,
      `has ${formatSelector(other)}, which differs from the selector under sync, ${formatSelector(nodeSelector)}. Keep one of them.`,
    );
  }
  if (mode.startsWith("selector") && nodeSelector.length === 0) {
    add("mode", `is ${mode}, which needs a nodeSelector. Add one, or write mode: all.`);
  }
  if (mode === "fake" && config.subtractOtherPods) {
    add("subtractOtherPods", "needs real nodes, because a fake one has no true size. Choose another mode.");
  }
  for (const key of ["images", "hostAddress"] as const) {
    const message = "needs real nodes, because nothing is copied to a fake one. Remove it, or choose another mode.";
    if (mode === "fake" && config.copy[key]) problems.push({ path: ["copy", key], message });
  }
  return problems;
}

/** Only the proxy's own connections to kubelets can be verified. */
function checkUpstream({ kubeletProxy }: SharedNodesConfig, written: unknown): Problem[] {
  const { upstream, verifyKubelets, kubeletCA } = kubeletProxy;
  const problems: Problem[] = [];
  const add = (key: string, message: string): number => problems.push({ path: ["kubeletProxy", key], message });
  const unused = "has no effect when the host's API server dials the kubelets. Remove it, or";
  if (upstream === "APIServer" && getValueAt(written, "kubeletProxy.verifyKubelets") === true)
    add("verifyKubelets", `${unused} write upstream: Kubelet.`);
  if (kubeletCA && upstream === "APIServer") add("kubeletCA", `${unused} remove upstream.`);
  else if (kubeletCA && !verifyKubelets)
    add("kubeletCA", "has no effect with verifyKubelets: false. Remove one of them.");
  return problems;
}
