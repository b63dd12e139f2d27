import { UsageError } from "@nodeyard/config";
import type { Client } from "@nodeyard/kube";
import { DNS_LABEL, type ObjectRef, parseKey, toKey } from "@nodeyard/types";
import { CLUSTER_OPTIONS } from "../cluster-flags.ts";
import { defineCommand } from "../command.ts";
import { connectToHost } from "../connection.ts";
import { isJsonOutput, OUTPUT_OPTION, print, printJson, warn } from "../terminal.ts";
import { findSaveError, type Search, searchLogs } from "./find.ts";
import { formatList, formatLog, toJsonOutput } from "./format.ts";
import { explainMissingLog } from "./missing.ts";

export const logs = defineCommand({
  summary: "Show why a machine did not join: its failed step, and the end of its boot output.",
  operands: "[CLAIM]",
  details: `CLAIM is [NAMESPACE/]NAME. Without it, the logs that exist are listed. A machine has one if it is slow to join,
has failed or never became Ready, also after it is gone. kubectl's options name the host.

Examples:
  nodeyard logs
  nodeyard logs gpu-3f9a1c0b72de -n team-a`,
  options: {
    namespace: { value: "NAME", short: "n", help: "the namespace of the claim, or of its tenant (default: all)" },
    ...OUTPUT_OPTION,
    ...CLUSTER_OPTIONS,
  },
  async run([operand], options) {
    const isJson = isJsonOutput(options);
    const ref = operand === undefined ? undefined : parseClaimRef(operand, options.namespace);
    const { client } = await connectToHost(options);
    const search = await searchLogs(client, ref?.namespace ?? options.namespace);
    if (!ref) {
      if (search.unchecked.length > 0) warn(describeUnchecked(search));
      return isJson
        ? printJson(search.logs.map(toJsonOutput))
        : print(formatList(search.logs) || "No machine has a boot log.");
    }
    const matches = search.logs.filter(({ claim }) => claim === ref.name);
    const namespaces = [...new Set(matches.map(({ namespace }) => namespace))];
    if (namespaces.length > 1)
      throw new UsageError(`A claim ${ref.name} has a boot log in ${namespaces.join(" and in ")}. Pass one with -n.`);
    // A claim that was made by hand may have had this name before.
    const log = matches.at(-1);
    if (!log) throw new Error(await describeMissing(client, ref, search));
    return isJson ? printJson(toJsonOutput(log)) : print(formatLog(log));
  },
});

export function parseClaimRef(text: string, flag: string | undefined): ObjectRef {
  const { name, namespace = flag } = parseKey(text.replace(/^machineclaims?(\.nodeyard\.dev)?\//, ""));
  if (name.length > 253 || ![...name.split("."), namespace ?? "default"].every((part) => DNS_LABEL.test(part)))
    throw new UsageError(
      `"${text.slice(0, 300)}" is not the name of a claim. Write [NAMESPACE/]NAME, as nodeyard status shows it.`,
    );
  if (flag && namespace !== flag) throw new UsageError(`${text} is not in the namespace ${flag}. Name only one.`);
  return { namespace, name };
}

async function describeMissing(client: Client, ref: ObjectRef, search: Search): Promise<string> {
  const claim = search.claims.find(({ metadata }) => metadata.name === ref.name);
  const { namespace } = claim?.metadata ?? {};
  const existing = search.logs.filter(
    (log) => log.namespace === namespace && !log.isFinal && log.machine !== "gone",
  ).length;
  const saveError = await findSaveError(client, ref, namespace ? [namespace] : search.namespaces);
  const isUnchecked = search.unchecked.some((what) => !namespace || what.includes(` ${namespace}/`));
  const cause = isUnchecked
    ? `No boot log of ${toKey(ref)} was found. ${describeUnchecked(search)}`
    : explainMissingLog({ name: toKey(ref), claim, saveError, existing });
  return search.logs.length > 0 ? `${cause}\n\nThese have one:\n${formatList(search.logs)}` : cause;
}

function describeUnchecked({ unchecked }: Search): string {
  return `Not checked, for lack of permission: ${unchecked.join(", ")}.`;
}
