import { describe, expect, it } from "vitest";
import { HostCapacity, HostUsage } from "./capacity.ts";
import type { Host, PodUsage } from "./hosts.ts";

const GPU = "nvidia.com/T4";
const buildHost = (name: string): Host => {
  const allocatable = { memory: 100, [GPU]: 1 };
  return {
    metadata: { name },
    name,
    labels: { name },
    taints: [],
    isCordoned: false,
    isReady: true,
    isInMaintenance: false,
    allocatable,
  };
};
const hosts = ["a", "b"].map(buildHost);
const requests = { memory: 30, [GPU]: 1 };
const type = { feasibleHosts: hosts, requests };
const pod = (rest: Partial<PodUsage>): PodUsage => ({ metadata: { name: "pod" }, requests, ...rest });
const computeCapacity = (pods: PodUsage[] | undefined, ...claims: string[]) =>
  new HostCapacity(new HostUsage(hosts, pods), new Map(claims.map((uid) => [uid, type])));

describe("the capacity for a GPU type on two hosts", () => {
  it.each<[string, HostCapacity, number | undefined]>([
    ["nothing", computeCapacity([]), 2],
    ["a machine with no pod yet", computeCapacity([], "m"), 1],
    ["a machine whose pod waits", computeCapacity([pod({ claimUid: "m", constraints: {} })], "m"), 1],
    ["a machine whose pod has a host", computeCapacity([pod({ claimUid: "m", host: "a" })], "m"), 1],
    ["someone else's waiting VM", computeCapacity([pod({ constraints: {} })]), 1],
    ["a waiting VM that fits nowhere", computeCapacity([pod({ constraints: { nodeSelector: { name: "c" } } })]), 2],
    ["pods that may not be read", computeCapacity(undefined, "m"), undefined],
    ["pods that may not be read, and a machine for each GPU", computeCapacity(undefined, "m", "n"), 0],
  ])("with %s", (_, capacity, count) => {
    expect(capacity.check(type).count).toBe(count);
  });

  it("reports the memory of the host whose GPU is free", () => {
    const { shortage } = computeCapacity([pod({ host: "a" }), pod({ host: "b", requests: { memory: 80 } })]).check(
      type,
    );
    expect(shortage).toMatchObject({ reason: "InsufficientResources", message: expect.stringContaining("Host b") });
  });

  it("is freed by a machine only if its host could take the successor", () => {
    const capacity = computeCapacity([pod({ host: "a", claimUid: "m" }), pod({ host: "b" })], "m");
    const others = [
      { ...type, feasibleHosts: hosts.slice(1) },
      { ...type, requests: { ...requests, memory: 101 } },
    ];
    expect([type, ...others].map((each) => capacity.isFreedBy(["m"], each))).toEqual([true, false, false]);
  });
});
