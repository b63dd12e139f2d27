import { createHash } from "node:crypto";
import { getErrorMessage } from "@nodeyard/types";
import ssh2 from "ssh2";

export interface Target {
  address: string;
  port: number;
  user: string;
  privateKey: string;
  hostKey: string;
}

/** What is wrong with a host, or with the way to it. */
export class HostError extends Error {
  override readonly name = "HostTrouble";

  constructor(
    readonly reason: string,
    message: string,
  ) {
    super(message);
  }
}

export interface CommandResult {
  status: number | undefined;
  /** Its end. It is the host's word, and a tenant may be root there. */
  output: string;
}

/** The status of a command that a signal has ended. */
export const KILLED = -1;

const MAX_OUTPUT_LENGTH = 16_384;

function computeKeyFingerprint(key: Buffer): string {
  return `SHA256:${createHash("sha256").update(key).digest("base64").replace(/=+$/, "")}`;
}

/** From a fingerprint, or from a line of a `.pub` file or of `ssh-keyscan`. */
export function parseHostKey(hostKey: string): { fingerprint: string; type?: string } | undefined {
  const [fingerprint] = /SHA256:[A-Za-z0-9+/]{43}/.exec(hostKey) ?? [];
  const [, type, key] = /(?:^|\s)(ssh-ed25519|ssh-rsa|ecdsa-sha2-nistp\d+)\s+(AAAA[A-Za-z0-9+/=]+)/.exec(hostKey) ?? [];
  if (key) return { fingerprint: computeKeyFingerprint(Buffer.from(key, "base64")), type };
  return fingerprint ? { fingerprint } : undefined;
}

/** One connection, to a host that has proved itself. Commands run as root. */
export class Session {
  private constructor(
    private readonly client: ssh2.Client,
    private readonly user: string,
    private readonly signal: AbortSignal,
  ) {}

  /** The signal cuts the connection. */
  static async use<T>(target: Target, signal: AbortSignal, work: (session: Session) => Promise<T>): Promise<T> {
    signal.throwIfAborted();
    const client = new ssh2.Client();
    const disconnect = (): void => void client.destroy();
    signal.addEventListener("abort", disconnect);
    try {
      await connect(client, target);
      return await work(new Session(client, target.user, signal));
    } catch (error) {
      throw signal.aborted ? signal.reason : error;
    } finally {
      signal.removeEventListener("abort", disconnect);
      client.end();
    }
  }

  /** `script` is ours and holds no secret, because other users of the host can see it. Secrets go in `input`. */
  run(script: string, { input = "", timeoutMs }: { input?: string; timeoutMs: number }): Promise<CommandResult> {
    const command = `${this.user === "root" ? "" : "sudo -n "}sh -c '${script.replaceAll("'", `'\\''`)}'`;
    return new Promise<CommandResult>((resolve, reject) => {
      const timer = setTimeout(() => {
        reject(new HostError("Timeout", `a command took more than ${timeoutMs / 1000}s.`));
        this.client.destroy();
      }, timeoutMs);
      const onDisconnect = (): void => {
        clearTimeout(timer);
        reject(new HostError("Unreachable", "the connection was lost."));
      };
      this.client.exec(command, (error, channel) => {
        if (error) return onDisconnect();
        const result: CommandResult = { status: undefined, output: "" };
        const keep = (text: string): void => void (result.output = (result.output + text).slice(-MAX_OUTPUT_LENGTH));
        for (const stream of [channel, channel.stderr]) stream.setEncoding("utf8").on("data", keep);
        channel.on("exit", (status: number | null) => (result.status = status ?? KILLED));
        channel.on("close", () => {
          clearTimeout(timer);
          if (result.status === undefined || this.signal.aborted) onDisconnect();
          else resolve(result);
        });
        channel.end(input);
      });
    });
  }
}

function connect(
  client: ssh2.Client,
  { address: host, port, user: username, privateKey, hostKey }: Target,
): Promise<void> {
  const pin = parseHostKey(hostKey);
  if (!pin)
    throw new HostError(
      "InvalidHostKey",
      "its hostKey is neither a public key nor a SHA256: fingerprint. Take it from ssh-keyscan.",
    );
  if (ssh2.utils.parseKey(privateKey) instanceof Error) {
    throw new HostError("CredentialsInvalid", "the private key cannot be read. Use one with no passphrase.");
  }
  // A host has several keys, and shows the one of the type that is asked for.
  const types = pin.type === "ssh-rsa" ? ["rsa-sha2-512", "rsa-sha2-256"] : [pin.type];
  const algorithms = pin.type ? { serverHostKey: types as ssh2.ServerHostKeyAlgorithm[] } : undefined;
  let shown: string | undefined;
  const hostVerifier = (key: Buffer): boolean => (shown = computeKeyFingerprint(key)) === pin.fingerprint;

  return new Promise((resolve, reject) => {
    const fail = (error: Error & { level?: string }): void => {
      if (shown && shown !== pin.fingerprint) {
        reject(new HostError("HostKeyMismatch", `it shows the key ${shown}. If that is right, put it into hostKey.`));
      } else if (error.level === "client-authentication") {
        reject(
          new HostError(
            "AccessDenied",
            `it refuses the key for ${username}. Add the key to that user's authorized_keys.`,
          ),
        );
      } else
        reject(
          new HostError(
            "Unreachable",
            `SSH to ${host}:${port} fails (${getErrorMessage(error)}). Check its power and network.`,
          ),
        );
    };
    client
      .on("ready", resolve)
      .on("error", fail)
      .on("close", () => fail(new Error("the connection was closed")));
    client.connect({
      host,
      port,
      username,
      privateKey,
      algorithms,
      hostVerifier,
      readyTimeout: 15_000,
      keepaliveInterval: 10_000,
    });
  });
}
