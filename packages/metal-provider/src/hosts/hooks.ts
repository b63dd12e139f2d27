import { type Backoff, poll } from "@nodeyard/kube";
import { type Hook, parseDuration } from "@nodeyard/types";
import { HostError } from "../ssh/host-error.ts";
import type { HostAccess } from "./record.ts";

export type HookAction = "powerOn" | "powerOff" | "reimage";

export interface HookCall {
  action: HookAction;
  hook: Hook;
  access: HostAccess;
  token?: string;
  /** The same for every call about one re-image. */
  id?: string;
}

export interface HookReply {
  /** A re-image may give the host a new key. */
  hostKey?: string;
}

const REQUEST_TIMEOUT_MS = 60_000;
const BACKOFF: Backoff = { initialMs: 500, maxMs: 15_000 };

export function getHookTimeout(action: HookAction, hook: Hook | undefined): number {
  return parseDuration(hook?.timeout ?? (action === "reimage" ? "60m" : "10m"));
}

/** Calls the hook until it answers with anything but 202. */
export async function callHook({ action, hook, access, token, id }: HookCall, signal: AbortSignal): Promise<HookReply> {
  const timeoutMs = getHookTimeout(action, hook);
  const deadline = performance.now() + timeoutMs;
  // Neither the URL nor the reply is quoted, because either may hold a secret.
  const createError = (cause: string): HostError =>
    new HostError("HookFailed", `the ${action} hook ${cause}. See the log of its server.`);
  const body = JSON.stringify({
    action,
    id,
    provider: access.provider,
    host: { name: access.name, address: access.address },
  });
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token.trim()}` }) };
  const timedOut = createError("has not finished within its timeout");
  const request = async (): Promise<HookReply | undefined> => {
    // `poll` would call once more after its last delay, which could start a re-image that nothing waits for.
    if (performance.now() >= deadline) throw timedOut;
    const init = {
      method: "POST",
      headers,
      body,
      redirect: "error",
      signal: AbortSignal.any([signal, AbortSignal.timeout(REQUEST_TIMEOUT_MS)]),
    } as const;
    const response = await fetch(hook.url, init).catch((error: unknown) => {
      signal.throwIfAborted();
      throw createError(
        `cannot be reached (${(error as { cause?: { code?: string } }).cause?.code ?? (error as Error).name})`,
      );
    });
    const reply = (await response.json().catch(() => undefined)) as { hostKey?: unknown } | null | undefined;
    if (!response.ok) throw createError(`answers ${response.status}`);
    if (response.status === 202) return undefined;
    return { hostKey: typeof reply?.hostKey === "string" ? reply.hostKey : undefined };
  };
  const reply = await poll(request, { timeoutMs, backoff: BACKOFF, signal });
  if (!reply) throw timedOut;
  return reply;
}
