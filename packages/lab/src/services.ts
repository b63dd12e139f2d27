import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { LOOPBACK } from "./ports.ts";
import { findBundle } from "./repository.ts";
import type { LabProcess, Supervisor } from "./supervisor/supervisor.ts";
import { getBridgePath } from "./tools/bridge.ts";
import { until } from "./until.ts";

export interface ServiceOptions {
  kubeconfig: string;
  tenantKubeconfig?: string;
  namespace?: string;
  /** An object, or the text of a file. */
  config?: object | string;
  port?: number;
  flags?: string[];
  env?: NodeJS.ProcessEnv;
}

export interface RunningService extends LabProcess {
  port: number;
  /** A reply from its health port. */
  get(path: string): Promise<Response>;
  ready(): Promise<void>;
}

/** Starts a service's real bundle. `instance` tells its log and config from those of its other replicas. */
export async function launchService(
  supervisor: Supervisor,
  name: string,
  instance: string,
  options: ServiceOptions,
): Promise<RunningService> {
  const { kubeconfig, tenantKubeconfig, namespace = "default", config = {}, flags = [], env } = options;
  const [port, healthPort] = [options.port ?? (await supervisor.port()), await supervisor.port()];
  const configFile = join(supervisor.directory, `${instance}.yaml`);
  writeFileSync(configFile, typeof config === "string" ? config : stringify(config));

  const values = {
    config: configFile,
    kubeconfig,
    "tenant-kubeconfig": tenantKubeconfig,
    namespace,
    bind: LOOPBACK,
    port,
    "health-port": healthPort,
  };
  const args = Object.entries(values).flatMap(([flag, value]) => (value === undefined ? [] : [`--${flag}=${value}`]));
  const child = await supervisor.spawn(instance, [process.execPath, findBundle(name), ...args, ...flags], {
    NODEYARD_BRIDGE: getBridgePath(),
    ...env,
  });

  const get = (path: string): Promise<Response> =>
    fetch(`http://${LOOPBACK}:${healthPort}${path}`, { signal: AbortSignal.timeout(5000) });
  const isReady = async (): Promise<boolean> => {
    const response = await get("/readyz");
    const text = await response.text();
    if (!response.ok) throw new Error(text.trim());
    return true;
  };
  const ready = async (): Promise<void> => {
    await until(`${instance} to be ready`, isReady, { signal: supervisor.signal });
  };
  return { ...child, port, get, ready };
}
