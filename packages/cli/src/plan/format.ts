import { groupBy } from "@nodeyard/types";
import { formatTable } from "../status/table.ts";
import { applyStyle, sanitize } from "../terminal.ts";
import { type CostChange, formatCostRange } from "./cost.ts";
import type { MachinePlan, Note, Plan, PoolPlan, TenantPlan } from "./plan.ts";

export function formatPlan(plan: Plan): string {
  const sections = [...plan.tenants.flatMap(formatTenant), formatNotes(plan.notes), formatSummary(plan)];
  return sections.filter(Boolean).join("\n\n");
}

function formatTenant({ name, namespace, pools, notes }: TenantPlan): string[] {
  const title = `Tenant ${name}, ${namespace ? `in the namespace ${namespace}` : "which is not installed"}`;
  const rows = pools.map(({ name: POOL, counts, cost }) => ({
    POOL,
    MACHINES: formatChange(counts.before, counts.after),
    ADD: counts.add,
    REPLACE: counts.replace,
    REMOVE: counts.remove,
    UNCERTAIN: counts.uncertain,
    "COST/H": formatCostChange(cost),
  }));
  return [
    applyStyle("bold", sanitize(title)),
    formatNotes(notes),
    formatTable(rows),
    formatTable(pools.flatMap(listMachineRows)),
    formatPoolNotes(pools),
  ];
}

function listMachineRows({ name: POOL, machines, additions }: PoolPlan): Record<string, string | undefined>[] {
  const formatReason = ({
    reason,
    currentDrift,
    blockedBy,
  }: Pick<MachinePlan, "reason" | "currentDrift" | "blockedBy">): string => {
    const states = [currentDrift && "drifted already", blockedBy && `blocked: ${blockedBy.reason}`].filter(Boolean);
    return `${reason}${states.length > 0 ? ` (${states.join(", ")})` : ""}`;
  };
  return [
    ...machines
      .filter(({ reason }) => reason)
      .map((machine) => ({
        ACTION: machine.action,
        POOL,
        MACHINE: machine.name,
        TYPE: formatChange(machine.type, machine.newType ?? machine.type),
        "COST/H": formatCostChange(machine.cost),
        REASON: formatReason(machine),
      })),
    ...additions.map((addition) => ({
      ACTION: "add",
      POOL,
      MACHINE: `${addition.count} new`,
      TYPE: addition.type,
      "COST/H": formatChange("0", formatCostRange(addition.cost)),
      REASON: formatReason(addition),
    })),
  ];
}

/** Each sentence once, after the pools that it holds for. */
function formatPoolNotes(pools: PoolPlan[]): string {
  const all = pools.flatMap(({ name, machines, additions, notes }) =>
    [...[...machines, ...additions].flatMap((row) => [row, row.blockedBy]), ...notes].flatMap((note) =>
      note?.message ? { name, text: `${note.reason}: ${note.message}` } : [],
    ),
  );
  const lines = [...groupBy(all, ({ text }) => text)].map(
    ([text, entries]) => `${[...new Set(entries.map(({ name }) => name))].join(", ")}: ${text}`,
  );
  return lines.map(toLine).join("\n");
}

function formatNotes(notes: Note[]): string {
  return notes.map(({ reason, message }) => `${applyStyle("yellow", reason)}: ${toLine(message)}`).join("\n");
}

function toLine(text: string): string {
  return sanitize(text).replace(/\s+/g, " ");
}

function formatSummary({ tenants, cost }: Plan): string {
  if (tenants.length === 0) return "These files affect no tenant's pools.";
  const sum = (key: keyof PoolPlan["counts"]): number =>
    tenants.flatMap(({ pools }) => pools).reduce((total, { counts }) => total + counts[key], 0);
  const certain = `${sum("add")} to add, ${sum("replace")} to replace, ${sum("remove")} to remove`;
  const uncertain = sum("uncertain") > 0 ? `, and ${sum("uncertain")} that may be replaced` : "";
  return `Machines: ${certain}${uncertain}. Cost for an hour: ${formatCostChange(cost)}.`;
}

function formatCostChange({ before, after }: CostChange): string {
  return formatChange(formatCostRange(before), formatCostRange(after));
}

function formatChange<T extends string | number>(before: T, after: T): string {
  return before === after ? String(before) : `${before} -> ${after}`;
}
