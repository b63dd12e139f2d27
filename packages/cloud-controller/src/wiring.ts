import { resolveTenant } from "@nodeyard/config";
import type { Config } from "@nodeyard/config/cloud-controller";
import { type Client, EventRecorder, pinToCluster, runTogether, whenAborted } from "@nodeyard/kube";
import { Service } from "@nodeyard/service";
import { toKey } from "@nodeyard/types";
import { balancerController } from "./balancers/controller.ts";
import { cachesOf, type Context } from "./context.ts";
import { Mirrors } from "./mirror/back-end.ts";
import { NginxBalancers } from "./nginx/back-end.ts";
import { certificateApprover } from "./nodes/certificates.ts";
import { nodeController } from "./nodes/controller.ts";
import { MARKED_SERVICE } from "./ownership/marks.ts";
import { Ownership } from "./ownership/ownership.ts";
import { serveWhileOwner, type Work } from "./ownership/serve.ts";

export function wireController(service: Service, config: Config): void {
  const { log, metrics, flags } = service;
  const tenantName = resolveTenant(config.tenant, flags.namespace).name;
  const createPart = (tenant: Client): Service => new Service(flags, { host: service.host, tenant }, log, metrics);
  let current: { caching: Service; shared: Omit<Context, "host" | "tenant" | "events"> } | undefined;

  const leading = createPart(service.tenant);
  leading.lead(`cloud-controller-${tenantName}`, async (term) => {
    if (!current) return;
    const tenant = pinToCluster(term.tenant, current.shared.cluster);
    const events = new EventRecorder(tenant, "cloud-controller", log);
    await runControllers({ ...current.shared, host: term.host, tenant, events }, term.signal);
  });

  // New caches each time, because the last ones may be of a tenant that has since been made again.
  const startWork = (cluster: string): Work => {
    const caching = createPart(pinToCluster(service.tenant, cluster));
    const caches = cachesOf(caching, config, tenantName);
    const shared = { ...caches, tenantName, namespace: flags.namespace, config, log, metrics, cluster };
    current = { caching, shared };
    caching.start((signal) => leading.run(signal));
    return {
      run: (signal) => caching.run(signal).finally(() => (current = undefined)),
      readMarked: () => caches.services.get(toKey(MARKED_SERVICE)),
    };
  };
  const createOwnership = (cluster: string): Ownership =>
    new Ownership({ host: service.host, tenant: pinToCluster(service.tenant, cluster), flags }, config);
  service.start((signal) => serveWhileOwner(service, createOwnership, startWork, signal));
  service.readyWhen("the cache of its tenant's objects", () => current?.caching.listFailingChecks().length === 0);
  service.readyWhen("the ownership of its tenant (see the log)", () => current !== undefined);
}

function runControllers(context: Context, signal: AbortSignal): Promise<void> {
  const { claimNamespace, loadBalancer } = context.config;
  const { backEnd } = loadBalancer;
  const balancers =
    backEnd === "none" ? undefined : backEnd === "nginx" ? new NginxBalancers(context) : new Mirrors(context);
  const loops = [
    ...(balancers ? [balancerController(context, balancers)] : []),
    ...(claimNamespace ? [nodeController(context), certificateApprover(context)] : []),
  ];
  return runTogether(signal, [whenAborted, ...loops.map((loop) => (stop: AbortSignal) => loop.run(stop))]);
}
