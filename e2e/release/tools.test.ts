import { chmodSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ACTIONLINT, KIND, obtainTool, resolveInRepository, run } from "@nodeyard/lab";
import { expect, it } from "vitest";
import { createFolder } from "../support/cli.ts";

const read = (...path: string[]) => readFileSync(resolveInRepository(...path), "utf8");

it("the workflows pass actionlint, which does find mistakes", async () => {
  const actionlint = await obtainTool(ACTIONLINT);
  const files = readdirSync(resolveInRepository(".github/workflows")).map((name) => `.github/workflows/${name}`);
  expect([files.length, await run(actionlint, files, { cwd: resolveInRepository() })]).toEqual([2, ""]);
  const input = read(files[0]!).replace("runs-on", "run-on");
  await expect(run(actionlint, ["-"], { input })).rejects.toThrow("run-on");
});

it("kind accepts kind-config.yaml, and gets as far as making its network", async () => {
  // A stand-in that has no containers, and can make nothing.
  const docker = `#!/bin/sh
case $1 in
  -v) echo "Docker version 28.0.0" ;;
  info) echo "{}" ;;
  ps | inspect) ;;
  *) echo "asked for $1" >&2 && exit 1 ;;
esac`;
  const folder = createFolder({ docker });
  chmodSync(join(folder, "docker"), 0o755);
  const kind = await obtainTool(KIND);
  const env = { PATH: folder, KIND_EXPERIMENTAL_PROVIDER: "docker" };
  const create = (input: string) =>
    run(kind, ["create", "cluster", "--config=-", `--kubeconfig=${folder}/config`], { env, input });
  await expect(create(read("kind-config.yaml"))).rejects.toThrow("asked for network");
  await expect(create(read("kind-config.yaml").replace("role: worker", "role: agent"))).rejects.toThrow('"agent"');
});
