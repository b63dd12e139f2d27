import {
  computeDigest,
  DNS_LABEL,
  type Labels,
  type MachineClaim,
  type ModuleTemplate,
  type NodeEnvironment,
  type NodeProvider,
} from "@nodeyard/types";
import type { Stage } from "../stacks/record.ts";

export type EnvironmentStage = Exclude<Stage, "node">;

/** In the order in which they are applied. */
export const STAGES: EnvironmentStage[] = ["infrastructure", "kubernetes"];

/** The older, flat form is the infrastructure stage. */
export function getStageTemplates(
  provider: NodeProvider | undefined,
): Partial<Record<EnvironmentStage, ModuleTemplate>> {
  const { infrastructure, kubernetes, ...flat } = provider?.spec.terraform?.nodeEnvironmentTemplate ?? {};
  const ifDefined = (template: ModuleTemplate | undefined): ModuleTemplate | undefined =>
    (template?.inline ?? template?.git) === undefined ? undefined : template;
  return { infrastructure: ifDefined(infrastructure) ?? ifDefined(flat), kubernetes: ifDefined(kubernetes) };
}

/** The same for every claim of one tenant and provider, so that concurrent claims create one. Binding separates regions. */
export function buildEnvironment(
  provider: NodeProvider,
  claim: MachineClaim,
  properties: Labels,
): NodeEnvironment | undefined {
  if (!Object.values(getStageTemplates(provider)).some(Boolean)) return undefined;
  const { tenant, providerRef } = claim.spec;
  const name = `${DNS_LABEL.test(tenant) ? tenant : computeDigest(tenant)}.${providerRef}`;
  return { metadata: { namespace: claim.metadata.namespace, name }, spec: { providerRef, tenant, properties } };
}

/** By key and not by UID, so that an environment that is recreated finds what the last one left. */
export function getStageStackName(environmentKey: string, stage: EnvironmentStage): string {
  return `tofu-${stage}-${computeDigest(environmentKey)}`;
}
