import { CLUSTER_OPTIONS } from "../cluster-flags.ts";
import { defineCommand } from "../command.ts";
import { connectToHost } from "../connection.ts";
import { isJsonOutput, OUTPUT_OPTION, print, printJson } from "../terminal.ts";
import { formatOverview } from "./format.ts";
import { listHostObjects, watchHostObjects } from "./host-objects.ts";
import { buildOverview } from "./overview.ts";

const CLEAR_SCREEN = "\u001b[H\u001b[2J";

export const status = defineCommand({
  summary: "Show the host's clusters, providers, pools, limits, machines and cost.",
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
    const { client } = await connectToHost(options);
    // A watch lists first too, so that a missing permission is an error and not an endless retry.
    const overview = buildOverview(await listHostObjects(client), namespace);
    if (!options.watch) return isJson ? printJson(overview) : print(formatOverview(overview, Date.now()));

    let lastJson = "";
    return watchHostObjects(client, (objects) => {
      const current = buildOverview(objects, namespace);
      const json = JSON.stringify(current);
      if (json === lastJson) return;
      lastJson = json;
      print(isJson ? json : `${process.stdout.isTTY ? CLEAR_SCREEN : ""}${formatOverview(current, Date.now())}\n`);
    });
  },
});
