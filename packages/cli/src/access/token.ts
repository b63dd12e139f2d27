import { UsageError } from "@nodeyard/config";
import { type Client, getObjectPath, poll } from "@nodeyard/kube";
import {
  getErrorMessage,
  type ObjectRef,
  parseDuration,
  readSecretText,
  Secrets,
  ServiceAccounts,
} from "@nodeyard/types";
import { warn } from "../terminal.ts";
import { type Account, ACCOUNT_LABELS } from "./account.ts";

/** The API server refuses a TokenRequest for less. */
const MIN_LIFETIME_MS = 600_000;

export function parseTokenLifetime(duration: string): number {
  try {
    const ms = parseDuration(duration);
    if (ms < MIN_LIFETIME_MS) throw new Error("is too short. Write 10m or more.");
    return ms;
  } catch (error) {
    throw new UsageError(`--duration: ${getErrorMessage(error)}`);
  }
}

export async function issueToken(client: Client, account: Account, lifetimeMs: number | undefined): Promise<string> {
  if (lifetimeMs === undefined) return createLongLivedToken(client, account);
  const { token, expirationTimestamp } = await requestExpiringToken(client, account, lifetimeMs);
  warn(`The token expires at ${expirationTimestamp}. Run this again before then.`);
  return token;
}

/** It works until its Secret is deleted, so that no service loses access on the day that a token would expire. */
async function createLongLivedToken(client: Client, { namespace, name }: Account): Promise<string> {
  const metadata = {
    namespace,
    name: `${name}-token`,
    labels: ACCOUNT_LABELS,
    annotations: { "kubernetes.io/service-account.name": name },
  };
  await client.apply(Secrets, { metadata, type: "kubernetes.io/service-account-token" });
  const token = await poll(async () => readSecretText((await client.get(Secrets, metadata)) ?? { metadata }, "token"), {
    timeoutMs: 20_000,
  });
  if (!token)
    throw new Error(
      "Nothing in this cluster fills in the Secrets of ServiceAccounts. Pass --duration for a token that expires.",
    );
  return token;
}

export async function requestExpiringToken(
  client: Client,
  account: ObjectRef,
  ms: number,
): Promise<{ token: string; expirationTimestamp: string }> {
  const request = {
    path: `${getObjectPath(ServiceAccounts, account)}/token`,
    body: { spec: { expirationSeconds: Math.ceil(ms / 1000) } },
  };
  return (await client.json<{ status: { token: string; expirationTimestamp: string } }>({ ...request, method: "POST" }))
    .status;
}
