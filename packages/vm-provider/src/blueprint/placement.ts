import { field, type InstanceSpec, NodeLabel, type NodeSelectorTerm, type Selector } from "@nodeyard/types";
import { type Design, invalid } from "./design.ts";

export function requiredTermsOf({ affinity }: Pick<InstanceSpec, "affinity">): NodeSelectorTerm[] {
  return affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [];
}

/** Narrows the hosts that the template allows, and adds the tolerations. */
export function confine(instance: InstanceSpec, { hostSelector, tolerations, zone, platform }: Design): void {
  if (tolerations.length > 0) instance.tolerations = [...(instance.tolerations ?? []), ...tolerations];
  for (const [key, value] of Object.entries(instance.nodeSelector ?? {})) refuseNumber(`nodeSelector ${key}`, value);
  if (instance.nodeSelector)
    instance.nodeSelector = checked("nodeSelector", () => field.labels.parse(instance.nodeSelector));

  const given = requiredTermsOf(instance).map(checkTerm);
  if (platform === "harvester" && given.some((term) => term.matchFields && !term.matchExpressions?.length)) {
    throw invalid(`Harvester drops a term that has only matchFields. Select by ${NodeLabel.hostname} instead.`);
  }
  if (given.length + hostSelector.length === 0 && zone === undefined) return;
  const nodeSelectorTerms = (given.length > 0 ? given : [{}]).flatMap((term: NodeSelectorTerm) =>
    waysInto(zone).map((way) => ({
      ...term,
      matchExpressions: [...(term.matchExpressions ?? []), ...hostSelector, ...way],
    })),
  );
  const nodeAffinity = ((instance.affinity ??= {}).nodeAffinity ??= {});
  nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution = { nodeSelectorTerms };
}

/** A host with no zone serves every zone. */
function waysInto(zone: string | undefined): Selector[] {
  if (zone === undefined) return [[]];
  const key = NodeLabel.zone;
  return [[{ key, operator: "In", values: [zone] }], [{ key, operator: "DoesNotExist" }]];
}

/** A VM's schema takes any operator. Only its pod would be refused, and nothing would say so. */
function checkTerm(term: NodeSelectorTerm): NodeSelectorTerm {
  for (const { key, operator, values = [] } of term.matchExpressions ?? []) {
    if (operator !== "Gt" && operator !== "Lt")
      for (const value of values) refuseNumber(`node affinity on ${key}`, value);
  }
  const matchExpressions = term.matchExpressions?.map((expression) =>
    checked(`node affinity on ${expression.key}`, () => field.expression.parse(expression)),
  );
  return { ...term, matchExpressions };
}

/** YAML has made 1.1 of 1.10, and 1 of 1.0, before the value gets here. */
function refuseNumber(subject: string, value: unknown): void {
  if (typeof value !== "number") return;
  throw invalid(
    `The template's ${subject} has the number ${value}, which may not be what was typed. Put it in quotes.`,
  );
}

function checked<T>(subject: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    const [issue] = (error as { issues?: { message: string }[] }).issues ?? [];
    throw invalid(`The template's ${subject} is not valid. ${issue?.message}`);
  }
}
