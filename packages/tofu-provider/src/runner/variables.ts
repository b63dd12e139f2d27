import { computeDigest } from "@nodeyard/types";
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

/** What an image, a shell or the kubelet sets, and what may differ from one runner to the next. */
const INCIDENTAL =
  /^(HOSTNAME|HOME|PATH|PWD|OLDPWD|SHLVL|TERM|TMPDIR|_|(NODE|YARN)_\w+)$|_SERVICE_(HOST|PORT)|_PORT(_\d+_|$)/;

/** Any other variable may select an account, so it counts, as does every key of the credentials' Secrets. */
export function computeCredentialsDigest(salt: string, env: NodeJS.ProcessEnv, credentials: NodeJS.ProcessEnv): string {
  const names = [...Object.keys(env).filter((name) => !INCIDENTAL.test(name)), ...Object.keys(credentials)];
  return computeDigest([salt, names.sort().map((name) => [name, credentials[name] ?? env[name]])]);
}
