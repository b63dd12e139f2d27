import {
  checkSharedNodes,
  resolveSharedNodes,
  type SharedNodesConfig,
  sharedNodesSchema,
} from "@nodeyard/config/shared-nodes";
import { runTogether } from "@nodeyard/kube";
import { runService, type Service } from "@nodeyard/service";
import { getKubeletServiceScope, HOST_NODE_PAGE_SIZE } from "@nodeyard/shared-nodes";
import { Nodes, placementPolicyDefinition, Services } from "@nodeyard/types";
import { trimHostNode } from "./desired-node/host-node.ts";
import { runHeartbeats } from "./heartbeats/controller.ts";
import { NodeController } from "./nodes/controller.ts";
import { shareImages } from "./nodes/diff.ts";
import { KubeletServices } from "./nodes/kubelet-services.ts";
import { TenantGuard } from "./tenant-guard/guard.ts";
import { attributeNode } from "./tenant-guard/mismatch.ts";
import { cleanUp, getLeaseName } from "./uninstall/hook.ts";
import { NodeUsage } from "./usage/node-usage.ts";

function wire(service: Service, config: SharedNodesConfig): void {
  const { log, metrics } = service;
  const { namespace } = service.flags;
  const settings = resolveSharedNodes(config, namespace);
  const { mode, tenant, kubeletProxy } = settings;

  const usage = new NodeUsage(service, settings);
  const hostNodes = service.cache(service.host, Nodes, {
    pageSize: HOST_NODE_PAGE_SIZE,
    trim: (node) => trimHostNode(node, settings),
    // Fake nodes need nothing from the host's, but follow their readiness if RBAC allows it.
    optionalOn: mode === "fake" ? [403] : [],
  });
  const tenantNodes = service.cache(service.tenant, Nodes, {
    pageSize: 100,
    trim: (node) => shareImages(node, hostNodes.get(node.metadata.name)),
    indexes: { attribution: (node) => [attributeNode(node, tenant)] },
  });
  const guard = new TenantGuard(service, settings, usage, tenantNodes);
  const serviceCache =
    kubeletProxy.enabled && kubeletProxy.byIP
      ? service.cache(service.host, Services, getKubeletServiceScope(tenant.name, namespace))
      : undefined;
  const expectedCount = (): number =>
    Math.max(tenantNodes.size, mode === "fake" || mode === "used" ? 0 : hostNodes.size);

  service.lead(getLeaseName(settings), (term) => {
    const services = serviceCache && new KubeletServices(term.host, serviceCache, { ...settings, namespace });
    const tenantClient = guard.restrict(term.tenant);
    const controller = new NodeController({
      ...term,
      tenant: tenantClient,
      settings,
      hostNodes,
      tenantNodes,
      usage,
      guard,
      services,
      log,
      metrics,
    });
    return runTogether(term.signal, [
      (signal) => controller.run(signal),
      async (signal) => {
        await Promise.all([tenantNodes, ...usage.caches].map((cache) => cache.waitForSync(signal)));
        await runHeartbeats({ tenant: tenantClient, nodes: tenantNodes, guard, expectedCount, log, metrics }, signal);
      },
    ]);
  });
}

await runService({
  name: "node-syncer",
  summary: "shows a virtual cluster the host's nodes",
  schema: sharedNodesSchema,
  check: checkSharedNodes,
  definitions: [placementPolicyDefinition],
  beforeUninstall: (context, config) => cleanUp(context, resolveSharedNodes(config, context.flags.namespace)),
  wire,
});
