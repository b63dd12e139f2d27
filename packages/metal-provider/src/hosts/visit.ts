import { type Client, pause } from "@nodeyard/kube";
import { readSecretText, Secrets } from "@nodeyard/types";
import { HostTrouble, Session } from "../ssh/session.ts";
import { type Action, callHook, timeoutOf } from "./hooks.ts";
import type { Inventory } from "./inventory.ts";
import { hostKeyOf, type StoredHost } from "./record.ts";

/** One turn of work on one host. It keeps the record current, so that each save applies to the last one. */
export class Visit {
  /** Until then, a host that does not answer is taken to be booting. */
  private bootsUntil = 0;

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
    this.bootsUntil = performance.now() + withinMs;
  }

  /** Undefined if the provider has no such hook. */
  async call(action: Action): Promise<{ hostKey?: string } | undefined> {
    const { access, reimageId: id } = this.host;
    const hook = access.hooks?.[action];
    if (!hook) return undefined;
    const token = hook.tokenSecretRef && (await this.secret(hook.tokenSecretRef, "token"));
    if (action !== "powerOff") this.expectBoot(timeoutOf(action, hook));
    return callHook({ action, hook, access, token, id: action === "reimage" ? id : undefined }, this.signal);
  }

  /** Switches the host on first, if it is off. */
  async overSsh<T>(work: (session: Session) => Promise<T>): Promise<T> {
    const { access } = this.host;
    if (!access.privateKeySecretRef)
      throw new HostTrouble("CredentialsMissing", "it has no privateKeySecretRef. Add one.");
    const target = {
      ...access,
      hostKey: hostKeyOf(this.host),
      privateKey: await this.secret(access.privateKeySecretRef, "ssh-privatekey"),
    };
    if (this.host.isOff) await this.call("powerOn");
    for (;;) {
      let isConnected = false;
      try {
        return await Session.use(target, this.signal, async (session) => {
          isConnected = true;
          await this.save({ isOff: undefined });
          return work(session);
        });
      } catch (error) {
        // sshd can be up before the login key is in place.
        const isBooting = error instanceof HostTrouble && ["Unreachable", "AccessDenied"].includes(error.reason);
        if (isConnected || !isBooting || performance.now() > this.bootsUntil) throw error;
        await pause(2000, this.signal);
      }
    }
  }

  private async secret({ name, key }: { name: string; key?: string }, usualKey: string): Promise<string> {
    const { namespace } = this.inventory;
    const secret = await this.client.get(Secrets, { namespace, name });
    const text = secret && readSecretText(secret, key ?? usualKey);
    if (text) return text;
    throw new HostTrouble(
      "CredentialsMissing",
      `the Secret ${namespace}/${name} is missing, or has no key ${key ?? usualKey}. Create it.`,
    );
  }
}
