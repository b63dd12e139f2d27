import { field } from "@nodeyard/types";
import * as z from "zod";
import { chartValues } from "../common/chart-values.ts";
import { serviceConfig } from "../common/schema.ts";
import { findAmbiguousPlacement } from "../common/vcluster-keys.ts";
import type { Problem } from "../problem.ts";
import { checkPolicy, hasRules, hasScope, policyShape, type PolicySpec } from "./policy.ts";

const certificate = z.strictObject({
  lifetime: field.milliseconds
    .refine((ms) => ms >= 30_000, "is too short to rotate safely. Write 30s or more.")
    .prefault("8760h")
    .describe("The lifetime of the CA that the webhook issues. A serving certificate lives a quarter as long."),
  extraNames: z.array(z.string()).default([]).describe("DNS names and IP addresses besides the Service's."),
  certManager: z
    .strictObject({
      issuerRef: z.strictObject({ name: z.string(), kind: z.string().optional(), group: z.string().optional() }),
    })
    .optional()
    .describe("Has cert-manager issue the certificate instead."),
});

export const configSchema = serviceConfig({
  ...policyShape,
  namespaceAnnotation: z.boolean().default(false).describe("Also enforces PodNodeSelector's annotation on namespaces."),
  name: field.dnsLabel.default("placement-webhook").describe("Names its Service, Secret and webhook configurations."),
  certificate: certificate.prefault({}),
  port: z.int().min(1024).max(65_535).optional().describe("The chart's port for the API server's calls."),
  ...chartValues,
});

export type Config = z.infer<typeof configSchema>;

/** For the `spec` of a PlacementPolicy, of which the API server checks only the outline. */
export const policyRules = {
  schema: z.object(policyShape),
  check: (policy: PolicySpec): Problem[] => checkPolicy(policy, ""),
};

/** Values with no policy at all are fine: PlacementPolicy objects may be all there is. */
export function checkConfig(config: Config, { namespace }: { namespace: string }, written: unknown): Problem[] {
  const ambiguous = hasScope(config) ? findAmbiguousPlacement(written, { hasOwnKey: true }) : [];
  const isMeantAsPolicy = hasScope(config) || hasRules(config) || !!config.podSelector || !!config.vclusterName;
  return isMeantAsPolicy ? [...ambiguous, ...checkPolicy(config, namespace)] : [];
}
