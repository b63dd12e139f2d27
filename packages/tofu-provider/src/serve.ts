import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { type Config, configSchema } from "@nodeyard/config/tofu-provider";
import { KeyedLock } from "@nodeyard/kube";
import { describeRemainingMachines, serveClaims } from "@nodeyard/provider";
import { type Flags, runService } from "@nodeyard/service";
import { CLAIM_DEFINITIONS, nodeEnvironmentDefinition, NodeEnvironments, Secrets } from "@nodeyard/types";
import { TofuBackEnd } from "./back-end.ts";
import { type Context, INSTALL_LABEL } from "./context.ts";
import { createEnvironmentController } from "./environments/controller.ts";
import { createLaunchController } from "./launchers/controller.ts";
import { JobLauncher } from "./launchers/jobs.ts";
import { ProcessLauncher } from "./launchers/processes.ts";
import { Modules } from "./modules/modules.ts";
import { createStackController } from "./stacks/controller.ts";
import { STACK_CACHE } from "./stacks/record.ts";
import { Stacks } from "./stacks/stacks.ts";
import { describeRemainingEnvironments } from "./uninstall.ts";

function usesJobs({ runs }: Config, { kubeconfig }: Flags): boolean {
  return runs.as ? runs.as === "jobs" : kubeconfig === undefined;
}

await runService({
  name: "tofu-provider",
  summary: "builds the machines of MachineClaims with OpenTofu",
  schema: configSchema,
  check: (config, flags) =>
    // With no cluster at all, that error is the more useful one.
    (flags.kubeconfig ?? process.env.KUBERNETES_SERVICE_HOST) && usesJobs(config, flags) && !config.runs.podTemplate
      ? [
          {
            path: ["runs", "podTemplate"],
            message: "is missing, and Jobs need it. Install with the chart, or set runs.as to processes.",
          },
        ]
      : [],
  definitions: [...CLAIM_DEFINITIONS, nodeEnvironmentDefinition],
  beforeUninstall: async (install) =>
    (await describeRemainingMachines(install, "tofu-provider", ["terraform"])) ??
    describeRemainingEnvironments(install),
  wire(service, config) {
    const { log, metrics, flags } = service;
    const { namespace } = flags;
    const cacheDirectory = resolve(
      config.cacheDirectory ?? join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "nodeyard-tofu"),
    );
    const records = service.cache(service.host, Secrets, { ...STACK_CACHE, namespace });
    const environments = service.cache(service.host, NodeEnvironments, {
      labelSelector: `${INSTALL_LABEL}=${namespace}`,
    });
    const isLocal = !usesJobs(config, flags);
    const options = {
      namespace,
      tofu: config.tofu,
      "cache-directory": cacheDirectory,
      "plugin-mirror": config.pluginMirror,
      kubeconfig: isLocal && flags.kubeconfig && resolve(flags.kubeconfig),
    };
    const args = ["run", ...Object.entries(options).flatMap(([name, value]) => (value ? `--${name}=${value}` : []))];

    serveClaims(service, "tofu-provider", (host, signal, providers) => {
      const modules = new Modules(host, { namespace, directory: join(cacheDirectory, "clones"), log, signal });
      const stacks = new Stacks(host, namespace);
      const launcher = isLocal
        ? new ProcessLauncher(args)
        : new JobLauncher(host, { namespace, args, template: config.runs.podTemplate ?? {}, log });
      const context: Context = {
        host,
        namespace,
        config,
        stacks,
        modules,
        launcher,
        records,
        environments,
        providers,
        locks: new KeyedLock(),
        log,
        metrics,
      };
      const loops = [
        launcher,
        createStackController(context),
        createLaunchController(context),
        createEnvironmentController(context),
      ];
      return { terraform: new TofuBackEnd(context, loops) };
    });
  },
});
