import { EventRecorder, runTogether, whenAborted } from "@nodeyard/kube";
import { type Service, tenantOf } from "@nodeyard/service";
import { balancerController } from "./balancers/controller.ts";
import type { Config } from "./config.ts";
import { cachesOf, type Context } from "./context.ts";
import { Mirrors } from "./mirror/back-end.ts";
import { NginxBalancers } from "./nginx/back-end.ts";
import { certificateApprover } from "./nodes/certificates.ts";
import { nodeController } from "./nodes/controller.ts";

export function wireController(service: Service, config: Config): void {
  const { log, metrics, flags } = service;
  const tenantName = tenantOf(config.tenant, flags.namespace).name;
  const caches = cachesOf(service, config, tenantName);

  service.lead(`cloud-controller-${tenantName}`, ({ host, tenant, signal }) => {
    const events = new EventRecorder(tenant, "cloud-controller", log);
    const context: Context = {
      ...caches,
      host,
      tenant,
      tenantName,
      namespace: flags.namespace,
      config,
      events,
      log,
      metrics,
    };
    const { backEnd } = config.loadBalancer;
    const balancers =
      backEnd === "none" ? undefined : backEnd === "nginx" ? new NginxBalancers(context) : new Mirrors(context);
    const loops = [
      ...(balancers ? [balancerController(context, balancers)] : []),
      ...(config.claimNamespace ? [nodeController(context), certificateApprover(context)] : []),
    ];
    return runTogether(signal, [whenAborted, ...loops.map((loop) => (stop: AbortSignal) => loop.run(stop))]);
  });
}
