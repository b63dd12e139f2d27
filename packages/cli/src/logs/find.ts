import type { Client } from "@nodeyard/kube";
import {
  BOOT_LOG_NOT_SAVED,
  BOOT_LOGS_SECRET,
  type BootLog,
  ConfigMaps,
  Events,
  formatTimestamp,
  getKeepDeadline,
  isDeleting,
  type MachineClaim,
  MachineClaims,
  type ObjectRef,
  readBootLogs,
  type Secret,
  Secrets,
} from "@nodeyard/types";
import { listIfServed } from "../connection.ts";
import { ignoreForbidden } from "../hosted/find.ts";
import { parsePoolReports, REPORTS_SELECTOR } from "../pool-reports.ts";
import type { FoundLog } from "./format.ts";

export interface Search {
  logs: FoundLog[];
  claims: MachineClaim[];
  /** Where claims were looked for. Empty for everywhere. */
  namespaces: string[];
  /** What the user may not read. */
  unchecked: string[];
}

/** `namespace` is that of the claims, or as for `status`, the one in which their tenant is installed. */
export async function searchLogs(client: Client, namespace: string | undefined): Promise<Search> {
  const reported = await listClaimNamespaces(client, namespace);
  const namespaces = namespace ? [...new Set([namespace, ...reported])] : [];
  const lists = await Promise.all(
    (namespace ? namespaces : [undefined]).map((each) =>
      listIfServed(client, MachineClaims, { namespace: each }).catch(ignoreForbidden),
    ),
  );
  const claims = lists.flatMap((list) => list ?? []);
  const unchecked = lists.some(Boolean) ? [] : [`MachineClaims${namespace ? "" : " in all namespaces. Pass -n"}`];

  // With the name as a selector, a role for only that Secret is enough.
  const scope = { fieldSelector: `metadata.name=${BOOT_LOGS_SECRET}` };
  const all = namespace ? undefined : await client.list(Secrets, scope).catch(ignoreForbidden);
  const known = new Set([...namespaces, ...reported, ...claims.map(({ metadata }) => metadata.namespace ?? "")]);
  const readOne = (each: string): Promise<Secret | undefined> =>
    client.get(Secrets, { namespace: each, name: BOOT_LOGS_SECRET }).catch((error: unknown) => {
      unchecked.push(`the Secret ${each}/${BOOT_LOGS_SECRET}`);
      return ignoreForbidden(error);
    });
  const secrets = all ?? (await Promise.all([...known].map(readOne)));
  const logs = secrets.flatMap((secret) =>
    readBootLogs(secret).map((log) => locateLog(log, secret?.metadata.namespace ?? "", lists.some(Boolean) && claims)),
  );
  return { logs, claims, namespaces, unchecked };
}

/** Without the claims, the log itself says whether its machine was destroyed. */
export function locateLog(log: BootLog, namespace: string, claims: MachineClaim[] | false): FoundLog {
  const claim =
    claims && claims.find(({ metadata }) => metadata.namespace === namespace && metadata.name === log.claim);
  if (log.isFinal) return { namespace, ...log, machine: claim && isDeleting(claim) ? "deleting" : "gone" };
  if (claim === undefined) return { namespace, ...log, machine: "gone" };
  const deadline = claim && getKeepDeadline(claim);
  const keepUntil = deadline ? formatTimestamp(new Date(deadline)) : undefined;
  return { namespace, ...log, machine: keepUntil ? "kept" : "exists", keepUntil };
}

async function listClaimNamespaces(client: Client, namespace: string | undefined): Promise<string[]> {
  const reports = await client.list(ConfigMaps, { ...REPORTS_SELECTOR, namespace }).catch(ignoreForbidden);
  return parsePoolReports(reports ?? []).map(({ claimNamespace }) => claimNamespace);
}

/** An event outlasts its claim by an hour. */
export async function findSaveError(
  client: Client,
  { name }: ObjectRef,
  namespaces: string[],
): Promise<string | undefined> {
  const fieldSelector = `reason=${BOOT_LOG_NOT_SAVED},involvedObject.name=${name}`;
  const lists = await Promise.all(
    (namespaces.length > 0 ? namespaces : [undefined]).map((namespace) =>
      client.list(Events, { namespace, fieldSelector }).catch(ignoreForbidden),
    ),
  );
  return lists.flatMap((events) => events ?? [])[0]?.message;
}
