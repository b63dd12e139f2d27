import type { MachineClaim, NodeProvider, PlacementPolicy } from "@nodeyard/types";
import type { Outage } from "../outages.ts";

export interface StatusRow {
  name: string;
  phase: string;
  reason?: string;
  message?: string;
  /** When the reason began, if that is known. */
  since?: string;
  fix?: string;
}

export function summarizeStatus(
  { metadata, status }: NodeProvider | MachineClaim | PlacementPolicy,
  controller = "provider",
): StatusRow {
  return {
    name: metadata.name,
    phase: status?.phase ?? "Pending",
    reason: status?.reason,
    message: status?.message ?? `No ${controller} has seen it. Check that one is installed.`,
  };
}

/** What a row said before an outage is not current, so none of it is shown. */
export function applyOutage<Row extends StatusRow>(row: Row, outage: Outage | undefined, phase = "Unknown"): Row {
  return outage ? { ...row, since: undefined, ...outage, phase } : row;
}
