import { describe, expect, it } from "vitest";
import type { Host, Occupant } from "./hosts.ts";
import type { Prospect } from "./prospect.ts";
import { Occupancy, Room } from "./room.ts";

const GPU = "nvidia.com/T4";
const hostOf = (name: string): Host => {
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
const hosts = ["a", "b"].map(hostOf);
const requests = { memory: 30, [GPU]: 1 };
const type = { hosts, requests } as unknown as Prospect;
const pod = (rest: Partial<Occupant>): Occupant => ({ metadata: { name: "pod" }, requests, ...rest });
const roomOf = (pods: Occupant[] | undefined, ...claims: string[]) =>
  new Room(new Occupancy(hosts, pods), new Map(claims.map((uid) => [uid, type])));

describe("the room for a GPU type on two hosts", () => {
  it.each<[string, Room, number | undefined]>([
    ["nothing", roomOf([]), 2],
    ["a machine with no pod yet", roomOf([], "m"), 1],
    ["a machine whose pod waits", roomOf([pod({ claimUid: "m", wishes: {} })], "m"), 1],
    ["a machine whose pod has a host", roomOf([pod({ claimUid: "m", host: "a" })], "m"), 1],
    ["someone else's waiting VM", roomOf([pod({ wishes: {} })]), 1],
    ["a waiting VM that fits nowhere", roomOf([pod({ wishes: { nodeSelector: { name: "c" } } })]), 2],
    ["pods that may not be read", roomOf(undefined, "m"), undefined],
    ["pods that may not be read, and a machine for each GPU", roomOf(undefined, "m", "n"), 0],
  ])("beside %s", (_, room, count) => {
    expect(room.vacancyFor(type).count).toBe(count);
  });

  it("blames the memory of the host whose GPU is free", () => {
    const { shortage } = roomOf([pod({ host: "a" }), pod({ host: "b", requests: { memory: 80 } })]).vacancyFor(type);
    expect(shortage).toMatchObject({ reason: "InsufficientResources", message: expect.stringContaining("Host b") });
  });

  it("is freed by a machine only if its host could take the successor", () => {
    const room = roomOf([pod({ host: "a", claimUid: "m" }), pod({ host: "b" })], "m");
    const others = [
      { ...type, hosts: hosts.slice(1) },
      { ...type, requests: { ...requests, memory: 101 } },
    ];
    expect([type, ...others].map((each) => room.isFreedBy(["m"], each))).toEqual([true, false, false]);
  });
});
