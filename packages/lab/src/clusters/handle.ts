import { randomUUID } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { packChart } from "@nodeyard/config/charts";
import { Client, getObjectPath, installDefinition, type Log } from "@nodeyard/kube";
import {
  type CustomResourceDefinition,
  type Labels,
  Namespaces,
  type ObjectRef,
  ServiceAccounts,
} from "@nodeyard/types";
import { parse } from "yaml";
import { resolveInRepository } from "../repository.ts";
import type { Supervisor } from "../supervisor/supervisor.ts";
import type { Tools } from "../tools/load.ts";
import { run } from "../tools/run.ts";
import { until } from "../until.ts";
import { GO_GC_ENV } from "./command.ts";

export interface LabContext {
  supervisor: Supervisor;
  tools: Tools;
  log: Log;
}

/** What can be done with any cluster, given an administrator's kubeconfig. */
export class ClusterHandle {
  protected hasControllers = true;

  constructor(
    protected readonly context: LabContext,
    readonly kubeconfig: string,
    readonly client: Client,
  ) {}

  /** Resolves when pods can be created in it. */
  async addNamespace(name: string, labels?: Labels): Promise<void> {
    const { signal } = this.context.supervisor;
    await this.client.ensure(Namespaces, { metadata: { name, labels } });
    const account = { namespace: name, name: "default" };
    if (!this.hasControllers) await this.client.ensure(ServiceAccounts, { metadata: account });
    await until(`the account of the namespace ${name}`, () => this.client.get(ServiceAccounts, account), { signal });
  }

  /** Installs the CRDs that a chart ships. */
  async installChartDefinitions(chart: string): Promise<void> {
    const directory = resolveInRepository("charts", chart, "crds");
    const definitions = readdirSync(directory).map(
      (file) => parse(readFileSync(join(directory, file), "utf8")) as CustomResourceDefinition,
    );
    await Promise.all(definitions.map((definition) => installDefinition(this.client, definition)));
  }

  /** Installs or upgrades a chart with real Helm. Its images are not there, so it gets no replicas and runs no hooks. */
  async installChart(chart: string, namespace: string, values: object | string, ...settings: string[]): Promise<void> {
    const archive = join(this.context.supervisor.directory, `${chart}-${randomUUID()}.tgz`);
    writeFileSync(archive, packChart(chart));
    const release = [
      chart,
      archive,
      "--namespace",
      namespace,
      "--create-namespace",
      "--no-hooks",
      "--disable-openapi-validation",
    ];
    const set = ["replicas=0", "image.registry=lab.invalid", ...settings].join();
    const text = typeof values === "string" ? values : JSON.stringify(values);
    await this.helm(["upgrade", "--install", ...release, "--values=-", `--set=${set}`], text);
  }

  async createToken(account: ObjectRef): Promise<string> {
    const path = `${getObjectPath(ServiceAccounts, account)}/token`;
    const body = { spec: { expirationSeconds: 30 * 24 * 3600 } };
    return (await this.client.json<{ status: { token: string } }>({ method: "POST", path, body })).status.token;
  }

  kubectl(args: string[], input?: string): Promise<string> {
    return this.runClient("kubectl", args, input);
  }

  helm(args: string[], input?: string): Promise<string> {
    return this.runClient("helm", args, input);
  }

  /** With the lab as their home, they neither read the user's settings nor leave caches. */
  runClient(program: string, args: string[], input?: string): Promise<string> {
    const { supervisor, tools } = this.context;
    const home = supervisor.directory;
    const env = {
      ...GO_GC_ENV,
      KUBECONFIG: this.kubeconfig,
      HOME: home,
      XDG_CACHE_HOME: home,
      XDG_CONFIG_HOME: home,
      XDG_DATA_HOME: home,
    };
    return run(program.includes("/") ? program : tools.getPath(program), args, { env, input });
  }
}
