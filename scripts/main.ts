import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { UsageError } from "@nodeyard/config";
import { generate } from "@nodeyard/config/generate";
import {
  ACTIONLINT,
  chooseTier,
  CLUSTER_API,
  findBundle,
  GOOGLE_PLUGIN,
  HELM_3,
  KIND,
  listGoToolTasks,
  listTenantClusterTasks,
  listToolTasks,
  METRICS_SERVER,
  obtainBuildah,
  obtainNginx,
  obtainTool,
  PREVIOUS_KUBERNETES_VERSION,
  PROMTOOL,
  resolveInRepository,
  runSetupTasks,
  type SetupTask,
  type Tier,
} from "@nodeyard/lab";
import { getErrorMessage } from "@nodeyard/types";
import { BENCHMARKS } from "../bench/benchmarks.ts";
import { runBenchmarks } from "../bench/runner.ts";
import { createBundleTask, getNpmProgram, listBuildTasks } from "./build.ts";
import { check } from "./checks.ts";
import { buildImages, planImages } from "./images.ts";
import { runOnKind } from "./kind.ts";
import { findGaps, type TestReport } from "./test-report.ts";

const KUBELET_SUITE = "./e2e/shared-nodes/kubelets.test.ts";
const CAPI_SUITES = "./e2e/capi-provider/";
const TENANT_SUITES = "./e2e/tenant-cluster/";

async function prepare(tier: Tier, extra: SetupTask[] = []): Promise<void> {
  await runSetupTasks([...listBuildTasks(), ...(await listToolTasks(tier)), ...extra]);
}

/** A suite that runs alone fetches its own. */
function createSuiteToolsTask(tier: Tier): SetupTask {
  const fetchAll = async (): Promise<void> => {
    for (const tool of [HELM_3, ACTIONLINT, PROMTOOL, KIND, GOOGLE_PLUGIN]) await obtainTool(tool);
    if (tier === "real") await Promise.all([obtainNginx(), obtainBuildah()]);
  };
  return { title: "the suites' own tools", cpuSeconds: 5, run: fetchAll };
}

const say = (line: string): unknown => process.stderr.write(`${line}\n`);

async function vitest(args: string[], env: NodeJS.ProcessEnv = {}): Promise<void> {
  const child = spawn(getNpmProgram("vitest"), ["run", ...args], { stdio: "inherit", env: { ...process.env, ...env } });
  process.on("SIGTERM", () => child.kill("SIGINT"));
  await once(child, "exit");
  process.exitCode = child.exitCode ?? 1;
}

const COMMANDS: Record<string, (args: string[]) => Promise<unknown> | void> = {
  build: () => runSetupTasks(listBuildTasks()),
  /** For the package, which then needs no Go to install. */
  bundles: () => runSetupTasks([createBundleTask()]),
  check,
  generate: () => generate(resolveInRepository()),

  async start(args) {
    const tier = args.includes("--simulated") ? "simulated" : (await chooseTier()).tier;
    const hasCluster = tier === "real" && !/--only[= ]services/.test(args.join(" "));
    await prepare(tier, hasCluster ? await listTenantClusterTasks() : []);
    // In this process, so that whatever ends it ends the demo.
    const command = findBundle("cli");
    process.argv = [process.execPath, command, "demo", ...args];
    await import(pathToFileURL(command).href);
  },

  /** With a path, only that suite runs, and the checks do not. Without one, the long suites need --all. */
  async test(args) {
    const { tier } = await chooseTier();
    const paths = args.filter((arg) => !arg.startsWith("-"));
    const isAll = args.includes("--all");
    // These take minutes to build, so only a run with the suites that use them waits.
    const isRun = (suites: string): boolean =>
      tier === "real" && (isAll || paths.some((path) => suites.includes(path) || `./${path}`.includes(suites)));
    const extras = [
      ...(isRun(KUBELET_SUITE) ? listGoToolTasks(METRICS_SERVER) : []),
      ...(isRun(CAPI_SUITES) ? listGoToolTasks(CLUSTER_API) : []),
      ...(isRun(TENANT_SUITES) ? await listTenantClusterTasks([PREVIOUS_KUBERNETES_VERSION]) : []),
    ];
    await prepare(tier, [...extras, ...(paths.length === 0 ? [createSuiteToolsTask(tier)] : [])]);
    if (paths.length === 0) await check();
    const isUsual = paths.length === 0 && !isAll;
    await vitest([...(isUsual ? ["--project=unit", "--project=usual"] : []), ...args.filter((arg) => arg !== "--all")]);
    if (isUsual) say("The long suites were left out. `npm test -- --all` runs them too.");
  },

  async images(args) {
    const plan = await planImages(args);
    if (!plan) return;
    await runSetupTasks([createBundleTask()]);
    await buildImages(plan, say);
  },

  async "e2e:kind"(args) {
    await prepare("simulated");
    await runOnKind((env) => vitest(["e2e/charts", ...args], { ...env, NODEYARD_LAB_TIER: "simulated" }), say);
  },

  "audit-report"([file = ""]) {
    const gaps = findGaps(JSON.parse(readFileSync(file, "utf8")) as TestReport);
    if (gaps.length > 0) throw new Error(`CI must run every test, on real machines.\n${gaps.join("\n")}`);
  },

  async bench(args) {
    process.stdout.write(await runBenchmarks(args, BENCHMARKS, () => prepare("simulated")));
  },
};

export async function main([name = "", ...args]: string[]): Promise<void> {
  try {
    const command = COMMANDS[name];
    if (!command) throw new UsageError(`The commands are ${Object.keys(COMMANDS).join(", ")}.`);
    await command(args);
  } catch (error) {
    process.stderr.write(`\n${getErrorMessage(error)}\n`);
    process.exit(error instanceof UsageError ? 2 : 1);
  }
}
