// The package, installed outside the clone in both ways.
import { cpSync, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { resolveInRepository, run } from "@nodeyard/lab";
import { expect, it } from "vitest";
import { createFolder, nodeyard, npm } from "../support/cli.ts";

it("is the same from `npm pack` and from a git URL, and its demo passes", { timeout: 900_000 }, async () => {
  const folder = createFolder({ "packed/package.json": "{}", "cloned/package.json": "{}", "source/": "" });
  const [packed, cloned, source] = ["packed", "cloned", "source"].map((name) => join(folder, name)) as [
    string,
    string,
    string,
  ];
  // What is being tested may not be committed yet.
  const files = (
    await run("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], { cwd: resolveInRepository() })
  ).split("\0");
  for (const file of files.filter((path) => path && existsSync(resolveInRepository(path))))
    cpSync(resolveInRepository(file), join(source, file), { verbatimSymlinks: true });
  await run(
    "sh",
    [
      "-ec",
      "git init -q; git add -A; git -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false commit -qm test",
    ],
    { cwd: source },
  );

  // Other suites are running the clone's bundles, so they must not be built again.
  await npm(resolveInRepository(), "pack", "--ignore-scripts", `--pack-destination=${folder}`);
  await npm(
    packed,
    "install",
    join(
      folder,
      readdirSync(folder).find((name) => name.endsWith(".tgz"))!,
    ),
  );
  await npm(cloned, "install", `git+file://${source}`);
  expect(await run("diff", ["-rq", ...[packed, cloned].map((root) => join(root, "node_modules/nodeyard"))])).toBe("");

  // The demo's first step builds images from these. It takes minutes, so e2e/main-job plays it, from the clone.
  const imageFiles = ["Dockerfile", "LICENSE", "packages/tenant-cluster/package.json"];
  expect(imageFiles.filter((file) => !existsSync(join(packed, "node_modules/nodeyard", file)))).toEqual([]);

  const installed = (...args: string[]) => run(join(cloned, "node_modules/.bin/nodeyard"), args, { cwd: cloned });
  const render = ["manifests", "render", "nodeyard", "--set=sharedNodes.host=true,global.nodeyard.image.registry=r"];
  expect(await installed(...render)).toBe((await nodeyard(render)).out);
  expect(await installed("demo", "--once", "--simulated")).toContain("Every step passed");
});
