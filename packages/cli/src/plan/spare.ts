// What a change to a pool's spare capacity adds or frees. Pods may fit on the nodes that it has, so these are upper bounds.
import { countSparePerMachine, findSpareProblem, listSpareTypes, type MachineType } from "@nodeyard/auto-nodes/pools";
import { formatSpare, type Spare } from "@nodeyard/types";
import type { Note } from "./plan.ts";
import type { ConfiguredPool } from "./pool-change.ts";

export interface SpareChange {
  note: Note;
  /** Those that the new machines can have. */
  types: MachineType[];
  added: number;
  /** The claims of the machines that are no longer needed. */
  freed: string[];
}

export function findSpareChange({ pool, record, report, drift }: ConfiguredPool): SpareChange | undefined {
  const [before, after] = [record?.pool.spare, pool.spare];
  if (describe(before) === describe(after)) return undefined;
  const all = drift.poolTypes?.types ?? [];
  const types = after ? listSpareTypes(after, all) : [];
  const [had, needed] = [countMachines(before, all), countMachines(after, all)];
  const surplus = (report?.spare?.machines ?? []).slice(needed);
  const stays = pool.disruption.consolidateAfter === "Never";
  const remarks = [
    `Its spare capacity changes from ${describe(before)} to ${describe(after)}.`,
    after?.resources && needed > had && "It needs fewer machines if those pods fit on the nodes that it has.",
    stays && surplus.length > 0 && "The machines that this frees stay, because consolidateAfter is Never.",
  ];
  const note = { reason: "SpareChanged", message: remarks.filter(Boolean).join(" ") };
  return { note, types, added: Math.max(0, needed - had), freed: stays ? [] : surplus };
}

export function listSpareNotes(change: ConfiguredPool): Note[] {
  const problem = change.drift.poolTypes && findSpareProblem(change.drift.poolTypes);
  return [findSpareChange(change)?.note, problem].filter((note) => !!note);
}

function describe(spare: Spare | undefined): string {
  return spare ? formatSpare(spare) : "none";
}

/** Of the cheapest type that fits. */
function countMachines(spare: Spare | undefined, types: MachineType[]): number {
  const [type] = spare ? listSpareTypes(spare, types) : [];
  return spare && type ? Math.ceil(spare.count / countSparePerMachine(spare, type)) : 0;
}
