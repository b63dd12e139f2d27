import { execFileSync } from "node:child_process";
import { mkdir, mkdtemp, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Client, Log } from "@nodeyard/kube";
import { collectStrings, createRedactor } from "@nodeyard/provider";
import type { Inputs, Stack } from "../stacks/record.ts";
import { Stacks } from "../stacks/stacks.ts";
import { readCredentials, readTenantKubeconfig } from "./credentials.ts";
import { findDeclarations } from "./declarations.ts";
import { preparePlugins } from "./plugins.ts";
import { Tofu } from "./tofu.ts";
import { buildEnvironmentValues, computeCredentialsDigest, filterEnv } from "./variables.ts";

export interface Settings {
  program: string;
  /** Of the host. Absent in a pod. */
  kubeconfig?: string;
  cacheDirectory: string;
  pluginMirror?: string;
}

/** A stack's module on disk, with all that it is run with. */
export interface Workspace {
  tofu: Tofu;
  hasOwnBackend: boolean;
  directory: string;
  /** Changes with anything that could make a plugin look at another account or region. */
  credentialsDigest: string;
  /** After `init`. Returns the versions and checksums of its plugins, if it has any. */
  cacheLockFile(): Promise<string | undefined>;
  close(): Promise<void>;
}

/** With `copiesState`, a module that has no backend of its own runs on a local copy, and cannot touch the state's Secret. */
export async function openWorkspace(
  stack: Stack,
  { host, settings, log }: { host: Client; settings: Settings; log: Log },
  { copiesState = false } = {},
): Promise<Workspace> {
  const {
    inputs,
    metadata: { name, namespace = "" },
  } = stack;
  if (!inputs) throw new Error(`the Secret ${name} has lost its inputs`);
  const [credentials, kubeconfig, state] = await Promise.all([
    readCredentials(host, namespace, inputs),
    readTenantKubeconfig(host, namespace, inputs),
    copiesState ? new Stacks(host, namespace).readState(name) : undefined,
  ]);

  const root = await createWorkDirectory(name);
  const cwd = await unpack(stack, inputs, join(root, "module"));
  const names = (await readdir(cwd)).filter((file) => /\.(tf|tofu)(\.json)?$/.test(file));
  if (names.length === 0) throw new Error(`the folder "${inputs.subPath}" holds no .tf file. Fix subPath.`);
  const texts = await Promise.all(names.map(async (file) => [file, await readFile(join(cwd, file), "utf8")] as const));
  const { hasVariable, hasBackend } = findDeclarations(Object.fromEntries(texts));

  const access = settings.kubeconfig ? { config_path: settings.kubeconfig } : { in_cluster_config: true };
  const backend = copiesState ? { local: {} } : { kubernetes: { namespace, secret_suffix: name, ...access } };
  const kubeConfig = kubeconfig && join(root, "kubeconfig");
  const files = {
    [join(cwd, "nodeyard.tf.json")]: JSON.stringify({
      // A variable is sensitive as a whole, and for_each would refuse its properties. The redactor hides its secrets.
      variable: hasVariable ? undefined : { vcluster: { type: "any" } },
      terraform: hasBackend ? undefined : { backend },
    }),
    // In a variables file in JSON, no text is ever read as an expression.
    [join(cwd, "nodeyard.auto.tfvars.json")]: JSON.stringify({
      vcluster: { ...inputs.vcluster, ...buildEnvironmentValues(stack), kubeConfig },
    }),
    [join(root, "kubeconfig")]: kubeconfig,
    [join(cwd, "terraform.tfstate")]: state,
  };
  for (const [path, text] of Object.entries(files)) if (text) await writeFile(path, text);

  const sensitive = Object.values(stack.environment?.outputs ?? {}).filter((output) => output.sensitive);
  const secrets = [credentials, kubeconfig, inputs.vcluster.userData, sensitive.map(({ value }) => value)].flatMap(
    collectStrings,
  );
  const plugins = await preparePlugins(stack, settings, cwd);
  const env = { ...filterEnv(process.env), ...credentials, ...plugins.env, TF_IN_AUTOMATION: "1" };
  return {
    tofu: new Tofu({ program: settings.program, cwd, env, redact: createRedactor(secrets), log, stack: name }),
    hasOwnBackend: hasBackend,
    directory: cwd,
    credentialsDigest: computeCredentialsDigest(name, filterEnv(process.env), credentials),
    cacheLockFile: () => plugins.cacheLockFile(),
    close: () => rm(root, { recursive: true, force: true }),
  };
}

/** What a killed runner of this stack has left holds its secrets, so it is removed first. */
async function createWorkDirectory(stackName: string): Promise<string> {
  const prefix = `nodeyard-${stackName}-`;
  const left = (await readdir(tmpdir())).filter((name) => name.startsWith(prefix));
  for (const name of left) await rm(join(tmpdir(), name), { recursive: true, force: true });
  return mkdtemp(join(tmpdir(), prefix));
}

async function unpack({ archive = "" }: Stack, { inline, subPath = "" }: Inputs, directory: string): Promise<string> {
  await mkdir(directory);
  if (inline === undefined)
    execFileSync("tar", ["-xzf", "-", "-C", directory], { input: Buffer.from(archive, "base64") });
  else await writeFile(join(directory, inline.trimStart().startsWith("{") ? "main.tf.json" : "main.tf"), inline);
  return join(directory, subPath);
}
