// Which back end serves a NodeProvider. Claims and ledgers store the kind.
import * as z from "zod";
import { customKind } from "./resources/custom-provider.ts";
import { BUILT_IN_KINDS, type NodeProvider } from "./resources/node-provider.ts";
import type { NodeTypeSpec } from "./resources/node-type.ts";

/** The key of the spec that a back end serves, or `custom.` and the value of `spec.custom.kind`. */
export const backEndKindSchema = z.union([z.enum(BUILT_IN_KINDS), z.templateLiteral(["custom.", customKind])]);
export type BackEndKind = z.infer<typeof backEndKindSchema>;

export function getBackEndKind({ spec }: NodeProvider): BackEndKind | undefined {
  return spec.custom ? `custom.${spec.custom.kind}` : BUILT_IN_KINDS.find((kind) => spec[kind]);
}

/** The node types as the spec has them. None if the NodeProvider is of another kind. */
export function listDeclaredTypes(provider: NodeProvider, kind: BackEndKind): NodeTypeSpec[] {
  if (getBackEndKind(provider) !== kind) return [];
  return provider.spec[BUILT_IN_KINDS.find((each) => each === kind) ?? "custom"]?.nodeTypes ?? [];
}
