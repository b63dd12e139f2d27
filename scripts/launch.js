// The entry point of the npm scripts. It is plain JavaScript, because on a fresh clone nothing can run TypeScript yet.
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  process.stderr.write(`${message}\n`);
  process.exit(1);
}

/**
 * @param {string} file
 * @returns {number}
 */
function getModifiedTime(file) {
  return statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
}

const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);
if (major * 1000 + minor < 20_019) fail(`This is Node ${process.versions.node}. Install Node 20.19 or later.`);

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
if (getModifiedTime("node_modules/.package-lock.json") < getModifiedTime("package-lock.json")) {
  process.stderr.write("Installing the npm packages.\n");
  // Standard output is kept for results.
  const args = [
    "ci",
    "--global=false",
    "--dry-run=false",
    "--include=dev",
    "--ignore-scripts",
    "--no-audit",
    "--no-fund",
    "--loglevel=error",
  ];
  const { status } = spawnSync("npm", args, { stdio: ["ignore", 2, 2] });
  if (status !== 0) fail("The npm packages could not be installed. Check that npm reaches its registry.");
}

// If npm is killed, it passes nothing on, and a lab would keep running.
const parent = process.ppid;
setInterval(() => process.ppid !== parent && process.kill(process.pid, "SIGTERM"), 500).unref();

const { bundle } = await import("./bundle.js");
mkdirSync("node_modules/.cache", { recursive: true });
const directory = mkdtempSync("node_modules/.cache/scripts-");
const program = join(directory, "main.mjs");
/** @type {unknown} */
const loaded = await bundle("scripts/main.ts", program)
  .then(() => import(pathToFileURL(program).href))
  .finally(() => rmSync(directory, { recursive: true }));
await /** @type {{ main: (args: string[]) => Promise<void> }} */ (loaded).main(process.argv.slice(2));
