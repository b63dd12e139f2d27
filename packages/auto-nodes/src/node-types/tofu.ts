// What an OpenTofu node type's module is, and what its template hash covers.
import {
  computeDigest,
  isLabelValue,
  type ModuleTemplate,
  type NodeProvider,
  type TerraformSpec,
} from "@nodeyard/types";
import { PermanentFailure } from "./permanent-failure.ts";
import { isMissingSize } from "./published-type.ts";

/** The names of the Secrets to use, separated by commas, or `*` for all. */
export const CREDENTIALS_PROPERTY = "terraform.vcluster.com/credentials";

export type TofuType = TerraformSpec["nodeTypes"][number];

export function getNodeTemplate(provider: NodeProvider, type: TofuType): ModuleTemplate {
  const base = provider.spec.terraform?.nodeTemplate;
  const { inline, git, timeout = base?.timeout } = type.nodeTemplate ?? {};
  if ((inline ?? git ?? base) === undefined)
    throw new PermanentFailure("InvalidTemplate", `Node type ${type.name} has no nodeTemplate. Add one.`);
  return (inline ?? git) === undefined ? { ...base, timeout } : { inline, git, timeout };
}

/** A change of it replaces the type's nodes. */
export function computeTemplateHash(provider: NodeProvider, type: TofuType, revision: string | undefined): string {
  return computeDigest([revision, getNonLabelProperties(provider, type)]);
}

/** The properties that are not valid labels, such as an image's URL. The shim itself notices a change of the others. */
function getNonLabelProperties(provider: NodeProvider, type: TofuType): Record<string, string> {
  const isNonLabel = ([key, value]: [string, string]): boolean =>
    key !== CREDENTIALS_PROPERTY && value !== "*" && !value.split(",").every((part) => isLabelValue(part.trim()));
  return Object.fromEntries(Object.entries({ ...provider.spec.properties, ...type.properties }).filter(isNonLabel));
}

export function computeInlineRevision(module: string): string {
  return computeDigest(module);
}

export function checkDeclaredSize(type: TofuType): void {
  if (!isMissingSize(type)) return;
  throw new PermanentFailure(
    "InvalidTemplate",
    `Node type ${type.name} has no size. Set cpu and memory under resources.`,
  );
}
