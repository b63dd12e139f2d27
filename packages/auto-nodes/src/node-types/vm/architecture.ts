import { type InstanceSpec, NodeLabel, type Selector, toSelector } from "@nodeyard/types";
import { InvalidTemplateError, type VmOptions } from "./options.ts";
import { getRequiredTerms } from "./placement.ts";

const ARCH_LABELS = [NodeLabel.arch, "beta.kubernetes.io/arch"];
const ARCHITECTURES = ["amd64", "arm64", "s390x"];

/** The one architecture that all of a type's fields allow. Undefined if they allow several, and KubeVirt chooses. */
export function findArchitecture(instance: InstanceSpec, { architecture: property }: VmOptions): string | undefined {
  const terms = getRequiredTerms(instance).map(({ matchExpressions = [] }) => matchExpressions as Selector);
  const sources: [string, string[] | undefined][] = [
    [`the property ${NodeLabel.arch}`, property === "*" ? undefined : property?.split(",").map((each) => each.trim())],
    ["the template's architecture", instance.architecture ? [instance.architecture] : undefined],
    ["the template's nodeSelector", listAllowedArchitectures(toSelector(instance.nodeSelector ?? {}))],
    [
      "hostSelector or the node affinity",
      terms.length > 0 ? [...new Set(terms.flatMap(listAllowedArchitectures))] : undefined,
    ],
  ];
  const restrictions = sources.filter(([, values]) => values && !ARCHITECTURES.every((each) => values.includes(each)));
  const allowed = ARCHITECTURES.filter((each) => restrictions.every(([, values]) => values?.includes(each)));
  if (allowed.length > 0) return allowed.length === 1 ? allowed[0] : undefined;
  const descriptions = restrictions.map(([source, values]) => `${source} allows ${values?.join(" or ") || "none"}`);
  throw new InvalidTemplateError(
    `No architecture fits the type: ${descriptions.join(", and ")}. Make them agree on one of ${ARCHITECTURES.join(", ")}.`,
  );
}

function listAllowedArchitectures(selector: Selector): string[] {
  const relevant = selector.filter(({ key }) => ARCH_LABELS.includes(key));
  return ARCHITECTURES.filter((architecture) =>
    relevant.every(({ operator, values = [] }) =>
      operator === "In" || operator === "NotIn" ? values.includes(architecture) === (operator === "In") : true,
    ),
  );
}
