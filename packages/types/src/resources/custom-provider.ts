// A NodeProvider's spec.custom, which a provider from outside this repository serves.
import * as z from "zod";
import { nodeType, nodeTypes } from "./node-type.ts";

/** It becomes part of a finalizer, and of the names of the provider's own objects. */
export const customKind = z.string().regex(/^[a-z0-9](?:[-a-z0-9]{0,28}[a-z0-9])?$/);

const settings = z.looseObject({}).optional();

export const customSchema = z.object({
  kind: customKind.describe("The kind that the provider serves, such as my-cloud."),
  settings: settings.describe("Free-form. The provider checks them. Put no secret here."),
  nodeTypes: nodeTypes(nodeType.extend({ settings: settings.describe("Free-form, for this type.") })),
});
