import { readFileSync } from "node:fs";
import { resolveInRepository } from "@nodeyard/config/release";
import { expect, it } from "vitest";
import { listEngineCalls, planImages, SERVICES } from "./images.ts";

const read = (...path: string[]) => readFileSync(resolveInRepository(...path), "utf8");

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
