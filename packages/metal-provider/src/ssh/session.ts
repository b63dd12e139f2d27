import { getErrorMessage, quoteShell } from "@nodeyard/types";
import ssh2 from "ssh2";
import { HostError } from "./host-error.ts";
import { computeKeyFingerprint, parseHostKey } from "./host-key.ts";

export interface Target {
  address: string;
  port: number;
  user: string;
  privateKey: string;
  hostKey: string | typeof ANY_KEY;
}

/** For a session that sends nothing secret, and believes nothing until the host has proved who it is. */
export const ANY_KEY = Symbol("any host key");

export interface CommandResult {
  status: number | undefined;
  /** The end of stdout and stderr. It is not trusted, because a tenant may be root on the host. */
  output: string;
}

interface RunOptions {
  input?: string;
  timeoutMs: number;
  /** Of the output. */
  maxLength?: number;
}

/** The status of a command that a signal has ended. */
export const KILLED = -1;

const MAX_OUTPUT_LENGTH = 16_384;

/** The user's login shell parses this line, so the script is passed to `sh` as one quoted word. */
export function buildCommand(user: string, script: string): string {
  return `${user === "root" ? "" : "sudo -n "}sh -c ${quoteShell(script)}`;
}

/** One connection, to a host whose key has been verified unless ANY_KEY was given. Commands run as root. */
export class Session {
  private constructor(
    private readonly client: ssh2.Client,
    private readonly user: string,
    private readonly signal: AbortSignal,
    /** Of the key that the host has presented. */
    readonly fingerprint: string,
  ) {}

  /** The signal closes the connection. */
  static async use<T>(target: Target, signal: AbortSignal, work: (session: Session) => Promise<T>): Promise<T> {
    signal.throwIfAborted();
    const client = new ssh2.Client();
    const disconnect = (): void => void client.destroy();
    signal.addEventListener("abort", disconnect);
    try {
      const fingerprint = await connect(client, target);
      return await work(new Session(client, target.user, signal, fingerprint));
    } catch (error) {
      throw signal.aborted ? signal.reason : error;
    } finally {
      signal.removeEventListener("abort", disconnect);
      client.end();
    }
  }

  /** `script` is ours and holds no secret, because other users of the host can see it. Secrets go in `input`. */
  run(script: string, { input = "", timeoutMs, maxLength = MAX_OUTPUT_LENGTH }: RunOptions): Promise<CommandResult> {
    return new Promise<CommandResult>((resolve, reject) => {
      const timer = setTimeout(() => {
        reject(new HostError("Timeout", `a command took more than ${timeoutMs / 1000}s.`));
        this.client.destroy();
      }, timeoutMs);
      const onDisconnect = (): void => {
        clearTimeout(timer);
        reject(new HostError("Unreachable", "the connection was lost."));
      };
      this.client.exec(buildCommand(this.user, script), (error, channel) => {
        if (error) return onDisconnect();
        const result: CommandResult = { status: undefined, output: "" };
        const append = (text: string): void => void (result.output = (result.output + text).slice(-maxLength));
        for (const stream of [channel, channel.stderr]) stream.setEncoding("utf8").on("data", append);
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
): Promise<string> {
  const expected: Partial<ReturnType<typeof parseHostKey>> = hostKey === ANY_KEY ? {} : parseHostKey(hostKey);
  if (!expected)
    throw new HostError(
      "InvalidHostKey",
      "its hostKey is neither a public key nor a SHA256: fingerprint. Take it from ssh-keyscan.",
    );
  if (ssh2.utils.parseKey(privateKey) instanceof Error) {
    throw new HostError("CredentialsInvalid", "the private key cannot be read. Use one with no passphrase.");
  }
  // A host has several keys, and presents the one of the requested type.
  const types = expected.type === "ssh-rsa" ? ["rsa-sha2-512", "rsa-sha2-256"] : [expected.type];
  const algorithms = expected.type ? { serverHostKey: types as ssh2.ServerHostKeyAlgorithm[] } : undefined;
  let presented: string | undefined;
  const hostVerifier = (key: Buffer): boolean => {
    presented = computeKeyFingerprint(key);
    return presented === (expected.fingerprint ??= presented);
  };

  return new Promise((resolve, reject) => {
    const fail = (error: Error & { level?: string }): void => {
      if (presented && presented !== expected.fingerprint) {
        reject(
          new HostError("HostKeyMismatch", `it shows the key ${presented}. If that is right, put it into hostKey.`),
        );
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
      .on("ready", () => resolve(presented ?? ""))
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
