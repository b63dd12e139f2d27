import { type OptionValues, UsageError } from "@nodeyard/config";
import { type ObjectRef, parseKey, toKey } from "@nodeyard/types";
import { CLUSTER_OPTIONS } from "../cluster-flags.ts";
import { defineCommand } from "../command.ts";
import { connect, connectToHost, type HostConnection } from "../connection.ts";
import { findCluster } from "../hosted/find.ts";
import { isJsonOutput, OUTPUT_OPTION, print, printJson } from "../terminal.ts";
import type { Explanation } from "./diagnosis.ts";
import { formatExplanation, toJsonOutput } from "./format.ts";
import { canBeHosted, searchHostedClusters, TENANT_FLAG, traceHosted } from "./hosted.ts";
import { MissingObjectError } from "./missing.ts";
import { parseTarget, type Target } from "./objects/target.ts";
import { traceClaim, traceNode, traceNodeClaim } from "./objects/trace-machine.ts";
import { traceService } from "./objects/trace-service.ts";
import { parsePodRef } from "./pod.ts";
import { tracePod } from "./trace.ts";
import { rethrowWithCluster } from "./unreachable.ts";

const OPTIONS = {
  namespace: { value: "NAME", short: "n", help: "the object's namespace (default: that of the tenant's context)" },
  tenant: { value: "[NAMESPACE/]NAME", help: "the hosted cluster that has the object" },
  "tenant-kubeconfig": { value: "FILE", help: "any other cluster that has the object" },
  "tenant-context": { value: "NAME", help: "that cluster's context" },
  ...OUTPUT_OPTION,
  ...CLUSTER_OPTIONS,
} as const;

export const explain = defineCommand({
  summary: "Say why a pod has no node, a node stays, or a claim or Service is stuck.",
  operands: "POD|KIND/NAME [NAME]",
  details: `KIND is node, nodeclaim, claim, service, or that of a pod's controller. kubectl's options name the host.
Without a flag, it looks in the cluster of the current context, and if that is the host, then in the hosted clusters.

Examples:
  nodeyard explain web-0 --tenant demo
  nodeyard explain web-0 -n shop --tenant-kubeconfig team-a.kubeconfig
  nodeyard explain node/workers-x7k2p --tenant demo
  nodeyard explain claim/workers-x7k2p
  nodeyard explain service/web --tenant demo`,
  options: OPTIONS,
  async run(operands, options) {
    const target = parseTarget(operands);
    const isJson = isJsonOutput(options);
    const { tenant, "tenant-kubeconfig": kubeconfig, "tenant-context": context } = options;
    if (tenant && (kubeconfig ?? context))
      throw new UsageError(
        "--tenant names the object's cluster, and so do --tenant-kubeconfig and --tenant-context. Pass one.",
      );
    const host = await connectToHost(options);
    const trace = async (each: Target): Promise<Found & Target> => ({
      ...each,
      ...(await findAndTrace(host, each, options)),
    });
    const { kind, ref, explanation } = await trace(target).catch((error: unknown) => {
      if (target.kind === "pod" || target.text.includes("/") || !(error instanceof MissingObjectError)) throw error;
      // services/web is also the pod web of the namespace services.
      return trace({ kind: "pod", text: operands.join("/") }).catch(() => Promise.reject(error));
    });
    return isJson ? printJson(toJsonOutput(kind, toKey(ref), explanation)) : print(formatExplanation(explanation));
  },
});

interface Found {
  ref: ObjectRef;
  explanation: Explanation;
}

const QUERIES = {
  pod: { noun: "pod", trace: tracePod, parseRef: parsePodRef },
  service: {
    noun: "Service",
    trace: traceService,
    parseRef: (text: string, namespace: string) => ({ namespace, ...parseKey(text) }),
  },
  node: { noun: "node", trace: traceNode, parseRef: parseKey },
  nodeClaim: { noun: "NodeClaim", trace: traceNodeClaim, parseRef: parseKey },
};

async function findAndTrace(
  host: HostConnection,
  { kind, text }: Target,
  options: OptionValues<typeof OPTIONS>,
): Promise<Found> {
  if (kind === "claim") return traceClaim(host.client, { namespace: options.namespace, ...parseKey(text) });
  const { "tenant-kubeconfig": kubeconfig, "tenant-context": context } = options;
  const { noun, trace, parseRef } = QUERIES[kind];
  const getRef = (namespace = "default"): ObjectRef => parseRef(text, options.namespace ?? namespace);
  if (kubeconfig || context) {
    const tenant = await connect({ kubeconfig: kubeconfig ?? options.kubeconfig, context });
    const ref = getRef(tenant.namespace);
    const tracing = trace({ host: host.client, tenant: tenant.client }, ref);
    return { ref, explanation: await tracing.catch((error: unknown) => rethrowWithCluster(tenant.client, error)) };
  }
  const named = options.tenant ? parseKey(options.tenant) : host.current;
  if (named) {
    const cluster = await findCluster(host, named, TENANT_FLAG);
    const ref = getRef(host.current && toKey(host.current) === toKey(cluster) ? host.current.podNamespace : undefined);
    return { ref, explanation: await traceHosted(host.client, cluster, { noun, ref, trace }) };
  }
  try {
    const ref = getRef(host.namespace);
    return { ref, explanation: await trace({ host: host.client, tenant: host.client }, ref) };
  } catch (error) {
    const explanation = canBeHosted(error)
      ? await searchHostedClusters(host, { noun, ref: getRef(), trace })
      : undefined;
    if (!explanation) throw error;
    return { ref: getRef(), explanation };
  }
}
