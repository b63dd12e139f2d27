// Bundles a program into one file that needs nothing but Node. Run in a package, it builds that package's dist/main.js.
import { chmod } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

/** Some dependencies are CommonJS, and call require() for Node's own modules or read __dirname. */
const REQUIRE =
  'import { createRequire as makeRequire } from "node:module"; const require = makeRequire(import.meta.url), __dirname = import.meta.dirname;';

/**
 * Under load V8 lets garbage grow to several times the live heap, which doubles a service's memory and gains it no
 * speed. This is set from inside, before any module runs, so that it holds however the program is started.
 */
const SMALL_HEAP = 'require("node:v8").setFlagsFromString("--semi-space-growth-factor=1 --heap-growing-percent=30");';

/**
 * Only the kubeconfig loader of the stock Kubernetes client is used. It imports the generated API and undici for
 * methods that are never called, and those would cost each service about 15 MiB.
 * @type {import("esbuild").Plugin}
 */
const withoutStockRequests = {
  name: "without-stock-requests",
  setup(plugin) {
    const namespace = "left-out";
    plugin.onResolve({ filter: /^(undici|\.\/gen\/.*)$/ }, ({ path, importer }) =>
      importer.includes("@kubernetes/client-node") ? { path, namespace } : undefined,
    );
    plugin.onLoad({ filter: /./, namespace }, () => ({ contents: "module.exports = {};" }));
  },
};

/** @type {import("esbuild").BuildOptions} */
const SHARED = {
  bundle: true,
  platform: "node",
  format: "esm",
  target: "node20.19",
  // @nodeyard/provider has its source under the first. Naming a condition drops esbuild's own, which is the second.
  conditions: ["nodeyard-source", "module"],
  legalComments: "linked",
  logLevel: "warning",
};

/**
 * @param {string} entry
 * @param {string} outfile
 * @param {{ isLean?: boolean }} options Lean is for what ships. Benchmarks need the stock client whole.
 * @returns {Promise<void>}
 */
export async function bundle(entry, outfile, { isLean = false } = {}) {
  await build({
    ...SHARED,
    entryPoints: [entry],
    outfile,
    plugins: isLean ? [withoutStockRequests] : [],
    // Optional native speed-ups of ssh2, which does without them.
    external: ["*.node", "cpu-features"],
    // Node holds a program's text in memory. Names stay, so that a stack trace can be read.
    minifyWhitespace: true,
    minifySyntax: true,
    sourcemap: true,
    banner: { js: `#!/usr/bin/env node\n${REQUIRE}${isLean ? SMALL_HEAP : ""}` },
  });
  await chmod(outfile, 0o755);
}

/**
 * The entries share their code, so a class is the same in each. zod is the importer's, whose schemas it gets.
 * @param {string[]} entryPoints
 * @param {string} outdir
 * @returns {Promise<void>}
 */
export async function bundleLibrary(entryPoints, outdir) {
  await build({
    ...SHARED,
    entryPoints,
    outdir,
    splitting: true,
    plugins: [withoutStockRequests],
    external: ["zod"],
    banner: { js: REQUIRE },
  });
}

if (process.argv[1] === fileURLToPath(import.meta.url)) await bundle("src/main.ts", "dist/main.js", { isLean: true });
