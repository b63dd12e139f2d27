// Whether a pool can get the machines that it needs, and if not, what the tenant is told.
import { type Condition, fits, getDevices, type ResourceList } from "@nodeyard/types";
import type { Stock } from "../catalogue/catalogue.ts";
import type { MachineType } from "../catalogue/machine-type.ts";
import { describeCauses, type Rooms } from "../catalogue/room.ts";
import { sizeProblemOf } from "../catalogue/size.ts";
import type { Obstacle } from "../obstacle.ts";

/** `full`: giving back a machine would make room for another. `closed`: not even that would. */
export type Vacancy = "open" | "full" | "closed";

export function vacancyOf(types: MachineType[], rooms: Rooms): Vacancy {
  const all = types.flatMap((type) => type.zones.map((zone) => rooms(type, zone)));
  if (all.some(({ count }) => count > 0)) return "open";
  return all.some(({ isSound }) => isSound) ? "full" : "closed";
}

function causesOf(types: MachineType[], rooms: Rooms): string {
  return describeCauses(types.map((type) => [type.name, rooms(type, type.zones[0] ?? "").cause ?? "no room"]));
}

/** Karpenter itself says only that no offering is available. */
export function readiness({ types }: Stock, rooms: Rooms): string {
  const blocked = types.filter(({ available, full }) => available === 0 && !full);
  if (blocked.length === 0) return "The pool is ready.";
  const share = blocked.length === types.length ? "None of its node types can" : "Some of its node types cannot";
  const advice = blocked.every(sizeProblemOf)
    ? "Check their resources and the kubelet's reservations on the host."
    : "The NodeProvider on the host says why.";
  return `${share} be had now (${causesOf(blocked, rooms)}). ${advice}`;
}

/** Karpenter claims a static pool's missing nodes in a tight loop, unless its class is not ready. */
export function shortage({ types }: Stock, rooms: Rooms, missing: number): Obstacle | undefined {
  if (missing <= 0 || vacancyOf(types, rooms) === "open") return undefined;
  return {
    reason: "NoCapacity",
    message: `Waiting for room for ${missing} more of the static nodes (${causesOf(types, rooms)}).`,
  };
}

/** `due` holds the size of each node that has drifted or needs repair, and is not being replaced. */
export function replaceability({ pool, types }: Stock, rooms: Rooms, due: ResourceList[]): Condition {
  const type = "Replaceable";
  for (const size of due) {
    const successors = types.filter(({ capacity }) => fits(getDevices(size), capacity));
    const vacancy = vacancyOf(successors, rooms);
    if (vacancy === "open" || (vacancy === "full" && pool.deleteFirst)) continue;
    const mend =
      vacancy === "full" ? "Make room for one more, or set deleteFirst on the pool." : "See the provider on the host.";
    const causes = causesOf(successors, rooms) || "no type has its devices";
    const message = `A node is due for replacement, and no machine can be had for that (${causes}). ${mend}`;
    return { type, status: "False", reason: "ReplacementBlocked", message };
  }
  return { type, status: "True", reason: "NotBlocked" };
}
