// What no recording covers. feasibility.test.ts checks the recorded figures.
import type { InstanceSpec, KubeVirtConfiguration } from "@nodeyard/types";
import { expect, it } from "vitest";
import { MIB } from "./amounts.ts";
import { computeLauncherRequests, getKubeVirtSizing } from "./launcher.ts";

const SIDECAR = { cpu: 5, memory: 35e6 };
const computeRequests = ({ domain, ...rest }: InstanceSpec, configuration: KubeVirtConfiguration = {}) => {
  const instance = { ...rest, domain: { cpu: { cores: 4 }, memory: { guest: "8Gi" }, ...domain } };
  return computeLauncherRequests(instance, getKubeVirtSizing(configuration), true);
};
const plugin = { network: { binding: { p: { computeResourceOverhead: { requests: { memory: "500Mi" } } } } } };
const pinned = { cores: 4, dedicatedCpuPlacement: true, isolateEmulatorThread: true };

it.each<[string, InstanceSpec, KubeVirtConfiguration, number, number]>([
  ["a CPU limit alone", { domain: { resources: { limits: { cpu: 3 } } } }, {}, 2600, 0],
  ["the cluster's cpuRequest", {}, { cpuRequest: "1" }, 600, 0],
  ["IO threads", { domain: { ioThreads: { supplementalPoolThreadCount: 2 } } }, {}, 200, 0],
  ["pinned CPUs", { domain: { cpu: pinned } }, {}, 4610, 100 * MIB + 25e6],
  ["huge pages", { domain: { memory: { guest: "8Gi", hugepages: { pageSize: "1Gi" } } } }, {}, 0, -8192 * MIB],
  ["arm64's firmware", { architecture: "arm64" }, {}, 0, 128 * MIB],
  ["a TPM", { domain: { devices: { tpm: {} } } }, {}, 0, 53 * MIB],
  ["SEV", { domain: { launchSecurity: { sev: {} } } }, {}, 0, 256 * MIB],
  ["an exec probe", { readinessProbe: { exec: {} } }, {}, 0, 110 * MIB],
  [
    "a binding plugin",
    { domain: { devices: { interfaces: [{ name: "n", binding: { name: "p" } }] } } },
    plugin,
    0,
    500 * MIB,
  ],
  ["no console log", { domain: { devices: { logSerialConsole: false } } }, {}, -SIDECAR.cpu, -SIDECAR.memory],
  [
    "no console log by default",
    {},
    { virtualMachineOptions: { disableSerialConsoleLog: {} } },
    -SIDECAR.cpu,
    -SIDECAR.memory,
  ],
])("the launcher of 4 vCPUs and 8Gi changes with %s", (...[, instance, configuration, cpu, memory]) => {
  const [plain, changed] = [computeRequests({}), computeRequests(instance, configuration)];
  expect([changed.cpu! - plain.cpu!, changed.memory! - plain.memory!]).toEqual([cpu, memory]);
});
