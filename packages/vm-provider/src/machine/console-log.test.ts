import type { Pod } from "@nodeyard/types";
import { expect, it } from "vitest";
import { hasConsoleLog, selectLaunchers } from "./console-log.ts";

const [compute, sidecar] = [{ name: "compute" }, { name: "guest-console-log" }];

it.each([
  ["as an init container", { containers: [compute], initContainers: [sidecar] }, true],
  ["beside the VM", { containers: [compute, sidecar] }, true],
  ["nowhere", { containers: [compute] }, false],
])("whether a pod that has the container %s logs the console", (_, spec, expected) => {
  expect(hasConsoleLog({ metadata: { name: "a" }, spec })).toBe(expected);
});

it("reads the last two launchers that have started, oldest first", () => {
  const pods = ["3 Running", "4 Pending", "1 Failed", "2 Succeeded"].map((name): Pod => {
    const [creationTimestamp, phase] = name.split(" ");
    return { metadata: { name, creationTimestamp }, status: { phase } };
  });
  expect(selectLaunchers(pods).map(({ metadata }) => metadata.name)).toEqual(["2 Succeeded", "3 Running"]);
});
