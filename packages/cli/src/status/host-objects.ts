import { type Client, Informer, repeat, runTogether } from "@nodeyard/kube";
import {
  ConfigMaps,
  type KubeObject,
  MachineClaims,
  NodeProviders,
  PlacementPolicies,
  POOL_REPORTS_LABEL,
  type Resource,
} from "@nodeyard/types";
import { listIfServed } from "../connection.ts";
import { warningLog } from "../terminal.ts";
import type { HostObjects } from "./overview.ts";

const REPORTS_SELECTOR = { labelSelector: POOL_REPORTS_LABEL };
const REDRAW_MS = 250;

export async function listHostObjects(client: Client): Promise<HostObjects> {
  const [providers, claims, reports, policies] = await Promise.all([
    listIfServed(client, NodeProviders),
    listIfServed(client, MachineClaims),
    client.list(ConfigMaps, REPORTS_SELECTOR),
    listIfServed(client, PlacementPolicies),
  ]);
  return { providers, claims, reports, policies };
}

/** Calls `onChange` once the caches have synced, and after each batch of changes. It never resolves. */
export function watchHostObjects(client: Client, onChange: (objects: HostObjects) => void): Promise<void> {
  let hasChanged = true;
  const informers: Pick<Informer<KubeObject>, "run" | "waitForSync">[] = [];
  const createInformer = <T extends KubeObject>(resource: Resource<T>, scope = {}): Informer<T> => {
    const informer = new Informer(client, resource, { ...scope, log: warningLog, optionalOn: [404] });
    informer.onChange(() => (hasChanged = true));
    informers.push(informer);
    return informer;
  };
  const [providers, claims, reports, policies] = [
    createInformer(NodeProviders),
    createInformer(MachineClaims),
    createInformer(ConfigMaps, REPORTS_SELECTOR),
    createInformer(PlacementPolicies),
  ] as const;
  const notify = async (signal: AbortSignal): Promise<void> => {
    for (const informer of informers) await informer.waitForSync(signal);
    await repeat(signal, REDRAW_MS, () => {
      if (!hasChanged) return;
      hasChanged = false;
      onChange({
        providers: providers.list(),
        claims: claims.list(),
        reports: reports.list(),
        policies: policies.list(),
      });
    });
  };
  return runTogether(new AbortController().signal, [
    notify,
    ...informers.map((informer) => (signal: AbortSignal) => informer.run(signal)),
  ]);
}
