// Objects for this package's unit tests.
import type { Labels, NodeProvider, Secret, TerraformSpec } from "@nodeyard/types";
import type { Attributes, State } from "./runner/state.ts";
import { encodeFields, type Result, type Stack, type Stage } from "./stacks/record.ts";

export const FAILURE = { reason: "ApplyFailed", message: "It failed." };
export const APPLY = { run: 1, goal: "apply" } as const;
export const DESTROY = { run: 2, goal: "destroy" } as const;
export const ENDED_AT = "2026-01-01T00:00:00Z";

export function buildResult(run: number, fields: Partial<Result> = {}): Result {
  return { run, at: ENDED_AT, failures: fields.failure ? 1 : 0, ...fields };
}

export function buildStack(fields: Partial<Stack> = {}, stage: Stage = "node"): Stack {
  const subject = { stage, owner: "team/m", revision: "first" };
  return { metadata: { namespace: "nodeyard", name: "stack", uid: "uid" }, subject, ...fields };
}

export function toSecret({ metadata, archive, ...fields }: Stack): Secret {
  return { metadata, data: { ...encodeFields(fields), ...(archive && { archive }) } };
}

export function buildProvider(terraform: Partial<TerraformSpec> = {}, properties?: Labels): NodeProvider {
  return { metadata: { name: "cloud" }, spec: { properties, terraform: { nodeTypes: [], ...terraform } } };
}

/** Each resource is its type and attributes, and has the name `this`. */
export function buildState(resources: Record<string, Attributes>, outputs: Record<string, unknown> = {}): State {
  return {
    resources: Object.entries(resources).map(([type, attributes]) => ({
      address: `${type}.this`,
      type,
      tainted: false,
      attributes,
    })),
    outputs: Object.fromEntries(Object.entries(outputs).map(([name, value]) => [name, { value, sensitive: false }])),
  };
}
