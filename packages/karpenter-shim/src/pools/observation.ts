import { type CapacityLookup, formatCause, type MachineType } from "@nodeyard/auto-nodes/pools";
import { isBrokenType, type ReportedBackoff, type ReportedType, type StatusUpdate } from "@nodeyard/types";
import type { PoolObservation } from "./report-status.ts";

const MAX_TYPES = 100;
const MAX_BACKOFFS = 20;

/** `providerBackoffs` are those of all the provider's types. */
export function buildObservation(
  { phase, reason, message }: StatusUpdate,
  types: MachineType[],
  getCapacity: CapacityLookup,
  providerBackoffs: ReportedBackoff[],
): PoolObservation {
  const backoffs = providerBackoffs.filter(({ type }) => !type || types.some(({ name }) => name === type));
  const isInBackoff = ({ name, zones }: MachineType): boolean =>
    zones.every((each) => backoffs.some(({ type = name, zone = each }) => type === name && zone === each));
  const working = types.filter((type) => !isBrokenType(type));
  let unusable: PoolObservation["unusable"];
  if (working.every(isInBackoff)) unusable = working.length > 0 ? "InBackoff" : "NoUsableType";
  // A type with one zone may have only the placeholder for none.
  const hasZones = (typeName?: string): boolean =>
    types.some(({ name, zones }) => name === typeName && zones.length > 1);
  const shown = backoffs
    .slice(0, MAX_BACKOFFS)
    .map((each) => (hasZones(each.type) ? each : { ...each, zone: undefined }));
  return {
    status: { phase, reason, message },
    unusable,
    backoffs: shown.length > 0 ? shown : undefined,
    types: buildReportedTypes(types, getCapacity),
  };
}

/** A type has a cause only if it is unavailable in every zone. */
export function buildReportedTypes(types: MachineType[], getCapacity: CapacityLookup): ReportedType[] | undefined {
  if (types.length === 0 || types.length > MAX_TYPES) return undefined;
  return types.map((type) => {
    const causes = type.zones.map((zone) => getCapacity(type, zone).cause);
    const cause = causes.every(Boolean) ? causes[0] : undefined;
    const { name, allocatable, labels } = type;
    return {
      name,
      allocatable,
      labels: Object.fromEntries(labels),
      cause: cause && formatCause(cause),
      limit: cause?.limit,
    };
  });
}
