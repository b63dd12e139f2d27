import { UsageError } from "@nodeyard/config";
import { CLUSTER_OPTIONS } from "../cluster-flags.ts";
import { defineCommand } from "../command.ts";
import { connectToHost } from "../connection.ts";
import { isJsonOutput, OUTPUT_OPTION, print, printJson } from "../terminal.ts";
import { formatOverview, formatProblems } from "./format.ts";
import { listHostObjects } from "./host-objects.ts";
import { buildOverview, markHostLost } from "./overview.ts";
import { watchHostObjects } from "./watch.ts";

const CLEAR_SCREEN = "\u001b[H\u001b[2J";

export const status = defineCommand({
  summary: "Show the host's clusters, providers, pools, limits, machines and cost.",
  details: "Cost is in the units of the node types' cost field. With --watch, JSON has one line for each change.",
  options: {
    check: { help: "list what is unhealthy, and exit with 1 if anything is" },
    watch: { short: "w", help: "show it again whenever it changes" },
    namespace: { value: "NAME", short: "n", help: "only the tenant that is installed there" },
    "all-namespaces": { short: "A", help: "every tenant, which is the default" },
    ...OUTPUT_OPTION,
    ...CLUSTER_OPTIONS,
  },
  async run(_, options) {
    const isJson = isJsonOutput(options);
    if (options.check && options.watch)
      throw new UsageError("--check gives an exit status, and --watch never exits. Pass one.");
    const namespace = options["all-namespaces"] ? undefined : options.namespace;
    const { client } = await connectToHost(options);
    // A watch lists first too, so that a missing permission is an error and not an endless retry.
    const first = await listHostObjects(client);
    let overview = buildOverview(first, namespace);
    if (!options.watch) {
      if (isJson) printJson(overview);
      else print(formatOverview(overview, first.nowMs));
      if (options.check && !isJson) print(`\n${formatProblems(overview, first.nowMs)}`);
      return options.check && !overview.healthy ? 1 : 0;
    }

    const isScreen = process.stdout.isTTY && !isJson;
    let shown = "";
    return watchHostObjects(client, first, (objects, loss) => {
      overview = loss ? markHostLost(overview, loss.since, loss.error) : buildOverview(objects, namespace);
      const format = (): string => (loss ? formatProblems : formatOverview)(overview, objects.nowMs);
      // On a screen the ages move too. A pipe gets only changes of state.
      const next = isScreen ? format() : JSON.stringify(overview);
      if (next === shown) return;
      shown = next;
      print(isJson ? next : `${isScreen ? CLEAR_SCREEN + next : format()}\n`);
    });
  },
});
