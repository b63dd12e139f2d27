// What a push would change, and how that is shown.
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import { applyStyle, sanitize, type Style } from "../terminal.ts";
import { computeChecksum, type Files, formatObjectId, parseObjects } from "./addons.ts";
import { isCopyOf } from "./rewriting.ts";
import { canHoldPasswords, listChangedKeys } from "./secrets.ts";
import { formatServers, groupSorted, type Snapshot } from "./snapshot.ts";

export interface Change {
  server: string;
  path: string;
  before?: Buffer;
  after: Buffer;
}

const MAX_LINE_LENGTH = 200;
const DIFF_STYLES: Record<string, Style> = { "+": "green", "-": "red" };

export function planChanges(snapshots: Snapshot[], desired: Files): Change[] {
  return snapshots.flatMap(({ server, files }) =>
    [...desired].flatMap(([path, after]) => {
      const before = files.get(path);
      return before && isCopyOf(before, after) ? [] : { server, path, before, after };
    }),
  );
}

/** Servers that get the same change share one diff. */
export function formatChanges(changes: Change[]): string {
  const groups = groupSorted(changes, ({ path, before }) => `${path} ${before && computeChecksum(before)}`);
  return groups
    .flatMap(([, same]) => same.slice(0, 1).map((change) => formatDiff(change, formatServers(same))))
    .join("\n\n");
}

function formatDiff({ path, before, after }: Change, servers: string): string {
  const [old, desired] = [before?.toString() ?? "", after.toString()];
  const title = applyStyle("bold", sanitize(`${path} on ${servers}${before ? "" : " (new)"}`));
  const kept = new Set(parseObjects(after).objects.map(formatObjectId));
  const deletions = parseObjects(before ?? Buffer.alloc(0))
    .objects.map(formatObjectId)
    .filter((id) => !kept.has(id));
  const warnings = deletions.map((id) => applyStyle("yellow", sanitize(`This deletes ${id} from the cluster.`)));
  if ([before, after].some((content) => content && canHoldPasswords(content))) {
    const keys = listChangedKeys(before ?? Buffer.alloc(0), after).map(sanitize);
    return [title, "It may hold passwords, so its lines are not shown.", ...keys, ...warnings].join("\n");
  }
  const patch = createTwoFilesPatch(path, path, old, desired, undefined, undefined, {
    headerOptions: FILE_HEADERS_ONLY,
  });
  const lines = patch
    .trimEnd()
    .split("\n")
    .slice(2)
    .map((line) => applyStyle(DIFF_STYLES[line[0] ?? ""], sanitize(truncateLine(line))));
  return [title, ...lines, ...warnings].join("\n");
}

function truncateLine(line: string): string {
  return line.length > MAX_LINE_LENGTH
    ? `${line.slice(0, 60)}... (${line.length} characters, ${computeChecksum(Buffer.from(line.slice(1))).slice(0, 8)})`
    : line;
}
