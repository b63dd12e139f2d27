import { pause } from "@nodeyard/kube";
import { type Hook, parseDuration } from "@nodeyard/types";
import { HostError } from "../ssh/session.ts";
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

const REQUEST_TIMEOUT_MS = 60_000;

export function getHookTimeout(action: HookAction, hook: Hook | undefined): number {
  return parseDuration(hook?.timeout ?? (action === "reimage" ? "60m" : "10m"));
}

/** Calls the hook until it answers with anything but 202. A re-image may give the host's new key. */
export async function callHook(
  { action, hook, access, token, id }: HookCall,
  signal: AbortSignal,
): Promise<{ hostKey?: string }> {
  const deadline = performance.now() + getHookTimeout(action, hook);
  // Neither the URL nor the reply is repeated, because either may hold a secret.
  const trouble = (cause: string): HostError =>
    new HostError("HookFailed", `the ${action} hook ${cause}. See the log of its server.`);
  const body = JSON.stringify({
    action,
    id,
    provider: access.provider,
    host: { name: access.name, address: access.address },
  });
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token.trim()}` }) };
  for (let delayMs = 500; performance.now() < deadline; delayMs = Math.min(2 * delayMs, 15_000)) {
    const call = {
      method: "POST",
      headers,
      body,
      redirect: "error",
      signal: AbortSignal.any([signal, AbortSignal.timeout(REQUEST_TIMEOUT_MS)]),
    } as const;
    const response = await fetch(hook.url, call).catch((error: unknown) => {
      signal.throwIfAborted();
      throw trouble(
        `cannot be reached (${(error as { cause?: { code?: string } }).cause?.code ?? (error as Error).name})`,
      );
    });
    const reply = (await response.json().catch(() => undefined)) as { hostKey?: unknown } | null | undefined;
    if (!response.ok) throw trouble(`answers ${response.status}`);
    if (response.status !== 202) return { hostKey: typeof reply?.hostKey === "string" ? reply.hostKey : undefined };
    await pause(delayMs, signal);
  }
  throw trouble("has not finished within its timeout");
}
