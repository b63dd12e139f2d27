import { type InstanceSpec, NodeLabel, type Selector, toSelector } from "@nodeyard/types";
import { type Design, invalid } from "./design.ts";
import { requiredTermsOf } from "./placement.ts";

const LABELS = [NodeLabel.arch, "beta.kubernetes.io/arch"];
const KNOWN = ["amd64", "arm64", "s390x"];

/** The one architecture that a type's fields leave open. Undefined if they leave several, and KubeVirt chooses. */
export function findArchitecture(instance: InstanceSpec, { architecture: property }: Design): string | undefined {
  const terms = requiredTermsOf(instance).map(({ matchExpressions = [] }) => matchExpressions as Selector);
  const sources: [string, string[] | undefined][] = [
    [`the property ${NodeLabel.arch}`, property === "*" ? undefined : property?.split(",").map((each) => each.trim())],
    ["the template's architecture", instance.architecture ? [instance.architecture] : undefined],
    ["the template's nodeSelector", allowedBy(toSelector(instance.nodeSelector ?? {}))],
    ["hostSelector or the node affinity", terms.length > 0 ? [...new Set(terms.flatMap(allowedBy))] : undefined],
  ];
  const stated = sources.filter(([, values]) => values && !KNOWN.every((each) => values.includes(each)));
  const left = KNOWN.filter((each) => stated.every(([, values]) => values?.includes(each)));
  if (left.length > 0) return left.length === 1 ? left[0] : undefined;
  const statements = stated.map(([source, values]) => `${source} allows ${values?.join(" or ") || "none"}`);
  throw invalid(`No architecture fits the type: ${statements.join(", and ")}. Name one of ${KNOWN.join(", ")} in all.`);
}

function allowedBy(selector: Selector): string[] {
  const relevant = selector.filter(({ key }) => LABELS.includes(key));
  return KNOWN.filter((architecture) =>
    relevant.every(({ operator, values = [] }) =>
      operator === "In" || operator === "NotIn" ? values.includes(architecture) === (operator === "In") : true,
    ),
  );
}
