// The import rules are in .oxlintrc.json. A pattern that matches nothing fails no lint run, so these try the rules.
import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { resolveInRepository } from "@nodeyard/config/release";
import { expect, it, onTestFinished } from "vitest";

const PACKAGES = readdirSync(resolveInRepository("packages"));
const IMPORTED_PACKAGE = /(?<=(?: from|^import) ")(?:@[\w-]+\/)?[\w-]+(?=(?:\/[^"]*)?";$)/gm;

/** The files, of those given, that break the rule. */
function lint(rule: string, files: Record<string, string>): string[] {
  const root = mkdtempSync(join(tmpdir(), "layers-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  cpSync(resolveInRepository(".oxlintrc.json"), join(root, ".oxlintrc.json"));
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  const oxlint = resolveInRepository("node_modules/.bin/oxlint");
  const { diagnostics } = JSON.parse(spawnSync(oxlint, ["--format=json"], { cwd: root, encoding: "utf8" }).stdout);
  return (diagnostics as { code: string; filename: string }[])
    .filter(({ code }) => code.includes(rule))
    .map(({ filename }) => filename)
    .sort();
}

const importFrom = (target: string) => `import { a } from "${target}";\nexport const b = a;\n`;

it("lint lets each package import only the layers below it", () => {
  const pairs = [...PACKAGES, "new"].flatMap((from) => PACKAGES.map((to) => [from, to] as const));
  const toPath = ([from, to]: readonly [string, string]) => `packages/${from}/src/${to}.ts`;
  const files = Object.fromEntries(pairs.map((pair) => [toPath(pair), importFrom(`@nodeyard/${pair[1]}`)]));
  const refused = lint("no-restricted-imports", files);
  const allowed: Record<string, string[]> = {};
  for (const [from, to] of pairs.filter((pair) => !refused.includes(toPath(pair)))) (allowed[from] ??= []).push(to);

  const service = ["config", "kube", "service", "types"];
  const plus = (name: string) => [...service, name].sort();
  expect(allowed).toEqual({
    kube: ["types"],
    config: ["types"],
    service: ["config", "kube", "types"],
    "shared-nodes": ["config", "kube", "types"],
    "auto-nodes": ["config", "types"],
    cli: ["config", "kube", "types"],
    provider: service,
    "placement-webhook": service,
    "karpenter-shim": service,
    "cloud-controller": service,
    "tenant-cluster": service,
    "node-syncer": plus("shared-nodes"),
    "kubelet-proxy": plus("shared-nodes"),
    "vm-provider": plus("provider"),
    "tofu-provider": plus("provider"),
    "metal-provider": plus("provider"),
    "capi-provider": plus("provider"),
    lab: plus("provider"),
    demo: plus("lab"),
  });
});

it("lint refuses another service's schema, and a path that leaves the package", () => {
  const files = {
    "packages/vm-provider/src/own-schema.ts": importFrom("@nodeyard/config/vm-provider"),
    "packages/vm-provider/src/other-schema.ts": importFrom("@nodeyard/config/tofu-provider"),
    "packages/vm-provider/src/a/inside.ts": importFrom("../b/c.ts"),
    "packages/vm-provider/src/a/outside.ts": importFrom("../../../lab/src/lab.ts"),
    "packages/vm-provider/src/suite.test.ts": importFrom("../../../e2e/support/lab.ts"),
  };
  expect(lint("no-restricted-imports", files)).toEqual([
    "packages/vm-provider/src/a/outside.ts",
    "packages/vm-provider/src/other-schema.ts",
    "packages/vm-provider/src/suite.test.ts",
  ]);
});

it("lint gives the rules for pools to the shim, those for node types to the providers, and both to the command", () => {
  const listImporters = (rules: string) => {
    const paths = PACKAGES.map((name) => `packages/${name}/src/a.ts`);
    const text = importFrom(`@nodeyard/auto-nodes/${rules}`);
    const refused = lint("no-restricted-imports", Object.fromEntries(paths.map((path) => [path, text])));
    return PACKAGES.filter((name) => !refused.includes(`packages/${name}/src/a.ts`));
  };
  expect(listImporters("pools")).toEqual(["cli", "karpenter-shim"]);
  expect(listImporters("node-types")).toEqual([
    "capi-provider",
    "cli",
    "metal-provider",
    "provider",
    "tofu-provider",
    "vm-provider",
  ]);
});

it("lint refuses an import cycle, also of types alone", () => {
  const files = {
    "a.ts": 'import type { B } from "./b.ts";\nexport type A = B[];\n',
    "b.ts": 'import type { A } from "./a.ts";\nexport interface B { a: A }\n',
  };
  expect(lint("no-cycle", files)).toEqual(["a.ts", "b.ts"]);
});

// turbo rebuilds a bundle only when a declared dependency changes.
it.each(PACKAGES)("%s declares exactly the packages that it imports", (name) => {
  const root = resolveInRepository("packages", name);
  const imported = readdirSync(join(root, "src"), { recursive: true, encoding: "utf8" })
    .filter((file) => /(?<!\.test)\.ts$/.test(file))
    .flatMap((file) => readFileSync(join(root, "src", file), "utf8").match(IMPORTED_PACKAGE) ?? [])
    // Only fixtures import it, and no bundle has those.
    .filter((imported) => imported !== "vitest");
  const { dependencies, devDependencies } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  // A package that is packed holds what it imports, but for zod. Its other dependencies are for its declarations.
  const declared = devDependencies ? [...Object.keys(devDependencies), "zod"] : Object.keys(dependencies);
  expect(declared.sort()).toEqual([...new Set(imported)].sort());
});
