// What a type's properties allow, and which of that a pool leaves open. Every value comes from the host.
import type { Pool } from "@nodeyard/config/karpenter-shim";
import {
  CAPACITY_TYPE_LABEL,
  type CapacityType,
  isLabelKey,
  isLabelValue,
  NodeLabel,
  type PublishedType,
  type Requirement,
  RESERVATION_LABEL,
  satisfies,
  VClusterLabel,
} from "@nodeyard/types";

/** One property, under all its names. A machine has exactly one of the values. */
export interface PropertyChoice {
  keys: string[];
  values: string[];
  /** The type allows several, so the provider must be told which. */
  isOpen: boolean;
}

const TYPE_NAME_KEYS = [NodeLabel.instanceType, "vcluster.com/node-type"];
const ALIASES = { zone: NodeLabel.zone, region: NodeLabel.region };
const ANY = "*";
/** The zone of a type that names none. */
export const UNKNOWN_ZONE = "global";
/** Karpenter names a label of its metrics after the end of each key, and exits if that is one of its own. */
const METRIC_LABEL_KEY = /\/(managed|phase|node[-_]name|resource[-_]type)$/i;

/** Karpenter reads each as the label that replaced it. So a type that denied one would deny its own zone or name. */
export const DEPRECATED_LABELS = new Map<string, string>([
  ["beta.kubernetes.io/arch", NodeLabel.arch],
  ["beta.kubernetes.io/instance-type", NodeLabel.instanceType],
  ["beta.kubernetes.io/os", NodeLabel.os],
  ["failure-domain.beta.kubernetes.io/region", NodeLabel.region],
  ["failure-domain.beta.kubernetes.io/zone", NodeLabel.zone],
]);

/** A property holds one value, a list with commas, or `*` for any that a pool names. */
export function listChoices(
  { name, properties }: PublishedType,
  pool: Pool,
  capacityType: CapacityType,
): PropertyChoice[] {
  const defaults = {
    [NodeLabel.arch]: "amd64",
    [NodeLabel.os]: "linux",
    [VClusterLabel.nodeProvider]: pool.nodeLabels[VClusterLabel.nodeProvider] ?? pool.provider,
  };
  const given = new Map(Object.entries({ ...defaults, ...properties, ...pool.properties }));
  const choices: PropertyChoice[] = [];
  const addChoice = (keys: string[], text: string): void => {
    const values = parseValues(keys[0] ?? "", text);
    choices.push({ keys, values, isOpen: values.length > 1 || text === ANY });
    for (const key of keys) given.delete(key);
  };
  addChoice(TYPE_NAME_KEYS, name);
  addChoice([CAPACITY_TYPE_LABEL], capacityType);
  for (const [short, long] of Object.entries(ALIASES)) {
    const text = given.get(short);
    if (text !== undefined && !given.has(long)) addChoice([short, long], text);
  }
  for (const [key, text] of given) addChoice([key], text);
  if (!choices.some(({ keys }) => keys.includes(NodeLabel.zone))) addChoice([NodeLabel.zone], UNKNOWN_ZONE);
  return choices;
}

/** vCluster's own properties are settings, in which a comma is no choice: name servers, SSH keys, user data. */
export function parseValues(key: string, text: string): string[] {
  const parts = text.split(",").map((part) => part.trim());
  return /(^|\.)vcluster\.com\//.test(key) || !parts.every((part) => part && isLabelValue(part)) ? [text] : parts;
}

/** The choices with only the values that meet the requirements, or undefined if that leaves one with none. */
export function narrowChoices(choices: PropertyChoice[], requirements: Requirement[]): PropertyChoice[] | undefined {
  const isUnset = ({ key }: Requirement): boolean => !choices.some(({ keys }) => keys.includes(key));
  if (!requirements.filter(isUnset).every((requirement) => satisfies(requirement, undefined))) return undefined;

  const narrowed: PropertyChoice[] = [];
  for (const choice of choices) {
    const relevant = requirements.filter(({ key }) => choice.keys.includes(key));
    const named = relevant.find(({ operator }) => operator === "In")?.values;
    const isAny = choice.values[0] === ANY;
    if (isAny && !named) {
      if (relevant.some(({ operator }) => operator === "DoesNotExist")) return undefined;
      continue;
    }
    const values = ((isAny && named) || choice.values).filter((value) =>
      relevant.every((each) => satisfies(each, value)),
    );
    if (values.length === 0) return undefined;
    narrowed.push({ ...choice, values });
  }
  return narrowed;
}

/** vCluster shows a type's name both with and without its provider's before it. */
export function expandRequirements({ provider, requirements }: Pool): Requirement[] {
  const expandName = (value: string): string[] =>
    value.startsWith(`${provider}.`) ? [value, value.slice(provider.length + 1)] : [value];
  return requirements.map((requirement) =>
    TYPE_NAME_KEYS.includes(requirement.key)
      ? { ...requirement, values: requirement.values?.flatMap(expandName) }
      : requirement,
  );
}

/** The names under which a choice is a label of the node. */
export function listLabelKeys({ keys, values }: PropertyChoice): string[] {
  const isReserved = (key: string): boolean =>
    [NodeLabel.hostname, RESERVATION_LABEL].includes(key) ||
    METRIC_LABEL_KEY.test(key) ||
    (/(^|\.)karpenter\.sh\//.test(key) && key !== CAPACITY_TYPE_LABEL);
  return values.every(isLabelValue) ? keys.filter((key) => isLabelKey(key) && !isReserved(key)) : [];
}
