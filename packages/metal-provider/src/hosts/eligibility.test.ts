import type { Labels, ResourceList } from "@nodeyard/types";
import { expect, it } from "vitest";
import type { Hardware } from "../ssh/inspection.ts";
import { buildAccess, buildHost, buildProvider, buildType, FAILURE, HARDWARE } from "../test-fixtures.ts";
import { evaluateHosts, findHardwareMismatch, listAllocatable, listFreeHosts } from "./eligibility.ts";
import { type StoredHost, UNKNOWN_TENANT } from "./record.ts";

const GIB = 2 ** 30;
const type = buildType(["a"]);
const provider = buildProvider({ nodeTypes: [type] });

it.each<[Partial<Hardware>, ResourceList, Labels, string | undefined]>([
  [{}, {}, {}, undefined],
  [{ cpu: 64, memory: 512 * GIB }, {}, {}, undefined],
  [{ cpu: 7 }, {}, {}, "7 CPUs, and not 8"],
  [{ memory: 14.5 * GIB }, {}, {}, undefined],
  [{ memory: 14.3 * GIB }, {}, {}, "14.3Gi of memory, and not 16Gi"],
  [{ architecture: "arm64" }, {}, { "kubernetes.io/arch": "arm64" }, undefined],
  [{ architecture: "arm64" }, {}, {}, "the architecture arm64, and not amd64 (the property kubernetes.io/arch)"],
  [{ gpus: { "nvidia.com/gpu": 2 } }, { "nvidia.com/gpu": 2, "example.org/other": 1 }, {}, undefined],
  [
    { cpu: 4, gpus: { "nvidia.com/gpu": 2 } },
    { "amd.com/gpu": 1 },
    {},
    "4 CPUs, and not 8; 0 of amd.com/gpu, and not 1",
  ],
])("compares a host with %j to a type with %j and %j", (hardware, resources, properties, mismatch) => {
  const wanted = { ...type, resources: { ...type.resources, ...resources } };
  expect(findHardwareMismatch({ ...HARDWARE, ...hardware }, wanted, properties)?.message).toBe(
    mismatch && `has ${mismatch}. Fix the type, or move the host to another.`,
  );
});

it.each<[string, Partial<StoredHost> | undefined, string | undefined, boolean]>([
  ["is free", {}, undefined, true],
  ["is being reset", { state: "Resetting" }, undefined, false],
  ["has no record", undefined, "HostNotChecked", false],
  ["has not been inspected", { hardware: undefined }, "HostNotChecked", false],
  ["is quarantined", { quarantine: FAILURE }, "HostQuarantined", false],
  [
    "belongs to another provider",
    { access: buildAccess({ provider: "other" }), quarantine: FAILURE },
    "HostListedTwice",
    false,
  ],
  ["is too small", { hardware: { ...HARDWARE, cpu: 1 } }, "HardwareMismatch", false],
])("evaluates a host that %s", (_, fields, reason, isFree) => {
  const candidates = evaluateHosts(provider, type, fields ? [buildHost(fields)] : []);
  expect(candidates.map(({ problem }) => problem?.reason)).toEqual([reason]);
  expect(listFreeHosts(candidates)).toHaveLength(isFree ? 1 : 0);
});

it("counts a host that is listed twice once", () => {
  const doubled = buildType(["a", "A"]);
  expect(evaluateHosts(buildProvider({ nodeTypes: [doubled] }), doubled, [buildHost()])).toHaveLength(1);
});

it.each([
  [undefined, ["team", undefined]],
  [true, ["team", undefined, "other", UNKNOWN_TENANT]],
])("with allowReuse %s, a tenant gets the hosts of %j, in that order", (allowReuse, expected) => {
  const free = [undefined, "other", UNKNOWN_TENANT, "team"].map((lastTenant) => buildHost({ lastTenant }));
  expect(listAllocatable("team", free, allowReuse).map(({ lastTenant }) => lastTenant)).toEqual(expected);
});
