import { KubeVirtInstalls, type Labels, Nodes, PciDeviceClaims, PciDevices, VgpuDevices } from "@nodeyard/types";
import { expect, it } from "vitest";
import { createHarvester, createKubeVirt } from "../testing/fake-cluster.ts";
import { buildNode } from "../testing/objects.ts";

const T4 = "nvidia.com/T4";
const withDevice = (deviceName = T4, count = 1) => ({ devices: [{ deviceName, count }] });
const createGpuCluster = (allocatable: Labels = { [T4]: "2" }) =>
  createKubeVirt().set(Nodes, buildNode("a"), buildNode("gpu", { allocatable }));
const pciDevice = (name: string, status = {}) => ({
  metadata: { name },
  status: { nodeName: "a", resourceName: T4, iommuGroup: "1", ...status },
});
const claim = (name: string, passthroughEnabled: boolean) => ({ metadata: { name }, status: { passthroughEnabled } });

it("only a host with the device is feasible, and the launcher requests each one", async () => {
  expect(await createGpuCluster().check(withDevice(T4, 2))).toMatchObject({
    failure: undefined,
    feasibleHosts: [{ name: "gpu" }],
    requests: { [T4]: 2 },
  });
});

it.each([
  ["nvidia.com/gpu", 1, true],
  ["nvidia.com/mig-1g.5gb", 1, true],
  ["nvidia.com/gpu", 0, false],
  ["example.org/licence", 1, false],
])("a type that declares %s: %i and passes no device is refused: %s", async (name, count, isRefused) => {
  const failure = await createGpuCluster().findFailure({ resources: { memory: "1Gi", [name]: count }, devices: [] });
  const message = `DeviceUnavailable: The type declares ${name}, and passes no device to its VM.`;
  expect(failure).toEqual(isRefused ? expect.stringContaining(message) : undefined);
});

it.each([
  [
    "more devices than the host has",
    withDevice(T4, 3),
    "Host gpu matches, but it offers 2 of nvidia.com/T4, and the type needs 3. Lower the count.",
  ],
  [
    "a misspelt device",
    {
      ...withDevice("nvidia.com/t4"),
      hostSelector: [{ key: "kubernetes.io/hostname", operator: "In", values: ["gpu"] }],
    },
    "Host gpu matches, but it offers no nvidia.com/t4. Enable passthrough for the device, or set deviceName to one of nvidia.com/T4.",
  ],
])("a type with %s is refused", async (_, type, message) => {
  expect(await createGpuCluster().findFailure(type)).toBe(`DeviceUnavailable: ${message}`);
});

it.each([
  [{ pciHostDevices: [{ resourceName: T4 }] }, undefined],
  [{ mediatedDevices: [{ resourceName: T4 }] }, undefined],
  [
    {},
    "DeviceUnavailable: Host gpu matches, but KubeVirt does not permit nvidia.com/T4. Add it to permittedHostDevices.",
  ],
])("KubeVirt's permittedHostDevices %j apply", async (permittedHostDevices, failure) => {
  const install = { metadata: { name: "kubevirt" }, spec: { configuration: { permittedHostDevices } } };
  expect(await createGpuCluster().set(KubeVirtInstalls, install).findFailure(withDevice())).toBe(failure);
});

it.each([
  ["has no claim", [], "Enable passthrough for the PCI device gpu-0."],
  [
    "has a claim that is not in effect",
    [claim("gpu-0", false)],
    "Passthrough for the PCI device gpu-0 is not in effect yet.",
  ],
])("on Harvester, a PCI device that %s is named", async (_, claims, fix) => {
  const cluster = createHarvester()
    .set(PciDevices, pciDevice("gpu-0"))
    .set(PciDeviceClaims, ...claims);
  expect(await cluster.findFailure(withDevice())).toContain(`Host a matches, but it does not offer its ${T4}. ${fix}`);
});

it("on Harvester, a vGPU that is not enabled is named", async () => {
  const vgpu = {
    metadata: { name: "vgpu-0" },
    spec: { nodeName: "a" },
    status: { availableTypes: { "NVIDIA A2-4Q": "nvidia-745" } },
  };
  expect(await createHarvester().set(VgpuDevices, vgpu).findFailure(withDevice("nvidia.com/NVIDIA_A2-4Q"))).toContain(
    "Enable the vGPU device vgpu-0 with the type NVIDIA A2-4Q.",
  );
});

it("on Harvester, IOMMU groups are checked unless the claims are forbidden to read", async () => {
  const audio = pciDevice("audio", { resourceName: "nvidia.com/AUDIO", kernelDriverInUse: "snd_hda_intel" });
  const cluster = createHarvester()
    .set(Nodes, buildNode("a", { allocatable: { [T4]: "1" } }))
    .set(PciDevices, pciDevice("gpu-0"), audio)
    .set(PciDeviceClaims, claim("gpu-0", true));
  expect(await cluster.findFailure(withDevice())).toContain("Enable passthrough for audio too.");
  expect(await cluster.forbid(PciDeviceClaims).findFailure(withDevice())).toBeUndefined();
});
