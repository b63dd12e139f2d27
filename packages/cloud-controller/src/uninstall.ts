import { existsSync } from "node:fs";
import type { Config } from "@nodeyard/config/cloud-controller";
import { fetchClusterId } from "@nodeyard/kube";
import { formatShortList, type HookContext } from "@nodeyard/service";
import { BACK_END_ANNOTATION, getErrorMessage, Services, toKey } from "@nodeyard/types";
import { MirrorAnnotation } from "./mirror/objects.ts";
import { Ownership } from "./ownership/ownership.ts";

/** Without the controller, the finalizers of its Services would stay, and so would their mirrors. */
export async function checkUninstall(install: HookContext, config: Config): Promise<string | undefined> {
  const ownership = new Ownership(install, config);
  const { tenantKubeconfig } = install.flags;
  // A tenant that does not answer may only be down. The operator says that it is gone, by deleting the Secret.
  const isGone = tenantKubeconfig !== undefined && !existsSync(tenantKubeconfig);
  const reason =
    (isGone || config.loadBalancer.backEnd === "none"
      ? undefined
      : await checkServedServices(install, config, ownership).catch(describeFailure)) ??
    (await checkRemainingMirrors(ownership));
  // A leftover owner annotation only makes the next install ask for a takeover, so it does not block the uninstall.
  if (!reason) await ownership.release().catch(() => undefined);
  return reason;
}

async function checkServedServices(
  { tenant }: HookContext,
  config: Config,
  ownership: Ownership,
): Promise<string | undefined> {
  const { backEnd, class: ownClass } = config.loadBalancer;
  const cluster = await fetchClusterId(tenant);
  if (await ownership.isForeign(cluster)) return ownership.findOldName(cluster);
  const names = (await tenant.list(Services))
    .filter(
      ({ metadata, spec }) =>
        metadata.annotations?.[BACK_END_ANNOTATION] === backEnd && spec?.loadBalancerClass === ownClass,
    )
    .map(({ metadata }) => toKey(metadata));
  return names.length > 0
    ? `cloud-controller still serves ${formatShortList(names)}. Delete those Services, or change their type.`
    : undefined;
}

function describeFailure(error: unknown): string {
  return `Cannot see whether cloud-controller still serves a Service: ${getErrorMessage(error)}. If the tenant is gone for good, delete the Secret that tenant.kubeconfigSecret names, and uninstall again.`;
}

async function checkRemainingMirrors(ownership: Ownership): Promise<string | undefined> {
  const names = (await ownership.listMirrors()).map(
    ({ metadata }) => metadata.annotations?.[MirrorAnnotation.service] ?? metadata.name,
  );
  return names.length > 0
    ? `The host still has load balancers for ${formatShortList(names)}. If their cluster is gone for good, delete them: ${ownership.describeDeletion()}`
    : undefined;
}
