import { chmodSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { HOST_DEFINITIONS } from "@nodeyard/config/charts";
import { readReleaseVersion } from "@nodeyard/config/release";
import { ACTIONLINT, KIND, KUBERNETES, obtainTool, resolveInRepository, run } from "@nodeyard/lab";
import {
  buildCustomResourceDefinition,
  computeDigest,
  DEFINITIONS_REVISION,
  machineClassDefinition,
} from "@nodeyard/types";
import { expect, it } from "vitest";
import { parse } from "yaml";
import { createFolder } from "../e2e/support/cli.ts";
import { listEngineCalls, planImages, SERVICES } from "./images.ts";

const read = (...path: string[]) => readFileSync(resolveInRepository(...path), "utf8");

it("the workflows pass actionlint, which does find mistakes", async () => {
  const actionlint = await obtainTool(ACTIONLINT);
  const files = readdirSync(resolveInRepository(".github/workflows")).map((name) => `.github/workflows/${name}`);
  expect([files.length, await run(actionlint, files, { cwd: resolveInRepository() })]).toEqual([2, ""]);
  const input = read(files[0]!).replace("runs-on", "run-on");
  await expect(run(actionlint, ["-"], { input })).rejects.toThrow("run-on");
});

it("every chart has the package's version, and kind has the lab's Kubernetes", () => {
  for (const chart of readdirSync(resolveInRepository("charts"))) {
    const { version, appVersion = version, dependencies = [] } = parse(read("charts", chart, "Chart.yaml"));
    const versions = [version, appVersion, ...dependencies.map((each: { version: string }) => each.version)];
    expect([chart, ...new Set(versions)]).toEqual([chart, readReleaseVersion()]);
  }
  for (const { image } of parse(read("kind-config.yaml")).nodes)
    expect(image).toMatch(new RegExp(`:v${KUBERNETES.version}@sha256:[0-9a-f]{64}$`));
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

it("a change to a CRD comes with a new DEFINITIONS_REVISION", () => {
  // Add a line for each revision, and never change one.
  const digests: Record<number, string> = { 1: "f99b1d17d2c05e60", 2: "c4657680bd74da82", 3: "9b109cd6e9c0cea9" };
  const specs = [...HOST_DEFINITIONS, machineClassDefinition].map(
    (definition) => buildCustomResourceDefinition(definition).spec,
  );
  expect(computeDigest(specs)).toBe(digests[DEFINITIONS_REVISION]);
});

it("the Dockerfile has a target for each service", () => {
  const targets = read("Dockerfile").match(/(?<=^FROM \S+ AS )\S+/gm);
  expect(targets?.toSorted()).toEqual(["service", ...SERVICES].sort());
});

it("every image has a numeric user that is not root, and its base is of one Debian release", () => {
  const stages = read("Dockerfile")
    .split(/^FROM /m)
    .slice(1);
  const onBases = stages.filter((stage) => !stage.startsWith("service "));
  expect(onBases.map((stage) => /^USER (.*)/m.exec(stage)?.[1])).toEqual(Array(3).fill("65534:65534"));
  // Each gets the first one's node. NGINX's stable branch is built only for trixie.
  expect(read("Dockerfile").match(/(?<=^ARG \w*BASE=\S+\/)[^/\s]+$/gm)).toEqual([
    "node:24-trixie-slim",
    "nginx:1.30-trixie",
    "buildpack-deps:trixie-scm",
  ]);
});

it.each([
  ["docker", /^buildx build .*--tag=r\.example\/n\/vm-provider:7 --push \.$/],
  [
    "podman",
    /^build .*--manifest=(\S+) \.\nmanifest push --all \1 docker:\/\/r\.example\/n\/vm-provider:7\nmanifest rm \1$/,
  ],
])("%s is asked to publish both architectures", async (engine, pattern) => {
  const plan = await planImages(["--push", "r.example/n/", "--tag=7", `--engine=${engine}`]);
  const calls = listEngineCalls(plan!, "vm-provider")
    .map((call) => call.join(" "))
    .join("\n");
  expect(calls).toMatch(pattern);
  expect(calls).toContain("--platform=linux/amd64,linux/arm64");
});
