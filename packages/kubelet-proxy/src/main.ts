import type { Socket } from "node:net";
import {
  checkSharedNodes,
  resolveSharedNodes,
  type SharedNodesConfig,
  sharedNodesSchema,
} from "@nodeyard/config/shared-nodes";
import { whenAborted } from "@nodeyard/kube";
import { fromCertificateFiles, runService, serveHttps, type Service } from "@nodeyard/service";
import express from "express";
import { Authorizer } from "./auth/authorizer.ts";
import { HostCache } from "./host/cache.ts";
import { CpuCounters } from "./node-usage/cpu-counters.ts";
import { KubeletProxy } from "./proxy.ts";
import { TenantCertificate } from "./tenant-certificate.ts";
import { TenantIdentity } from "./tenant-identity.ts";
import { Kubelets } from "./upstream/kubelets.ts";

function wire(service: Service, config: SharedNodesConfig): void {
  const { host, tenant, flags, log, metrics } = service;
  const settings = resolveSharedNodes(config, flags.namespace);
  const { domain, nodeTotals } = settings.kubeletProxy;
  const hostCache = new HostCache(service, settings);
  const kubelets = new Kubelets(host, settings.kubeletProxy);
  const identity = new TenantIdentity(service);
  const proxy = new KubeletProxy({
    host,
    tenant,
    hostCache,
    kubelets,
    cpuCounters: nodeTotals ? new CpuCounters(tenant, hostCache, log) : undefined,
    authorizer: new Authorizer(tenant, identity),
    log,
    metrics,
  });

  const names = (): string[] => [`*.${domain}`, ...hostCache.listServiceAddresses()];
  const app = express()
    .disable("x-powered-by")
    .use((request, response) => proxy.handleRequest(request, response));
  const server = serveHttps(service, app, {
    certificate: flags.tlsFiles
      ? fromCertificateFiles(flags.tlsFiles)
      : new TenantCertificate(tenant, identity, names, log),
    clientAuthorities: () => identity.clientAuthorities,
    // A connection made before the CA is known would stay anonymous for as long as it lasts.
    after: (signal) => identity.authentication.waitForSync(signal),
  });
  server.on("upgrade", (request, socket, head) => void proxy.handleUpgrade(request, socket as Socket, head));
  service.start((signal) => whenAborted(signal).then(() => proxy.closeTunnels()));
}

await runService({
  name: "kubelet-proxy",
  summary: "shows a virtual cluster its own part of each kubelet",
  schema: sharedNodesSchema,
  check: checkSharedNodes,
  wire,
});
