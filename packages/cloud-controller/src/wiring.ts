import { EventRecorder, runTogether, whenAborted } from "@nodeyard/kube";
import { Service, tenantOf } from "@nodeyard/service";
import { keyOf } from "@nodeyard/types";
import { balancerController } from "./balancers/controller.ts";
import type { Config } from "./config.ts";
import { cachesOf, type Context } from "./context.ts";
import { Mirrors } from "./mirror/back-end.ts";
import { NginxBalancers } from "./nginx/back-end.ts";
import { certificateApprover } from "./nodes/certificates.ts";
import { nodeController } from "./nodes/controller.ts";
import { MARKED_SERVICE } from "./ownership/marks.ts";
import { Ownership, pinCluster } from "./ownership/ownership.ts";
import { serveWhileOwner, type Work } from "./ownership/serve.ts";

export function wireController(service: Service, config: Config): void {
  const { log, metrics, flags } = service;
  const tenantName = tenantOf(config.tenant, flags.namespace).name;
  const createPart = (): Service => new Service(flags, service, log, metrics);
  let current: { caching: Service; shared: Omit<Context, "host" | "tenant" | "events"> } | undefined;

  const leading = createPart();
  leading.lead(`cloud-controller-${tenantName}`, async ({ host, tenant, signal }) => {
    const events = new EventRecorder(tenant, "cloud-controller", log);
    if (current) await runControllers({ ...current.shared, host, tenant, events }, signal);
  });

  // New caches each time, because the last ones may have followed the kubeconfig to another cluster.
  const startWork = (cluster: string): Work => {
    const caching = createPart();
    const caches = cachesOf(caching, config, tenantName);
    const checkCluster = pinCluster(service.tenant, cluster);
    const shared = { ...caches, tenantName, namespace: flags.namespace, config, log, metrics, checkCluster };
    current = { caching, shared };
    caching.start((signal) => leading.run(signal));
    return {
      run: (signal) => caching.run(signal).finally(() => (current = undefined)),
      readMarked: () => caches.services.get(keyOf(MARKED_SERVICE)),
    };
  };
  service.start((signal) => serveWhileOwner(service, new Ownership(service, config), startWork, signal));
  service.readyWhen("the cache of its tenant's objects", () => current?.caching.waitingFor().length === 0);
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
