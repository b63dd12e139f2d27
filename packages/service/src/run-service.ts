import { type CommonConfig, describeOptions, loadConfig, type Problem, UsageError } from "@nodeyard/config";
import {
  Client,
  fromKubeconfigFile,
  fromServiceAccount,
  KubeconfigError,
  type Log,
  replaceLoopback,
} from "@nodeyard/kube";
import { getErrorMessage } from "@nodeyard/types";
import type * as z from "zod";
import { type Flags, parseFlags, SERVICE_OPTIONS } from "./flags.ts";
import { createHealthServer } from "./health.ts";
import { type ChartHooks, isHook, runHook } from "./hooks.ts";
import { drain, listen } from "./http.ts";
import type { Clusters } from "./leadership.ts";
import { createLogger } from "./logger.ts";
import { Metrics } from "./metrics.ts";
import { Service } from "./service.ts";

export interface ServiceDefinition<Config> extends ChartHooks<Config> {
  name: string;
  summary: string;
  schema: z.ZodType<Config>;
  /** Rules for the config that depend on the flags. */
  check?: (config: Config, flags: Flags, written: unknown) => Problem[];
  wire: (service: Service, config: Config) => void;
}

/** Within the 30 s that a kubelet allows by default. */
const SHUTDOWN_GRACE_MS = 25_000;

/** Runs a service's process from start to exit. It exits with 0 when told to stop, 2 for a user's mistake, and else 1. */
export async function runService<Config extends CommonConfig>(definition: ServiceDefinition<Config>): Promise<never> {
  const { name, summary, schema, check } = definition;
  let log = createLogger(name, "info");
  try {
    const args = process.argv.slice(2);
    const [hook] = args.slice(0, 1).filter(isHook);
    const flags = parseFlags(hook ? args.slice(1) : args);
    if (flags.help) {
      process.stdout.write(`${name}: ${summary}\n\n${describeOptions(SERVICE_OPTIONS)}`);
      process.exit(0);
    }
    const readConfig = (): Config =>
      loadConfig(flags.config, { schema, check: (parsed, written) => check?.(parsed, flags, written) ?? [] });
    if (hook)
      process.exit(await runHook(hook, definition, { ...(await connect(name, flags, log)), flags }, readConfig));

    const config = readConfig();
    log = createLogger(name, config.logLevel);
    const clusters = await connect(name, flags, log);
    await clusters.tenant.route();
    const service = new Service(flags, clusters, log, new Metrics());
    definition.wire(service, config);
    await serve(service);
    process.exit(0);
  } catch (error) {
    const isUsageError = error instanceof UsageError || error instanceof KubeconfigError;
    if (isUsageError) process.stderr.write(`${error.message}\n`);
    else log.error({ error: getErrorMessage(error) }, "stopped by an error");
    process.exit(isUsageError ? 2 : 1);
  }
}

/** The tenant's kubeconfig is not read yet, because a hook may run after the tenant has gone. */
async function connect(
  name: string,
  { kubeconfig, tenantKubeconfig, tenantService }: Flags,
  log: Log,
): Promise<Clusters> {
  const options = { name: `nodeyard-${name}`, log };
  const host = await Client.connect(kubeconfig ? fromKubeconfigFile(kubeconfig) : fromServiceAccount(), options);
  if (!tenantKubeconfig) return { host, tenant: host };
  return {
    host,
    tenant: Client.open(replaceLoopback(fromKubeconfigFile(tenantKubeconfig), tenantService), options),
  };
}

async function serve(service: Service): Promise<void> {
  const { flags, log, metrics } = service;
  const stop = new AbortController();
  for (const signal of ["SIGTERM", "SIGINT"]) {
    process.once(signal, () => {
      log.info({ signal }, "stopping");
      stop.abort();
      setTimeout(() => process.exit(1), SHUTDOWN_GRACE_MS).unref();
    });
  }
  service.readyWhen("a restart, because this process is stopping", () => !stop.signal.aborted);

  const health = createHealthServer(metrics, () => service.listFailingChecks());
  await listen(health, { host: flags.bind, port: flags.healthPort }, "--health-port or --bind");
  log.info({ namespace: flags.namespace, health: health.address() }, "started");
  await service.run(stop.signal);
  await drain(health);
}
