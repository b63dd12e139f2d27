// A manifests directory, local or over SSH. Both get the same shell scripts, on standard input.
import { execFile } from "node:child_process";
import { UsageError } from "@nodeyard/config";
import { quoteShell } from "@nodeyard/types";
import type { Files } from "./addons.ts";
import { parseServerAddress, type ServerAccess, type ServerAddress } from "./server-address.ts";

/** A login may print a banner, so the output that counts starts here. */
const START_MARKER = "nodeyard-start\n";
const TIMEOUT_MS = 120_000;
const MAX_BYTES = 256 * 1024 * 1024;

const READ_SCRIPT = String.raw`find -L . -type f ! -name '.*' \( -iname '*.yaml' -o -iname '*.yml' -o -iname '*.json' -o -name '*.skip' \) \
  -exec sh -c 'for file; do printf "%s\000" "$file"; base64 <"$file" || exit 1; printf "\000"; done' sh {} +`;

export class Server {
  private readonly address: ServerAddress;

  constructor(
    readonly name: string,
    access: ServerAccess = {},
  ) {
    this.address = parseServerAddress(name, access);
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
    const { command, directories } = this.address;
    const missing = `there is no ${directories.join(" or ")} that this user can enter`;
    const enter = [
      ...directories.map((directory) => `cd ${quoteShell(directory)} 2>/dev/null`),
      `{ echo ${quoteShell(missing)} >&2; exit 1; }`,
    ].join(" || ");
    const [program = "", ...args] = command;
    return new Promise((resolve, reject) => {
      const child = execFile(program, args, { timeout: TIMEOUT_MS, maxBuffer: MAX_BYTES }, (error, stdout, stderr) => {
        if (!error && stdout.includes(START_MARKER))
          return resolve(stdout.slice(stdout.indexOf(START_MARKER) + START_MARKER.length));
        const cause = stderr.trim().split("\n").at(-1) || error?.message || "its shell did not run";
        const fix =
          error?.code === 255
            ? "Check that ssh logs in there without asking anything."
            : "Check the path, or pass --sudo.";
        reject(new UsageError(`${this.name}: ${cause.replace(/\.?\s*$/, "")}. ${fix}`));
      });
      child.stdin
        ?.on("error", () => undefined)
        .end(`{\nset -e\n${enter}\nprintf ${quoteShell(START_MARKER)}\n${script}\n}\n`);
    });
  }
}
