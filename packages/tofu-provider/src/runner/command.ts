import { randomUUID } from "node:crypto";
import { parseOptions } from "@nodeyard/config";
import { Client, fromKubeconfigFile, fromServiceAccount, LeaderElector } from "@nodeyard/kube";
import { createLogger } from "@nodeyard/service";
import { getErrorMessage, Leases } from "@nodeyard/types";
import { hasPendingCheck } from "../stacks/checks.ts";
import { hasPendingOrder } from "../stacks/orders.ts";
import { Stacks } from "../stacks/stacks.ts";
import { executeCheck, executeOrder } from "./run.ts";

const OPTIONS = {
  stack: { value: "NAME", help: "the record whose order is executed" },
  namespace: { value: "NAME", help: "where the record is" },
  kubeconfig: { value: "FILE", help: "the host cluster" },
  tofu: { value: "FILE", help: "the OpenTofu program" },
  "cache-directory": { value: "PATH", help: "where plugins are kept" },
  "plugin-mirror": { value: "URL", help: "where plugins come from" },
} as const;

/** `tofu-provider run`: executes one stack's current order or check, while it holds that stack's Lease. */
export async function runCommand(args: string[]): Promise<never> {
  const log = createLogger("tofu-run", "info");
  try {
    const { options } = parseOptions(args, OPTIONS);
    const { stack: name = "", namespace = "", kubeconfig, tofu: program = "tofu" } = options;
    const settings = {
      program,
      kubeconfig,
      cacheDirectory: options["cache-directory"] ?? "",
      pluginMirror: options["plugin-mirror"],
    };
    const host = await Client.connect(kubeconfig ? fromKubeconfigFile(kubeconfig) : fromServiceAccount(), {
      name: "nodeyard-tofu-run",
      log,
    });
    const stop = new AbortController();
    for (const signal of ["SIGTERM", "SIGINT"])
      process.on(signal, () => stop.abort(new Error("its runner was told to stop")));

    const [stacks, lease] = [new Stacks(host, namespace), { namespace, name }];
    // An outage of the API server must be long before it is worth interrupting an apply.
    const timing = { leaseSeconds: 30, renewDeadlineMs: 25_000, retryMs: 2000 };
    let mayBeRemoved = false;
    await new LeaderElector(host, { lease, identity: randomUUID(), log, timing }).run(stop.signal, async (fence) => {
      const stack = await stacks.get(name);
      const runner = { host: host.withFence(fence), settings, log, signals: [stop.signal, fence.signal] };
      if (stack && hasPendingOrder(stack)) await executeOrder(stack, runner);
      else if (stack && hasPendingCheck(stack, Date.now())) await executeCheck(stack, runner);
      mayBeRemoved = !stack || stack.order?.goal === "destroy";
    });
    if (mayBeRemoved && !(await stacks.get(name))) await host.delete(Leases, lease);
    process.exit(0);
  } catch (error) {
    log.error({ error: getErrorMessage(error) }, "stopped by an error");
    process.exit(1);
  }
}
