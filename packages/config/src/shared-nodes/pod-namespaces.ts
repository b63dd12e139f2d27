// The services and the policy look for a tenant's pods in one host namespace. Pods elsewhere would be unconfined.
import { getValueAt } from "../common/vcluster-keys.ts";
import type { Problem } from "../problem.ts";
import type { VClusterValues } from "./vcluster-values.ts";

/** In vCluster up to v0.19, up to v0.25, and later. */
const MULTI_NAMESPACE_KEYS = [
  "multiNamespaceMode.enabled",
  "experimental.multiNamespaceMode.enabled",
  "sync.toHost.namespaces.enabled",
];
const TARGET_NAMESPACE_KEY = "experimental.syncSettings.targetNamespace";

const MULTI_NAMESPACE_MESSAGE =
  "turns on multi-namespace mode, which is not supported: nodeyard finds and confines a tenant's pods in one " +
  "host namespace. Turn it off in the vCluster, or keep vCluster's own node syncing.";

export function checkPodNamespaces(values: VClusterValues, tenantNamespace: string): Problem[] {
  const { isMultiNamespace, targetNamespace } = values.syncer?.extraArgs ?? {};
  const isOn = (value: unknown): boolean => !!value && !(typeof value === "string" && /^(no?|off)$/i.test(value));
  const enabledKeys = MULTI_NAMESPACE_KEYS.filter((path) => isOn(getValueAt(values, path)));
  const problems = [...enabledKeys, ...(isMultiNamespace ? ["syncer.extraArgs"] : [])].map((path) => ({
    path: path.split("."),
    message: MULTI_NAMESPACE_MESSAGE,
  }));

  for (const [path, target] of Object.entries({
    [TARGET_NAMESPACE_KEY]: getValueAt(values, TARGET_NAMESPACE_KEY),
    "syncer.extraArgs": targetNamespace,
  })) {
    if (typeof target !== "string" || ["", tenantNamespace].includes(target)) continue;
    const message = `puts the tenant's pods in ${target}, not in ${tenantNamespace}. Set tenant.namespace to ${target}.`;
    problems.push({ path: path.split("."), message });
  }
  return problems;
}
