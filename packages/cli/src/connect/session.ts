// Waits until a hosted cluster serves, and gets a short-lived token for it.
import type { Client } from "@nodeyard/kube";
import { ADMIN_ACCOUNT, getErrorMessage, getTenantClusterNames, Namespaces, toKey } from "@nodeyard/types";
import { requestExpiringToken } from "../access/token.ts";
import {
  type AdminConnection,
  type AdminCredential,
  connectAsAdmin,
  openClient,
  readAdminCredential,
} from "../hosted/admin.ts";
import { readClusterState } from "../hosted/find.ts";
import {
  type ClusterRef,
  type ClusterState,
  hasReadyControlPlane,
  listNotReadyReasons,
  listProblems,
  measureReadyMs,
} from "../hosted/state.ts";
import { type Progress, waitWithProgress } from "../hosted/wait.ts";

export interface Session {
  state: ClusterState;
  connection: AdminConnection;
  context: string;
  ca: Buffer;
  token: string;
  expirationTimestamp: string;
}

export interface SessionOptions {
  timeoutMs: number;
  lifetimeMs: number;
  localPort?: number;
}

/** A load balancer gets its address, and finds the pods healthy, some time after they are Ready. */
const ENDPOINT_WAIT_MS = 45_000;

export function startSession(host: Client, ref: ClusterRef, options: SessionOptions): Promise<Session> {
  const { timeoutMs, lifetimeMs, localPort } = options;
  let endpointDeadline: number | undefined;
  const check = async (): Promise<Progress<Session>> => {
    const [state, credential] = await Promise.all([readClusterState(host, ref), readAdminCredential(host, ref)]);
    const problems = listProblems(state);
    if (!hasReadyControlPlane(state)) return { waitingFor: [...listNotReadyReasons(state), ...problems] };
    const secret = getTenantClusterNames(ref.name).adminKubeconfig;
    if (!credential) return { waitingFor: [`The Secret ${secret} is not filled yet.`, ...problems] };
    endpointDeadline ??= Date.now() + Math.min(timeoutMs / 2, ENDPOINT_WAIT_MS - measureReadyMs(state, Date.now()));
    const mayWait = Date.now() < endpointDeadline;

    const connection = await connectAsAdmin(host, state, credential, localPort);
    if (connection.isForwarded && mayWait) {
      connection.close();
      return { waitingFor: ["Its endpoint does not answer yet. If that lasts, a port is forwarded.", ...problems] };
    }
    try {
      const token = await issueAdminToken(connection, credential, lifetimeMs);
      return { done: { state, connection, context: credential.context, ca: credential.tls.ca, ...token } };
    } catch (error) {
      connection.close();
      const reason = `The account ${toKey(ADMIN_ACCOUNT)} cannot be used yet: ${getErrorMessage(error)}`;
      return { waitingFor: [reason, ...problems] };
    }
  };
  const advice = "Fix that, or run this again with a longer --timeout.";
  return waitWithProgress(`the cluster ${toKey(ref)}`, check, { timeoutMs, advice });
}

/** It tries the token, because the account gets its role a moment after it is made. */
async function issueAdminToken(
  { client, server }: AdminConnection,
  { tls: { ca } }: AdminCredential,
  lifetimeMs: number,
): Promise<Pick<Session, "token" | "expirationTimestamp">> {
  const { token, expirationTimestamp } = await requestExpiringToken(client, ADMIN_ACCOUNT, lifetimeMs);
  const withToken = openClient(server, { tls: { ca }, headers: { Authorization: `Bearer ${token}` } });
  await withToken.get(Namespaces, { name: ADMIN_ACCOUNT.namespace }).finally(() => withToken.close());
  return { token, expirationTimestamp };
}
