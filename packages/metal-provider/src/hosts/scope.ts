import { retry } from "@nodeyard/kube";
import { HostError } from "../ssh/host-error.ts";
import { Session, type Target } from "../ssh/session.ts";
import { callHook, getHookTimeout, type HookAction, type HookReply } from "./hooks.ts";
import type { Inventory } from "./inventory.ts";
import { getAddress, getHostKey, type StoredHost } from "./record.ts";

const BOOT_RETRY_MS = 2000;

/** One reconcile of one host. It keeps the record current, so that each save applies to the last one. */
export class HostScope {
  /** Until then, a host that does not answer is assumed to be booting. */
  private bootDeadline = 0;

  constructor(
    public host: StoredHost,
    readonly inventory: Inventory,
    readonly signal: AbortSignal,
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
    const token = hook.tokenSecretRef && (await this.inventory.readSecretKey(hook.tokenSecretRef, "token"));
    if (action !== "powerOff") this.expectBoot(getHookTimeout(action, hook));
    return callHook({ action, hook, access, token, id: action === "reimage" ? id : undefined }, this.signal);
  }

  /** Powers the host on first, if it is off. */
  async withSession<T>(work: (session: Session) => Promise<T>, overrides: Partial<Target> = {}): Promise<T> {
    const { access } = this.host;
    if (!access.privateKeySecretRef)
      throw new HostError("CredentialsMissing", "it has no privateKeySecretRef. Add one.");
    const target = {
      ...access,
      address: getAddress(this.host),
      hostKey: getHostKey(this.host),
      privateKey: await this.inventory.readSecretKey(access.privateKeySecretRef, "ssh-privatekey"),
      ...overrides,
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
}

/** sshd can be up before the login key is in place. */
export function isBootError(error: unknown): boolean {
  return error instanceof HostError && ["Unreachable", "AccessDenied"].includes(error.reason);
}
