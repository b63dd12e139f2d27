import { randomUUID } from "node:crypto";
import { basename, dirname } from "node:path/posix";
import { UsageError } from "@nodeyard/config";
import { getErrorMessage } from "@nodeyard/types";
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import { applyStyle, sanitize, type Style } from "../terminal.ts";
import { computeChecksum, formatObjectId, parseObjects } from "./addons.ts";
import { formatServers, type Snapshot } from "./findings.ts";
import { groupBy } from "./group-by.ts";
import { isCopyOf } from "./rewriting.ts";
import { canHoldPasswords, listChangedKeys } from "./secrets.ts";
import { type Files, quote, type Server } from "./server.ts";

export interface Change {
  server: string;
  path: string;
  before?: Buffer;
  after: Buffer;
}

const MAX_LINE_LENGTH = 200;
const STYLES: Record<string, Style> = { "+": "green", "-": "red" };

export function planChanges(snapshots: Snapshot[], wanted: Files): Change[] {
  return snapshots.flatMap(({ server, files }) =>
    [...wanted].flatMap(([path, after]) => {
      const before = files.get(path);
      return before && isCopyOf(before, after) ? [] : { server, path, before, after };
    }),
  );
}

/** Servers that get the same change share one diff. */
export function describeChanges(changes: Change[]): string {
  const alike = groupBy(changes, ({ path, before }) => `${path} ${before && computeChecksum(before)}`);
  return alike
    .flatMap(([, same]) => same.slice(0, 1).map((change) => formatDiff(change, formatServers(same))))
    .join("\n\n");
}

function formatDiff({ path, before, after }: Change, servers: string): string {
  const [old, wanted] = [before?.toString() ?? "", after.toString()];
  const title = applyStyle("bold", sanitize(`${path} on ${servers}${before ? "" : " (new)"}`));
  const kept = new Set(parseObjects(after).objects.map(formatObjectId));
  const deletions = parseObjects(before ?? Buffer.alloc(0))
    .objects.map(formatObjectId)
    .filter((identity) => !kept.has(identity));
  const warnings = deletions.map((identity) =>
    applyStyle("yellow", sanitize(`This deletes ${identity} from the cluster.`)),
  );
  if ([before, after].some((content) => content && canHoldPasswords(content))) {
    const keys = listChangedKeys(before ?? Buffer.alloc(0), after).map(sanitize);
    return [title, "It may hold passwords, so its lines are not shown.", ...keys, ...warnings].join("\n");
  }
  const patch = createTwoFilesPatch(path, path, old, wanted, undefined, undefined, {
    headerOptions: FILE_HEADERS_ONLY,
  });
  const lines = patch
    .trimEnd()
    .split("\n")
    .slice(2)
    .map((line) => applyStyle(STYLES[line[0] ?? ""], sanitize(truncateLine(line))));
  return [title, ...lines, ...warnings].join("\n");
}

function truncateLine(line: string): string {
  return line.length > MAX_LINE_LENGTH
    ? `${line.slice(0, 60)}... (${line.length} characters, ${computeChecksum(Buffer.from(line.slice(1))).slice(0, 8)})`
    : line;
}

/** No file is replaced until every server holds all of the new ones, under names that the deploy controller ignores. */
export async function writeChanges(servers: Server[], changes: Change[]): Promise<void> {
  const suffix = `.nodeyard-${randomUUID()}`;
  const staged = ({ path }: Change): string => quote(`./${dirname(path)}/.${basename(path)}${suffix}`);
  const onEach = async (buildScript: (change: Change) => string): Promise<string[]> => {
    const runs = servers.map(async (server) => {
      const script = changes
        .filter((change) => change.server === server.name)
        .map(buildScript)
        .join("\n");
      if (script) await server.run(script);
    });
    return (await Promise.allSettled(runs)).flatMap((result) =>
      result.status === "rejected" ? getErrorMessage(result.reason) : [],
    );
  };
  const discard = (): Promise<unknown> => onEach((change) => `rm -f ${staged(change)}`);

  const unprepared = await onEach((change) => {
    const [target, temporary] = [quote(`./${change.path}`), staged(change)];
    // A file that is replaced keeps its owner and mode, unless others could then read a password.
    const restrict = canHoldPasswords(change.after) ? ` && chmod go= ${temporary}` : "";
    return `umask 077
[ ! -d ${target} ] || { echo ${target} is a folder >&2; exit 1; }
mkdir -p ${quote(`./${dirname(change.path)}`)}
[ ! -f ${target} ] || { cp -p ${target} ${temporary}${restrict}; } || exit 1
base64 -d >${temporary} <<'_END_'
${change.after.toString("base64")}
_END_
sync ${temporary} 2>/dev/null || sync`;
  });
  if (unprepared.length > 0) {
    await discard();
    throw new UsageError([...unprepared, "No file was changed on any server."].join("\n"));
  }
  const unfinished = await onEach((change) => `mv -f ${staged(change)} ${quote(`./${change.path}`)}`);
  if (unfinished.length === 0) return;
  await discard();
  throw new Error(
    [...unfinished, "The other servers have the new files, so the servers now differ. Push again."].join("\n"),
  );
}
