// A manifests directory, here or over SSH. Both get the same shell scripts, on standard input.
import { execFile } from "node:child_process";
import { UsageError } from "@nodeyard/config";

/** By path within the directory. */
export type Files = Map<string, Buffer>;

export interface ServerAccess {
  sudo?: boolean;
  "ssh-config"?: string;
}

const DEFAULT_DIRECTORIES = ["rke2", "k3s"].map((name) => `/var/lib/rancher/${name}/server/manifests`);
/** A login may print a greeting. */
const START_MARKER = "nodeyard-start\n";
const TIMEOUT_MS = 120_000;
const MAX_BYTES = 256 * 1024 * 1024;

const READ_SCRIPT = String.raw`find -L . -type f ! -name '.*' \( -iname '*.yaml' -o -iname '*.yml' -o -iname '*.json' -o -name '*.skip' \) \
  -exec sh -c 'for file; do printf "%s\000" "$file"; base64 <"$file" || exit 1; printf "\000"; done' sh {} +`;

export function quote(text: string): string {
  return `'${text.replaceAll("'", `'\\''`)}'`;
}

export class Server {
  private readonly command: string[];
  private readonly directories: string[];

  /** `name` is a folder, or ssh://[USER@]HOST[:PORT][/FOLDER]. */
  constructor(
    readonly name: string,
    access: ServerAccess = {},
  ) {
    const shell = access.sudo ? ["sudo", "-n", "sh"] : ["sh"];
    if (!name.includes("://")) {
      [this.command, this.directories] = [shell, [/^[./]/.test(name) ? name : `./${name}`]];
      return;
    }
    const [, user, host, port, path] =
      /^ssh:\/\/(?:(\w[\w.@-]*)@)?(\w[\w.-]*|\[[\da-f:]+\])(?::(\d+))?(\/.*)?$/i.exec(name) ?? [];
    if (!host) throw new UsageError(`"${name}" is not a server. Write a folder, or ssh://[USER@]HOST[:PORT][/FOLDER].`);
    const options = Object.entries({ "-F": access["ssh-config"], "-l": user, "-p": port }).flatMap(([flag, value]) =>
      value ? [flag, value] : [],
    );
    this.command = [
      "ssh",
      "-T",
      "-o",
      "BatchMode=yes",
      "-o",
      "ConnectTimeout=15",
      ...options,
      "--",
      host.replace(/^\[|\]$/g, ""),
      ...shell,
    ];
    this.directories = path && path !== "/" ? [path] : DEFAULT_DIRECTORIES;
  }

  /** The files that the deploy controller looks at. */
  async read(): Promise<Files> {
    const parts = (await this.run(READ_SCRIPT)).split("\0").slice(0, -1);
    const entries = parts.flatMap((path, index) =>
      index % 2 ? [] : [[path.slice(2), Buffer.from(parts[index + 1] ?? "", "base64")] as const],
    );
    return new Map(entries.sort(([a], [b]) => (a < b ? -1 : 1)));
  }

  /** Runs a script in the directory. In braces, a script that is cut short on the way does not run at all. */
  run(script: string): Promise<string> {
    const missing = `there is no ${this.directories.join(" or ")} that this user can enter`;
    const enter = [
      ...this.directories.map((directory) => `cd ${quote(directory)} 2>/dev/null`),
      `{ echo ${quote(missing)} >&2; exit 1; }`,
    ].join(" || ");
    const [program = "", ...args] = this.command;
    return new Promise((resolve, reject) => {
      const child = execFile(program, args, { timeout: TIMEOUT_MS, maxBuffer: MAX_BYTES }, (error, stdout, stderr) => {
        if (!error && stdout.includes(START_MARKER))
          return resolve(stdout.slice(stdout.indexOf(START_MARKER) + START_MARKER.length));
        const cause = stderr.trim().split("\n").at(-1) || error?.message || "its shell did not run";
        const mend =
          error?.code === 255
            ? "Check that ssh logs in there without asking anything."
            : "Check the path, or pass --sudo.";
        reject(new UsageError(`${this.name}: ${cause.replace(/\.?\s*$/, "")}. ${mend}`));
      });
      child.stdin
        ?.on("error", () => undefined)
        .end(`{\nset -e\n${enter}\nprintf ${quote(START_MARKER)}\n${script}\n}\n`);
    });
  }
}
