// A stand-in for AKS's admissions enforcer, whose source is closed. It follows AKS's documentation and its users' reports.
import { type Client, Controller, Informer, type Log, type ReconcileResult, runTogether } from "@nodeyard/kube";
import { MutatingWebhookConfigurations, ValidatingWebhookConfigurations } from "@nodeyard/types";

export const ENFORCER_OPT_OUT = "admissions.enforcer/disabled";
const TERMS = [
  { key: "control-plane", operator: "NotIn", values: ["true"] },
  { key: "kubernetes.azure.com/managedby", operator: "NotIn", values: ["aks"] },
];

/** Adds its terms to every entry of every configuration that has not opted out, until the signal. */
export function runEnforcer(client: Client, log: Log, signal: AbortSignal): Promise<void> {
  const loops = [MutatingWebhookConfigurations, ValidatingWebhookConfigurations].flatMap((resource) => {
    const cache = new Informer(client, resource, { log });
    const reconcile = async (name: string): Promise<ReconcileResult> => {
      const configuration = structuredClone(cache.get(name));
      if (
        !configuration ||
        { ...configuration.metadata.labels, ...configuration.metadata.annotations }[ENFORCER_OPT_OUT] === "true"
      )
        return undefined;
      const lacking = (configuration.webhooks ?? []).filter((entry) => !JSON.stringify(entry).includes("azure.com"));
      for (const entry of lacking)
        entry.namespaceSelector = {
          matchExpressions: [...(entry.namespaceSelector?.matchExpressions ?? []), ...TERMS],
        };
      if (lacking.length > 0) await client.update(resource, configuration);
      return undefined;
    };
    return [cache, new Controller({ name: "enforcer", log, reconcile }).watch(cache)];
  });
  return runTogether(
    signal,
    loops.map((loop) => (stop) => loop.run(stop)),
  );
}
