import { type Client, retry } from "@nodeyard/kube";
import { readSecretText, Secrets } from "@nodeyard/types";
import { HostError } from "../ssh/host-error.ts";
import { Session } from "../ssh/session.ts";
import { callHook, getHookTimeout, type HookAction, type HookReply } from "./hooks.ts";
import type { Inventory } from "./inventory.ts";
import { getHostKey, type StoredHost } from "./record.ts";

const BOOT_RETRY_MS = 2000;

/** One reconcile of one host. It keeps the record current, so that each save applies to the last one. */
export class HostScope {
  /** Until then, a host that does not answer is assumed to be booting. */
  private bootDeadline = 0;

  constructor(
    public host: StoredHost,
    readonly inventory: Inventory,
    private readonly client: Client,
    private readonly signal: AbortSignal,
  ) {}

  async save(changes: Partial<StoredHost>): Promise<void> {
    this.host = await this.inventory.save(this.host, changes);
  }

  expectBoot(withinMs: number): void {
    this.bootDeadline = performance.now() + withinMs;
  }

  /** Undefined if the provider has no such hook. */
  async callHook(action: HookAction): Promise<HookReply | undefined> {
    const { access, reimageId: id } = this.host;
    const hook = access.hooks?.[action];
    if (!hook) return undefined;
    const token = hook.tokenSecretRef && (await this.readSecretKey(hook.tokenSecretRef, "token"));
    if (action !== "powerOff") this.expectBoot(getHookTimeout(action, hook));
    return callHook({ action, hook, access, token, id: action === "reimage" ? id : undefined }, this.signal);
  }

  /** Powers the host on first, if it is off. */
  async withSession<T>(work: (session: Session) => Promise<T>): Promise<T> {
    const { access } = this.host;
    if (!access.privateKeySecretRef)
      throw new HostError("CredentialsMissing", "it has no privateKeySecretRef. Add one.");
    const target = {
      ...access,
      hostKey: getHostKey(this.host),
      privateKey: await this.readSecretKey(access.privateKeySecretRef, "ssh-privatekey"),
    };
    if (this.host.isOff) await this.callHook("powerOn");
    let isConnected = false;
    const attempt = (): Promise<T> =>
      Session.use(target, this.signal, async (session) => {
        isConnected = true;
        await this.save({ isOff: undefined });
        return work(session);
      });
    const shouldRetry = (error: unknown): boolean =>
      !isConnected && isBootError(error) && performance.now() <= this.bootDeadline;
    return retry(attempt, { backoff: BOOT_RETRY_MS, signal: this.signal, shouldRetry });
  }

  private async readSecretKey({ name, key }: { name: string; key?: string }, defaultKey: string): Promise<string> {
    const { namespace } = this.inventory;
    const secret = await this.client.get(Secrets, { namespace, name });
    const text = secret && readSecretText(secret, key ?? defaultKey);
    if (text) return text;
    throw new HostError(
      "CredentialsMissing",
      `the Secret ${namespace}/${name} is missing, or has no key ${key ?? defaultKey}. Create it.`,
    );
  }
}

/** sshd can be up before the login key is in place. */
function isBootError(error: unknown): boolean {
  return error instanceof HostError && ["Unreachable", "AccessDenied"].includes(error.reason);
}
