import type { VmTemplate } from "@nodeyard/auto-nodes/node-types";
import type { InstanceSpec, KubeVirtInstall } from "@nodeyard/types";
import { expect, it } from "vitest";
import { type ClusterReader, createLister } from "../cluster/reader.ts";
import { CheckContext } from "./check-context.ts";
import { applyKubeVirtDefaults, getLauncherLabelRequirements } from "./launcher-selectors.ts";

const source = { metadata: { name: "os", labels: { "template.kubevirt.io/architecture": "arm64" } } };
const reader = { read: async () => createLister([source]) } as ClusterReader;
const features = [{ name: "avx" }, { name: "vmx", policy: "forbid" }, { name: "sse", policy: "optional" }];

/** Each label without its domain's suffix. One that must be absent starts with "!". */
async function formatLabels(spec: InstanceSpec, given: Partial<KubeVirtInstall> | undefined, rest = {}) {
  const install = given && { metadata: { name: "kubevirt" }, spec: {}, ...given };
  const context = new CheckContext(reader, { manifest: { spec: { ...rest, template: { spec } } } } as VmTemplate);
  return getLauncherLabelRequirements(await applyKubeVirtDefaults(context, install), install)
    .map(({ key, value }) => (value ? `${key}=${value}` : `!${key}`).replace(/(\.node)?\.?kube\w+\.io|=true/g, ""))
    .join(" ");
}

it.each<[string, Parameters<typeof formatLabels>, string]>([
  ["an arm64 cluster", [{}, { status: { defaultArchitecture: "arm64" } }], "/arch=arm64 machine-type/virt"],
  [
    "an arm64 DataSource",
    [{}, {}, { dataVolumeTemplates: [{ spec: { sourceRef: { name: "os" } } }] }],
    "/arch=arm64 machine-type/virt",
  ],
  [
    "the cluster's defaults",
    [{}, { spec: { configuration: { cpuModel: "EPYC", machineType: "pc" } } }],
    "/arch=amd64 machine-type/pc cpu-model/EPYC",
  ],
  [
    "KubeVirt 1.5",
    [{}, { status: { observedKubeVirtVersion: "v1.5.2" } }],
    "/arch=amd64 !node-labeller/obsolete-host-model",
  ],
  ["CPU features", [{ domain: { cpu: { features } } }, undefined], "cpu-feature/avx !cpu-feature/vmx"],
  ["SEV", [{ domain: { launchSecurity: { sev: {} } } }, undefined], "/sev"],
  ["settings that may not be read", [{}, undefined], ""],
])("the labels that KubeVirt requires, with %s", async (_, args, expected) => {
  expect(await formatLabels(...args)).toBe(expected);
});
