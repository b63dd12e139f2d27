import { randomUUID } from "node:crypto";
import { basename, dirname } from "node:path/posix";
import { UsageError } from "@nodeyard/config";
import { getErrorMessage, quoteShell } from "@nodeyard/types";
import type { Change } from "./changes.ts";
import { canHoldPasswords } from "./secrets.ts";
import type { Server } from "./server.ts";

/** No file is replaced until every server holds all of the new ones, under names that the deploy controller ignores. */
export async function writeChanges(servers: Pick<Server, "name" | "run">[], changes: Change[]): Promise<void> {
  const suffix = `.nodeyard-${randomUUID()}`;
  const quoteStagingPath = ({ path }: Change): string => quoteShell(`./${dirname(path)}/.${basename(path)}${suffix}`);
  /** Resolves with the errors. */
  const runOnServers = async (buildScript: (change: Change) => string): Promise<string[]> => {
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
  const discard = (): Promise<unknown> => runOnServers((change) => `rm -f ${quoteStagingPath(change)}`);

  const stagingErrors = await runOnServers((change) => {
    const [target, temporary] = [quoteShell(`./${change.path}`), quoteStagingPath(change)];
    // A file that is replaced keeps its owner and mode, unless others could then read a password.
    const restrict = canHoldPasswords(change.after) ? ` && chmod go= ${temporary}` : "";
    return `umask 077
[ ! -d ${target} ] || { echo ${target} is a folder >&2; exit 1; }
mkdir -p ${quoteShell(`./${dirname(change.path)}`)}
[ ! -f ${target} ] || { cp -p ${target} ${temporary}${restrict}; } || exit 1
base64 -d >${temporary} <<'_END_'
${change.after.toString("base64")}
_END_
sync ${temporary} 2>/dev/null || sync`;
  });
  if (stagingErrors.length > 0) {
    await discard();
    throw new UsageError([...stagingErrors, "No file was changed on any server."].join("\n"));
  }
  const renameErrors = await runOnServers(
    (change) => `mv -f ${quoteStagingPath(change)} ${quoteShell(`./${change.path}`)}`,
  );
  if (renameErrors.length === 0) return;
  await discard();
  throw new Error(
    [...renameErrors, "The other servers have the new files, so the servers now differ. Push again."].join("\n"),
  );
}
