import { field, type InstanceSpec, NodeLabel, type NodeSelectorTerm, type Selector } from "@nodeyard/types";
import { InvalidTemplateError, type VmOptions } from "./options.ts";

export function getRequiredTerms({ affinity }: Pick<InstanceSpec, "affinity">): NodeSelectorTerm[] {
  return affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [];
}

/** Adds hostSelector and the claim's zone to the template's node affinity, and adds the tolerations. */
export function applyPlacement(instance: InstanceSpec, { hostSelector, tolerations, zone, platform }: VmOptions): void {
  if (tolerations.length > 0) instance.tolerations = [...(instance.tolerations ?? []), ...tolerations];
  for (const [key, value] of Object.entries(instance.nodeSelector ?? {})) rejectNumber(`nodeSelector ${key}`, value);
  if (instance.nodeSelector)
    instance.nodeSelector = parseField("nodeSelector", () => field.labels.parse(instance.nodeSelector));

  const terms = getRequiredTerms(instance).map(parseTerm);
  if (platform === "harvester" && terms.some((term) => term.matchFields && !term.matchExpressions?.length)) {
    throw new InvalidTemplateError(
      `Harvester drops a term that has only matchFields. Select by ${NodeLabel.hostname} instead.`,
    );
  }
  if (terms.length + hostSelector.length === 0 && zone === undefined) return;
  const nodeSelectorTerms = (terms.length > 0 ? terms : [{}]).flatMap((term: NodeSelectorTerm) =>
    getZoneSelectors(zone).map((zoneSelector) => ({
      ...term,
      matchExpressions: [...(term.matchExpressions ?? []), ...hostSelector, ...zoneSelector],
    })),
  );
  const nodeAffinity = ((instance.affinity ??= {}).nodeAffinity ??= {});
  nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution = { nodeSelectorTerms };
}

/** A host with no zone serves every zone. */
function getZoneSelectors(zone: string | undefined): Selector[] {
  if (zone === undefined) return [[]];
  const key = NodeLabel.zone;
  return [[{ key, operator: "In", values: [zone] }], [{ key, operator: "DoesNotExist" }]];
}

/** A VM's schema accepts any operator. Only its pod would be refused, and nothing would report that. */
function parseTerm(term: NodeSelectorTerm): NodeSelectorTerm {
  for (const { key, operator, values = [] } of term.matchExpressions ?? []) {
    if (operator !== "Gt" && operator !== "Lt")
      for (const value of values) rejectNumber(`node affinity on ${key}`, value);
  }
  const matchExpressions = term.matchExpressions?.map((expression) =>
    parseField(`node affinity on ${expression.key}`, () => field.expression.parse(expression)),
  );
  return { ...term, matchExpressions };
}

/** YAML has already turned 1.10 into 1.1, and 1.0 into 1. */
function rejectNumber(subject: string, value: unknown): void {
  if (typeof value !== "number") return;
  throw new InvalidTemplateError(
    `The template's ${subject} has the number ${value}, which may not be what was typed. Put it in quotes.`,
  );
}

function parseField<T>(subject: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    const [issue] = (error as { issues?: { message: string }[] }).issues ?? [];
    throw new InvalidTemplateError(`The template's ${subject} is not valid. ${issue?.message}`);
  }
}
