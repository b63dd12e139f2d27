import type { Client } from "@nodeyard/kube";
import { runService, serviceConfig } from "@nodeyard/service";
import { backEndKindSchema } from "@nodeyard/types";
import type { BackEnd } from "./back-end.ts";
import { serveClaims } from "./serve-claims.ts";
import { describeRemainingMachines } from "./uninstall.ts";

export interface ProviderDefinition {
  /** It serves the NodeProviders that have this in `spec.custom.kind`. */
  kind: string;
  /** It runs on each election, with a client that writes only while this process leads. */
  createBackEnd: (host: Client, signal: AbortSignal) => BackEnd;
}

/** Runs the process of a provider of your own, from start to exit. */
export function runProvider({ kind, createBackEnd }: ProviderDefinition): Promise<never> {
  const { data: served } = backEndKindSchema.safeParse(`custom.${kind}`);
  if (!served) throw new Error(`"${kind}" is not a kind. Use at most 30 lower-case letters, digits and "-".`);
  // With the prefix, no kind shares a Lease or a ledger with one of nodeyard's own providers.
  const name = `custom-${kind}`;
  return runService({
    name,
    summary: `builds the machines of NodeProviders of the kind ${kind}`,
    schema: serviceConfig({}),
    beforeUninstall: (install) => describeRemainingMachines(install, name, [served]),
    wire: (service) => serveClaims(service, name, (host, signal) => ({ [served]: createBackEnd(host, signal) })),
  });
}
