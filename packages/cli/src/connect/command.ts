import { UsageError } from "@nodeyard/config";
import { whenAborted } from "@nodeyard/kube";
import { quoteShell } from "@nodeyard/types";
import { parseTokenLifetime } from "../access/token.ts";
import { CLUSTER_OPTIONS } from "../cluster-flags.ts";
import { defineCommand } from "../command.ts";
import { connectToHost } from "../connection.ts";
import { CLUSTER_NAMESPACE_OPTION, findCluster } from "../hosted/find.ts";
import { listProblems } from "../hosted/state.ts";
import { parseTimeout } from "../hosted/wait.ts";
import { catchInterrupt } from "../interrupt.ts";
import { sanitize, warn } from "../terminal.ts";
import { applyEdits, buildEdits, planConnect, planDisconnect, type TenantContext } from "./edits.ts";
import { editKubeconfig } from "./kubeconfig-files.ts";
import { type Session, startSession } from "./session.ts";

export const connect = defineCommand({
  summary: "Add a kubeconfig context for a hosted cluster, and switch to it.",
  operands: "NAME",
  details: `It waits until the cluster serves. If the cluster's endpoint does not answer, it forwards a port until Ctrl-C.
kubectl's options name the host.

Examples:
  nodeyard connect demo
  nodeyard connect demo --print > demo.kubeconfig`,
  options: {
    print: { help: "print a kubeconfig, and change no file" },
    duration: { value: "TIME", help: "how long the token lasts (default: 8h)" },
    timeout: { value: "TIME", help: "how long to wait for the cluster (default: 5m)" },
    "local-port": { value: "PORT", help: "the port to listen on, if one is forwarded (default: a free one)" },
    ...CLUSTER_NAMESPACE_OPTION,
    ...CLUSTER_OPTIONS,
  },
  async run([name = ""], options) {
    const settings = {
      lifetimeMs: parseTokenLifetime(options.duration ?? "8h"),
      timeoutMs: parseTimeout(options.timeout ?? "5m"),
      localPort: parsePort(options["local-port"]),
    };
    const host = await connectToHost(options);
    const ref = await findCluster(host, { name, namespace: options.namespace });
    const session = await startSession(host.client, ref, settings);
    const { context, ca, token, connection } = session;
    const origin = { hostContext: host.context, hostServer: host.server, ...ref };
    const tenant = { name: context, origin, server: connection.server, ca, token };
    for (const line of describeSession(session)) warn(sanitize(line));
    try {
      if (options.print) await printKubeconfig(tenant, connection.isForwarded);
      else await switchContext(tenant, connection.isForwarded, host.paths, options.kubeconfig);
    } finally {
      connection.close();
    }
  },
});

function parsePort(text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new UsageError(`--local-port "${text}" is not a port. Write a number up to 65535.`);
}

function describeSession({ state, connection, expirationTimestamp }: Session): string[] {
  const { endpoint } = state.status.cluster ?? {};
  const cause = endpoint
    ? `The endpoint ${endpoint} does not answer as this cluster`
    : "The cluster has no endpoint yet";
  return [
    ...listProblems(state).map((problem) => `Warning: ${problem}`),
    connection.isForwarded
      ? `${cause}, so ${connection.server} is forwarded to it.`
      : `The cluster is at ${connection.server}.`,
    `The token expires at ${expirationTimestamp}. Run this again for a new one.`,
  ];
}

async function printKubeconfig(tenant: TenantContext, isForwarded: boolean): Promise<void> {
  const interrupt = catchInterrupt();
  await new Promise((resolve) => process.stdout.write(applyEdits("", buildEdits(tenant)), resolve));
  if (!isForwarded) return;
  warn("The kubeconfig is complete, and works while this runs. Use it from another terminal, and end with Ctrl-C.");
  await whenAborted(interrupt);
}

async function switchContext(
  tenant: TenantContext,
  isForwarded: boolean,
  paths: string[],
  kubeconfigFlag: string | undefined,
): Promise<void> {
  const interrupt = catchInterrupt();
  const { name, previous } = await editKubeconfig(paths, (files) => planConnect(files, tenant));
  const words = [
    "kubectl",
    "config",
    "use-context",
    previous,
    ...(kubeconfigFlag ? ["--kubeconfig", kubeconfigFlag] : []),
  ];
  const command = words.map((word) => (/^[\w@:./-]+$/.test(word) ? word : quoteShell(word))).join(" ");
  warn(sanitize(`The current context is now "${name}". To switch back: ${command}`));
  if (!isForwarded) return;
  warn("It works while this runs. Use it from another terminal. Ctrl-C ends the forward, and switches back.");
  await whenAborted(interrupt);
  const { edits } = await editKubeconfig(paths, (files) => planDisconnect(files, { ...tenant, name, previous }));
  if (edits.length > 0) warn(sanitize(`The current context is "${previous}" again.`));
}
