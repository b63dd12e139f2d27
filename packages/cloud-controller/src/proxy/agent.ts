import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { resolveTenant, UsageError } from "@nodeyard/config";
import type { Config } from "@nodeyard/config/cloud-controller";
import { type Client, Controller, type Informer, type Log, pause, runTogether, whenAborted } from "@nodeyard/kube";
import type { Service } from "@nodeyard/service";
import {
  computeDigest,
  type ConfigMap,
  ConfigMaps,
  formatMicroTimestamp,
  getErrorMessage,
  Leases,
} from "@nodeyard/types";
import {
  formatSocket,
  getPlanName,
  isPlannedOn,
  parsePlan,
  PROXY_LABEL,
  PROXY_LEASE_SECONDS,
  ProxyAnnotation,
} from "../nginx/plan.ts";
import { renderServers } from "./configuration.ts";
import { isPortFree, Nginx } from "./nginx.ts";

const RENEW_MS = 2000;

interface AgentOptions {
  client: Client;
  namespace: string;
  tenantName: string;
  node: string;
  plans: Informer<ConfigMap>;
  log: Log;
}

/** `cloud-controller proxy`: applies the plan to one node's NGINX, and reports in a Lease what it serves. */
export function wireProxy(service: Service, config: Config): void {
  const {
    tenant: client,
    flags: { namespace },
    log,
  } = service;
  const node = process.env.NODE_NAME;
  if (!node) throw new UsageError("NODE_NAME is not set. Set it to the name of this node.");
  const tenantName = resolveTenant(config.tenant, namespace).name;
  const plans = service.cache(client, ConfigMaps, {
    namespace,
    fieldSelector: `metadata.name=${getPlanName(tenantName)}`,
  });
  service.start(async (signal) => {
    const { program, workers, streamModule } = config.loadBalancer.nginx;
    const directory = await mkdtemp(join(tmpdir(), "proxy-"));
    const agent = new Agent(
      { client, namespace, tenantName, node, plans, log },
      new Nginx(program, { directory, workers, streamModule }),
    );
    await agent.run(signal).finally(() => rm(directory, { recursive: true, force: true }));
  });
}

class Agent {
  private serving: string[] = [];
  private busy: string[] = [];

  constructor(
    private readonly options: AgentOptions,
    private readonly nginx: Nginx,
  ) {}

  async run(signal: AbortSignal): Promise<void> {
    const { plans, log } = this.options;
    const reports = new Controller({
      name: "report",
      log,
      reconcile: () => this.report(true).then(() => ({ afterMs: RENEW_MS })),
    });
    const reconcile = async (): Promise<{ afterMs: number } | undefined> => {
      await this.applyPlan();
      reports.enqueue("lease");
      return this.busy.length > 0 ? { afterMs: RENEW_MS } : undefined;
    };
    const plan = new Controller({ name: "proxy", log, reconcile }).watch(plans, () => ["plan"]);
    const watchNginx = (stop: AbortSignal): Promise<void> =>
      Promise.race([whenAborted(stop), whenAborted(this.nginx.signal)]).then(() => this.nginx.signal.throwIfAborted());
    try {
      // A program or a module that is missing ends this process here.
      await this.nginx.serve("");
      plan.enqueue("plan");
      await runTogether(signal, [watchNginx, (stop) => plan.run(stop), (stop) => reports.run(stop)]);
    } finally {
      // The address is withdrawn first, and clients that still use it get a grace period.
      await this.report(false);
      await pause(RENEW_MS, this.nginx.signal);
      await this.nginx.stop();
    }
  }

  /** Without a valid plan, what is being served stays. */
  private async applyPlan(): Promise<void> {
    const { plans, node } = this.options;
    const plan = parsePlan(plans.list()[0]?.data);
    if (!plan) return;
    const wanted = plan.listeners.filter((listener) => isPlannedOn(listener, node));
    const held = new Set(this.serving);
    const free = await Promise.all(
      wanted.map(async (listener) => held.has(formatSocket(listener)) || isPortFree(listener)),
    );
    const listeners = wanted.filter((_, index) => free[index]);
    await this.nginx.serve(renderServers(listeners, plan.targets));
    this.serving = listeners.map(formatSocket);
    this.busy = wanted.filter((_, index) => !free[index]).map(formatSocket);
  }

  /** Never rejects: the next one is only two seconds away, and serving goes on without the API server. */
  private async report(isAlive: boolean): Promise<void> {
    const { client, namespace, tenantName, node, log } = this.options;
    const annotations = {
      [ProxyAnnotation.serving]: this.serving.join(" "),
      [ProxyAnnotation.busy]: this.busy.join(" "),
    };
    const metadata = {
      namespace,
      name: `cloud-proxy-${computeDigest([tenantName, node])}`,
      labels: { [PROXY_LABEL]: tenantName },
      annotations,
    };
    const spec = {
      holderIdentity: node,
      leaseDurationSeconds: PROXY_LEASE_SECONDS,
      renewTime: formatMicroTimestamp(new Date()),
    };
    const call = { timeoutMs: RENEW_MS };
    await (isAlive ? client.apply(Leases, { metadata, spec }, call) : client.delete(Leases, metadata, call)).catch(
      (error: unknown) => log.warn({ error: getErrorMessage(error) }, "cannot reach the Lease"),
    );
  }
}
