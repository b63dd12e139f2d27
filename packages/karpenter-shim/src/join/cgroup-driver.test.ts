import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { configSchema } from "@nodeyard/config/karpenter-shim";
import { expect, it, onTestFinished } from "vitest";
import { resolveSettings } from "../settings.ts";
import { matchCgroupDriver } from "./cgroup-driver.ts";
import { SHELL_FUNCTIONS } from "./shell.ts";

/** In the layout of `containerd config dump`. */
function buildDump(plugin: string, runtime: string, options: Record<string, string>) {
  const formatTomlTable = `plugins.${plugin}.containerd`;
  const mark = plugin.charAt(0);
  const runtimes = Object.entries(options).map(
    ([name, line]) => `      [${formatTomlTable}.runtimes.${name}.options]\n        ${line}\n`,
  );
  return `  [${formatTomlTable}]\n    default_runtime_name = ${mark}${runtime}${mark}\n${runtimes.join("")}`;
}
const [V1, V2] = ['"io.containerd.grpc.v1.cri"', "'io.containerd.cri.v1.runtime'"];
const [ON, OFF] = ["SystemdCgroup = true", "SystemdCgroup = false"];

/** The driver that the kubelet gets, or why the join stops. */
function runDriverCheck(dump: string | undefined, privateNodes = {}) {
  const directory = mkdtempSync(join(tmpdir(), "join-"));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  const path = join(directory, "kubelet.json");
  const commands = matchCgroupDriver({ settings: resolveSettings(configSchema.parse({ privateNodes }), "team") }, path);
  const { status, stderr } = spawnSync("sh", ["-eu"], {
    input: [SHELL_FUNCTIONS, "containerd() { printenv DUMP; }", ...commands].join("\n"),
    env: { PATH: process.env.PATH, DUMP: dump },
    encoding: "utf8",
  });
  return status === 0 ? JSON.parse(readFileSync(path, "utf8")).cgroupDriver : stderr;
}

it.each([
  ["cgroupfs", buildDump(V1, "runc", { runc: OFF })],
  ["cgroupfs", buildDump(V1, "runc", { runc: "" })],
  ["cgroupfs", buildDump(V1, "runc", { nvidia: ON, runc: OFF })],
  ["systemd", buildDump(V1, "runc", { runc: ON })],
  ["systemd", buildDump(V1, "nvidia", { nvidia: ON, runc: OFF })],
  ["systemd", buildDump(V2, "runc", { runc: ON })],
])("gives the kubelet %s, as containerd's default runtime has it (%#)", (driver, dump) => {
  expect(runDriverCheck(dump)).toBe(driver);
});

it.each([
  ["kubelet.config.cgroupDriver", { kubelet: { config: { cgroupDriver: "systemd" } } }],
  [
    "cgroup-driver in kubeletExtraArgs",
    { joinNode: { nodeRegistration: { kubeletExtraArgs: [{ name: "cgroup-driver", value: "systemd" }] } } },
  ],
])("stops the join if %s asks for the other driver", (setting, privateNodes) => {
  expect(runDriverCheck(buildDump(V1, "runc", { runc: OFF }), privateNodes)).toContain(
    `cgroupfs, and ${setting} names`,
  );
  expect(runDriverCheck(buildDump(V1, "runc", { runc: ON }), privateNodes)).toBe("systemd");
});

it("does not guess when containerd cannot read its config", () => {
  expect(runDriverCheck(undefined)).toBe(
    "nodeyard: failed at prepare: RuntimeMisconfigured: containerd cannot read its config\n",
  );
});
