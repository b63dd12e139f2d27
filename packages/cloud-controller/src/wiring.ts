import { resolveTenant } from "@nodeyard/config";
import type { Config } from "@nodeyard/config/cloud-controller";
import { type Client, EventRecorder, pinToCluster, runTogether, whenAborted } from "@nodeyard/kube";
import { Service } from "@nodeyard/service";
import { KUBERNETES_SERVICE, toKey } from "@nodeyard/types";
import { createServiceController } from "./balancers/controller.ts";
import { type Context, createCaches } from "./context.ts";
import { MirrorBackEnd } from "./mirror/back-end.ts";
import { NginxBackEnd } from "./nginx/back-end.ts";
import { createCertificateApprover } from "./nodes/certificates.ts";
import { createNodeController } from "./nodes/controller.ts";
import { Ownership } from "./ownership/ownership.ts";
import { runWhileOwner, type Session } from "./ownership/session.ts";

export function wireController(service: Service, config: Config): void {
  const { log, metrics, flags } = service;
  const tenantName = resolveTenant(config.tenant, flags.namespace).name;
  const createService = (tenant: Client): Service => new Service(flags, { host: service.host, tenant }, log, metrics);
  let current: { caching: Service; shared: Omit<Context, "host" | "tenant" | "events"> } | undefined;

  const leading = createService(service.tenant);
  leading.lead(`cloud-controller-${tenantName}`, async (term) => {
    if (!current) return;
    const tenant = pinToCluster(term.tenant, current.shared.cluster);
    const events = new EventRecorder(tenant, "cloud-controller", log);
    await runControllers({ ...current.shared, host: term.host, tenant, events }, term.signal);
  });

  // New caches each time, because the last ones may belong to a tenant that has since been recreated.
  const startSession = (cluster: string): Session => {
    const caching = createService(pinToCluster(service.tenant, cluster));
    const caches = createCaches(caching, config, tenantName);
    const shared = { ...caches, tenantName, namespace: flags.namespace, config, log, metrics, cluster };
    current = { caching, shared };
    caching.start((signal) => leading.run(signal));
    return {
      run: (signal) => caching.run(signal).finally(() => (current = undefined)),
      getKubernetesService: () => caches.services.get(toKey(KUBERNETES_SERVICE)),
    };
  };
  const createOwnership = (cluster: string): Ownership =>
    new Ownership({ host: service.host, tenant: pinToCluster(service.tenant, cluster), flags }, config);
  service.start((signal) => runWhileOwner(service, createOwnership, startSession, signal));
  service.readyWhen("the cache of its tenant's objects", () => current?.caching.listFailingChecks().length === 0);
  service.readyWhen("the ownership of its tenant (see the log)", () => current !== undefined);
}

function runControllers(context: Context, signal: AbortSignal): Promise<void> {
  const { claimNamespace, loadBalancer } = context.config;
  const { backEnd } = loadBalancer;
  const balancers =
    backEnd === "none" ? undefined : backEnd === "nginx" ? new NginxBackEnd(context) : new MirrorBackEnd(context);
  const loops = [
    ...(balancers ? [createServiceController(context, balancers)] : []),
    ...(claimNamespace ? [createNodeController(context), createCertificateApprover(context)] : []),
  ];
  return runTogether(signal, [whenAborted, ...loops.map((loop) => (stop: AbortSignal) => loop.run(stop))]);
}
