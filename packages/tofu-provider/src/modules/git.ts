import { execFile } from "node:child_process";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { createRedactor } from "@nodeyard/provider";
import { getErrorMessage, type GitSource } from "@nodeyard/types";
import type { GitCredentials, GitLogin } from "./git-credentials.ts";

const TIMEOUT_MS = 120_000;
/** An exit status of `git grep`. */
const NO_MATCH = 1;
/** What git says after a 401, when it would have prompted. */
const UNAUTHORIZED = /could not read (Username|Password)|Authentication failed/;

/** A bare clone of one repository, for one set of credentials. */
export class Clone {
  constructor(
    private readonly directory: string,
    private readonly signal: AbortSignal,
  ) {}

  /** Credentials go through the environment, so that they are in no command line and no file of git's. */
  async fetch({ repository, extraEnv = [] }: GitSource, { login, secrets }: GitCredentials): Promise<void> {
    await mkdir(this.directory, { recursive: true, mode: 0o700 });
    await this.git(["init", "--bare", "--quiet"]);
    const extra = Object.fromEntries(extraEnv.map((pair) => [pair.replace(/=.*/s, ""), pair.replace(/^[^=]*=?/, "")]));
    const env = { ...extra, ...(login && (await this.buildAuthEnv(login, extra))) };
    const refs = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"];
    const redact = createRedactor([...secrets, /\/\/([^/@]+)@/.exec(repository)?.[1] ?? ""]);
    try {
      await this.git(["fetch", "--quiet", "--prune", "--", repository, ...refs], env);
      // A repository's HEAD may name a branch that it lacks. Then only a source that relies on it fails.
      await this.git(["fetch", "--quiet", "--", repository, "+HEAD:refs/default"], env).catch(() => undefined);
    } catch (error) {
      const refusal = login
        ? "the server refused the credentials. Check the Secret, and that it may read this repository."
        : "the server asks for credentials. Set git.credentials, or git.username and git.password.";
      const cause = UNAUTHORIZED.test(getErrorMessage(error)) ? refusal : getErrorMessage(error);
      throw new Error(redact(`git cannot fetch ${repository}: ${cause}`));
    }
  }

  /** The ID of an object, or undefined if there is none of that name. */
  async resolve(name: string): Promise<string | undefined> {
    return this.git(["rev-parse", "--verify", "--quiet", "--end-of-options", name]).then(
      (id) => id.toString().trim(),
      () => undefined,
    );
  }

  /** The relative `source` of each module call in a folder and below, with the file that makes it. */
  async listLocalModuleCalls(commit: string, folder: string): Promise<{ file: string; source: string }[]> {
    const pattern = String.raw`^\s*source\s*=\s*"\.\./`;
    const lines = await this.git([
      "grep",
      "--null",
      "-E",
      pattern,
      commit,
      "--",
      `${folder || "."}/*.tf`,
      `${folder || "."}/*.tofu`,
    ]).catch((error: Error) => (error.cause === NO_MATCH ? "" : Promise.reject(error)));
    return [...lines.toString().matchAll(/^\w+:(.*)\0[^"]*"([^"]+)"/gm)].map(([, file = "", source = ""]) => ({
      file,
      source,
    }));
  }

  archive(commit: string, folders: string[] = []): Promise<Buffer> {
    return this.git(["archive", "--format=tar.gz", commit, "--", ...folders]);
  }

  private async buildAuthEnv(login: GitLogin, extra: NodeJS.ProcessEnv): Promise<NodeJS.ProcessEnv> {
    if ("privateKey" in login) {
      await writeFile(join(this.directory, "identity"), `${login.privateKey}\n`, { mode: 0o600 });
      await writeFile(join(this.directory, "known_hosts"), `${login.knownHosts}\n`);
      const options = [
        "IdentitiesOnly=yes",
        "BatchMode=yes",
        "StrictHostKeyChecking=yes",
        "UserKnownHostsFile=known_hosts",
      ];
      return { GIT_SSH_COMMAND: `ssh -i identity ${options.map((option) => `-o ${option}`).join(" ")}` };
    }
    const pair = Buffer.from(`${login.username}:${login.password}`).toString("base64");
    // After the settings that extraEnv gives in the same way, such as a CA.
    const index = Number(extra.GIT_CONFIG_COUNT ?? process.env.GIT_CONFIG_COUNT) || 0;
    return {
      GIT_CONFIG_COUNT: String(index + 1),
      [`GIT_CONFIG_KEY_${index}`]: "http.extraHeader",
      [`GIT_CONFIG_VALUE_${index}`]: `Authorization: Basic ${pair}`,
    };
  }

  private async git(args: string[], extra: NodeJS.ProcessEnv = {}): Promise<Buffer> {
    const env = {
      ...process.env,
      GIT_TERMINAL_PROMPT: "0",
      LC_ALL: "C",
      ...extra,
      GIT_DIR: this.directory,
      GIT_ALLOW_PROTOCOL: "file:git:http:https:ssh",
    };
    const options = {
      cwd: this.directory,
      env,
      signal: this.signal,
      timeout: TIMEOUT_MS,
      maxBuffer: 2 ** 23,
      encoding: "buffer",
    } as const;
    try {
      return (await promisify(execFile)("git", args, options)).stdout;
    } catch (error) {
      // Node's own message holds the command line.
      const { stderr, code, killed } = error as { stderr?: Buffer; code?: string | number; killed?: boolean };
      throw new Error(
        stderr?.toString().trim().split("\n")[0] || (killed ? "it took too long" : `git ended with ${code}`),
        { cause: code },
      );
    }
  }
}
