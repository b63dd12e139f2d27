import { Controller, hasFinalizer, type Outcome } from "@nodeyard/kube";
import { isDeleting, isTrue, keyOf, type MachineClaim, MachineClaims, type NodeProvider } from "@nodeyard/types";
import { builderFor, buildersOf, type Context } from "../context.ts";
import { admit } from "./admit.ts";
import { build } from "./build.ts";
import { destroy, finalizerOf } from "./destroy.ts";
import { observe } from "./observe.ts";
import { report } from "./report.ts";
import { isTwin } from "./reservation.ts";

/** Takes each claim through admit, build, observe and destroy. Each step is saved on the claim before the next starts. */
export function claimController(context: Context): Controller {
  const { claims, providers, log, metrics } = context;
  const unbuiltClaimsOf = ({ metadata }: NodeProvider): string[] =>
    claims
      .lookUp("provider", metadata.name)
      .flatMap((claim) => (isTrue(claim, "Provisioned") ? [] : keyOf(claim.metadata)));
  return new Controller({ name: "claims", log, metrics, workers: 16, reconcile: (key) => reconcile(context, key) })
    .watch(claims)
    .watch(providers, unbuiltClaimsOf);
}

async function reconcile(context: Context, key: string): Promise<Outcome> {
  const cached = context.claims.get(key);
  if (!cached) return;
  const provider = context.providers.get(cached.spec.providerRef);
  if (provider?.status?.servedBy !== undefined && provider.status.servedBy !== context.install) return;

  const owner = buildersOf(context).find((builder) => hasFinalizer(cached, finalizerOf(builder)));
  if (isDeleting(cached)) return owner && destroy(context, cached, owner);
  if (cached.status?.phase === "Failed") return;
  if (isTwin(context, cached)) return hold(context, cached);
  if (isTrue(cached, "Provisioned")) return owner && observe(context, cached, owner);
  if (provider) return provision(context, cached, provider);

  const message = `NodeProvider ${cached.spec.providerRef} does not exist. Create it, or delete this claim.`;
  await report(context, cached, { phase: "Pending", reason: "ProviderNotFound", message });
  return undefined;
}

/** Building would make a second machine, and failing would have the first one destroyed. */
async function hold(context: Context, claim: MachineClaim): Promise<Outcome> {
  const message =
    "Its machine was built for an earlier claim of this name, and is left running. Replace the node, or delete this claim.";
  await report(context, claim, { phase: "Pending", reason: "Restored", message });
  return { afterMs: 5000 };
}

async function provision(context: Context, cached: MachineClaim, provider: NodeProvider): Promise<Outcome> {
  const builder = builderFor(context, provider);
  if (!builder || provider.status?.servedBy !== context.install) return;
  // The cache may not show yet that this machine was built, or even destroyed. Adding the finalizer would find that out.
  let claim = hasFinalizer(cached, finalizerOf(builder))
    ? await context.host.get(MachineClaims, cached.metadata)
    : cached;
  if (!claim || isDeleting(claim) || claim.status?.phase === "Failed" || isTrue(claim, "Provisioned")) return;

  if (!isTrue(claim, "Admitted")) claim = await admit(context, claim, provider, builder);
  const location = claim.status?.location;
  if (!location || !hasFinalizer(claim, finalizerOf(builder))) return undefined;
  return build(context, { claim, location }, provider, builder.backEnd);
}
