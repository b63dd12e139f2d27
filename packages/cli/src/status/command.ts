import { type Client, Informer, pause, runTogether } from "@nodeyard/kube";
import {
  ConfigMaps,
  type KubeObject,
  MachineClaims,
  NodeProviders,
  PlacementPolicies,
  POOL_REPORTS_LABEL,
  type Resource,
} from "@nodeyard/types";
import { CLUSTER_OPTIONS } from "../cluster-flags.ts";
import { defineCommand } from "../command.ts";
import { connect, listIfServed, quietLog } from "../connection.ts";
import { formatTable, isJsonOutput, OUTPUT_OPTION, print, printJson } from "../terminal.ts";
import { buildOverview, type HostObjects, type Overview, type PoolRow } from "./overview.ts";

const REPORTS = { labelSelector: POOL_REPORTS_LABEL };
const REDRAW_MS = 250;

export const status = defineCommand({
  summary: "Show the host's providers, pools, limits, machines and cost.",
  details: "Cost is in the units of the node types' cost field. With --watch, JSON has one line for each change.",
  options: {
    watch: { short: "w", help: "show it again whenever it changes" },
    namespace: { value: "NAME", short: "n", help: "only the tenant that is installed there" },
    "all-namespaces": { short: "A", help: "every tenant, which is the default" },
    ...OUTPUT_OPTION,
    ...CLUSTER_OPTIONS,
  },
  async run(_, options) {
    const isJson = isJsonOutput(options);
    const namespace = options["all-namespaces"] ? undefined : options.namespace;
    const { client } = await connect(options);
    // Also before a watch, which would wait in silence for rights that it lacks.
    const overview = buildOverview(await listHostObjects(client), namespace);
    if (!options.watch) return isJson ? printJson(overview) : print(formatOverview(overview));

    let shown = "";
    return watch(client, (objects) => {
      const now = buildOverview(objects, namespace);
      if (JSON.stringify(now) === shown) return;
      shown = JSON.stringify(now);
      print(isJson ? shown : `${process.stdout.isTTY ? "\u001b[H\u001b[2J" : ""}${formatOverview(now)}\n`);
    });
  },
});

async function listHostObjects(client: Client): Promise<HostObjects> {
  const [providers, claims, reports, policies] = await Promise.all([
    listIfServed(client, NodeProviders),
    listIfServed(client, MachineClaims),
    client.list(ConfigMaps, REPORTS),
    listIfServed(client, PlacementPolicies),
  ]);
  return { providers, claims, reports, policies };
}

function watch(client: Client, show: (objects: HostObjects) => void): Promise<void> {
  let isStale = true;
  const caches: Pick<Informer<KubeObject>, "run" | "waitForSync">[] = [];
  const cache = <T extends KubeObject>(resource: Resource<T>, scope = {}): Informer<T> => {
    const informer = new Informer(client, resource, { ...scope, log: quietLog, optionalOn: [404] });
    informer.onChange(() => (isStale = true));
    caches.push(informer);
    return informer;
  };
  const [providers, claims, reports, policies] = [
    cache(NodeProviders),
    cache(MachineClaims),
    cache(ConfigMaps, REPORTS),
    cache(PlacementPolicies),
  ] as const;
  const redraw = async (signal: AbortSignal): Promise<void> => {
    for (const each of caches) await each.waitForSync(signal);
    for (; !signal.aborted; await pause(REDRAW_MS, signal)) {
      if (isStale)
        show({
          providers: providers.list(),
          claims: claims.list(),
          reports: reports.list(),
          policies: policies.list(),
        });
      isStale = false;
    }
  };
  return runTogether(new AbortController().signal, [
    redraw,
    ...caches.map((each) => (signal: AbortSignal) => each.run(signal)),
  ]);
}

function formatOverview({ providers, pools, machines, policies, cost }: Overview): string {
  const tables = [
    providers.map(({ name, phase, types, message }) => ({
      PROVIDER: name,
      PHASE: phase,
      TYPES: types,
      MESSAGE: message,
    })),
    pools.map((pool) => ({
      TENANT: pool.tenant,
      POOL: pool.name,
      PROVIDER: pool.provider,
      PHASE: pool.phase,
      MACHINES: pool.machines,
      LIMITS: formatLimits(pool),
      COST: pool.cost,
      MESSAGE: pool.message,
    })),
    machines.map((row) => ({
      TENANT: row.tenant,
      MACHINE: row.name,
      TYPE: row.type,
      PHASE: row.phase,
      AGE: formatAge(row.created),
      COST: row.cost,
      MESSAGE: row.message,
    })),
    policies.map(({ name, phase, nodes, podsOutside, message }) => ({
      POLICY: name,
      PHASE: phase,
      NODES: nodes,
      OUTSIDE: podsOutside,
      MESSAGE: message,
    })),
  ];
  const parts = tables.map(formatTable).filter(Boolean);
  if (parts.length === 0)
    return "This cluster has no NodeProvider, pool or PlacementPolicy. Check that it is the host.";
  return [...parts, ...(machines.length > 0 ? [`Cost of all machines: ${cost}`] : [])].join("\n\n");
}

function formatLimits({ limits, used }: PoolRow): string {
  return (
    Object.entries(limits)
      .map(([name, limit]) => `${name} ${used[name] ?? 0}/${limit}`)
      .join(", ") || "none"
  );
}

function formatAge(created = ""): string {
  const seconds = Math.max(0, (Date.now() - Date.parse(created)) / 1000);
  const units = [
    ["d", 86_400],
    ["h", 3600],
    ["m", 60],
  ] as const;
  const [unit, length] = units.find(([, each]) => seconds >= 2 * each) ?? ["s", 1];
  return `${Math.floor(seconds / length)}${unit}`;
}
