import type { Stack } from "../stacks/record.ts";

/** The outputs in the older flat form and the newer one, under the older name and the newer one. */
export function buildEnvironmentValues({ environment }: Stack): object {
  const values = Object.fromEntries(
    Object.entries(environment?.outputs ?? {}).map(([name, { value }]) => [name, value]),
  );
  const nodeEnvironment = { ...environment?.object, outputs: { ...values, infrastructure: values } };
  return { nodeEnvironment, networkEnvironment: nodeEnvironment };
}

/** Keeps workload identity and proxies, and drops what would change OpenTofu's commands or log secrets. */
export function filterEnv(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return Object.fromEntries(
    Object.entries(env).filter(([name]) => !/^TF_(CLI_ARGS|LOG|WORKSPACE|DATA_DIR)/.test(name)),
  );
}
