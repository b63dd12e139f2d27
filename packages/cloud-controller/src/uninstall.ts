import { firstFew, type Install } from "@nodeyard/service";
import { keyOf, Services } from "@nodeyard/types";
import { MARK } from "./balancers/balancer.ts";
import type { Config } from "./config.ts";

/** Without the controller their finalizers would stay, and so would their mirrors. */
export async function servicesInCare({ tenant }: Install, { loadBalancer }: Config): Promise<string | undefined> {
  if (loadBalancer.backEnd === "none") return undefined;
  const names = (await tenant.list(Services))
    .filter(
      ({ metadata, spec }) =>
        metadata.annotations?.[MARK] === loadBalancer.backEnd && spec?.loadBalancerClass === loadBalancer.class,
    )
    .map(({ metadata }) => keyOf(metadata));
  return names.length > 0
    ? `cloud-controller still serves ${firstFew(names)}. Delete those Services, or change their type.`
    : undefined;
}
