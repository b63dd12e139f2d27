// Reaches a hosted cluster as its administrator. That credential stays in memory.
import { ApiError, Client, fromKubeconfigText, type Identity, poll } from "@nodeyard/kube";
import {
  API_SERVER_PORT,
  getErrorMessage,
  getTenantClusterNames,
  type ObjectRef,
  readSecretText,
  Secrets,
  toKey,
} from "@nodeyard/types";
import { parse } from "yaml";
import type { Kubeconfig } from "../kubeconfig.ts";
import { forwardPort } from "../streams/port-forward.ts";
import { sanitize, warn, warningLog } from "../terminal.ts";
import { readClusterState } from "./find.ts";
import { type ClusterRef, type ClusterState, isPodReady } from "./state.ts";

export interface AdminCredential extends Pick<Identity, "headers"> {
  tls: Pick<Identity["tls"], "cert" | "key"> & { ca: Buffer };
  /** The name that its kubeconfig gives the context. */
  context: string;
}

export interface AdminConnection {
  client: Client;
  server: string;
  isForwarded: boolean;
  close(): void;
}

const ENDPOINT_TIMEOUT_MS = 2000;

/** Undefined until the sidecar has filled the Secret. */
export async function readAdminCredential(
  host: Client,
  { namespace, name }: ClusterRef,
): Promise<AdminCredential | undefined> {
  const ref = { namespace, name: getTenantClusterNames(name).adminKubeconfig };
  const secret = await host.get(Secrets, ref);
  const text = secret && readSecretText(secret, "config");
  if (!text) return undefined;
  try {
    const { tls, headers } = await fromKubeconfigText(text, { isSelfContained: true })();
    const { ca, cert, key } = tls;
    if (!Buffer.isBuffer(ca)) throw new Error("it has no CA.");
    return { tls: { ca, cert, key }, headers, context: (parse(text) as Kubeconfig)["current-context"] ?? name };
  } catch (error) {
    throw new Error(`Cannot use the kubeconfig in the Secret ${toKey(ref)}: ${getErrorMessage(error)}`);
  }
}

export function openClient(server: string, { tls, headers }: Pick<Identity, "tls" | "headers">): Client {
  const identity = { server, headers, tls: { ...tls, rejectUnauthorized: true } };
  return Client.open(() => Promise.resolve(identity), { name: "nodeyard", log: warningLog });
}

/** At its endpoint if that answers, and otherwise through a forwarded port. */
export async function connectAsAdmin(
  host: Client,
  state: ClusterState,
  credential: AdminCredential,
  localPort?: number,
): Promise<AdminConnection> {
  const { endpoint } = state.status.cluster ?? {};
  if (endpoint) {
    const server = `https://${endpoint}`;
    const client = openClient(server, credential);
    if (await isAnswering(client)) return { client, server, isForwarded: false, close: () => client.close() };
    client.close();
  }
  const forward = await forwardPort(host, {
    choosePod: () => chooseControlPlanePod(host, state),
    podPort: API_SERVER_PORT,
    localPort,
    onError: (error) => warn(sanitize(`Cannot forward a connection: ${getErrorMessage(error)}`)),
  });
  const server = `https://${forward.address}`;
  const client = openClient(server, credential);
  const close = (): void => {
    client.close();
    forward.close();
  };
  return { client, server, isForwarded: true, close };
}

/** It tries more than once, because a Service refuses connections for a moment after its first pod is Ready. */
function isAnswering(client: Client): Promise<boolean> {
  const deadline = performance.now() + ENDPOINT_TIMEOUT_MS;
  const probe = (): Promise<boolean> =>
    client.text({ method: "GET", path: "/version", timeoutMs: Math.max(deadline - performance.now(), 200) }).then(
      () => true,
      // A refusal, too, has come from a server with the right certificate.
      (error) => error instanceof ApiError,
    );
  return poll(probe, { timeoutMs: ENDPOINT_TIMEOUT_MS, backoff: () => 200 });
}

/** The newest, which a rollout replaces last. */
async function chooseControlPlanePod(host: Client, ref: ClusterRef): Promise<ObjectRef> {
  const [newest] = (await readClusterState(host, ref)).controlPlanePods
    .filter(isPodReady)
    .map(({ metadata }) => metadata)
    .sort((a, b) => (b.creationTimestamp ?? "").localeCompare(a.creationTimestamp ?? ""));
  if (!newest) throw new Error(`No control plane pod of ${toKey(ref)} is Ready. nodeyard status says why.`);
  return newest;
}
