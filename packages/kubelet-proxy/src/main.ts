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
import { Gatekeeper } from "./access/gatekeeper.ts";
import { Directory } from "./directory.ts";
import { CpuCounters } from "./node-usage/cpu-counters.ts";
import { KubeletProxy } from "./proxy.ts";
import { TenantCertificate } from "./tenant-certificate.ts";
import { TenantIdentity } from "./tenant-identity.ts";
import { Kubelets } from "./upstream/kubelets.ts";

function wire(service: Service, config: SharedNodesConfig): void {
  const { host, tenant, flags, log, metrics } = service;
  const settings = resolveSharedNodes(config, flags.namespace);
  const { domain, nodeTotals } = settings.kubeletProxy;
  const directory = new Directory(service, settings);
  const kubelets = new Kubelets(host, settings.kubeletProxy);
  const identity = new TenantIdentity(service);
  const proxy = new KubeletProxy({
    host,
    tenant,
    directory,
    kubelets,
    cpuCounters: nodeTotals ? new CpuCounters(tenant, directory, log) : undefined,
    gatekeeper: new Gatekeeper(tenant, identity),
    log,
    metrics,
  });

  const names = (): string[] => [`*.${domain}`, ...directory.serviceAddresses()];
  const app = express()
    .disable("x-powered-by")
    .use((request, response) => proxy.answer(request, response));
  const server = serveHttps(service, app, {
    certificate: flags.tlsFiles
      ? fromCertificateFiles(flags.tlsFiles)
      : new TenantCertificate(tenant, identity, names, log),
    clientAuthorities: () => identity.clientAuthorities,
    // A connection made before the CA is known would stay anonymous for as long as it lasts.
    after: (signal) => identity.authentication.waitForSync(signal),
  });
  server.on("upgrade", (request, socket, head) => void proxy.tunnel(request, socket as Socket, head));
  service.start((signal) => whenAborted(signal).then(() => proxy.closeTunnels()));
}

await runService({
  name: "kubelet-proxy",
  summary: "shows a virtual cluster its own part of each kubelet",
  schema: sharedNodesSchema,
  check: checkSharedNodes,
  wire,
});
