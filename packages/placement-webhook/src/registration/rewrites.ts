// Another controller may rewrite a configuration's namespace selectors, as AKS's admissions enforcer does unless it is told not to.
import {
  computeDigest,
  formatSelector,
  matchesSelector,
  type Namespace,
  type WebhookConfiguration,
} from "@nodeyard/types";
import type { Policy } from "../policy/policy.ts";
import { COPY_PREFIX, getNamespaceSelector, isNamespaced, isSelectorByNameOnly, type Webhook } from "./webhooks.ts";

/** Enough to undo a person's mistakes. More rewrites than that come from a controller, which would never stop. */
export const MAX_RESTORES = 3;

/** Whether an entry has another selector than the chart or the webhook gave it. */
export function isRewritten(configuration: WebhookConfiguration, owned: Partial<Webhook>[]): boolean {
  const originals = configuration.webhooks?.filter(({ name }) => !COPY_PREFIX.test(name)) ?? [];
  return hasRewrittenCopy(configuration, owned) || !originals.every(isSelectorByNameOnly);
}

function hasRewrittenCopy({ webhooks = [] }: WebhookConfiguration, owned: Partial<Webhook>[]): boolean {
  const format = (webhook: Partial<Webhook>): string => formatSelector(getNamespaceSelector(webhook));
  return owned.some((wanted) => {
    const live = wanted.namespaceSelector && webhooks.find(({ name }) => name === wanted.name);
    return !!live && format(live) !== format(wanted);
  });
}

/** Counts how often one configuration's selectors have been restored while nothing else in it changed. */
export class RestoreLimiter {
  private digest?: string;
  private readonly versions = new Set<string | undefined>();

  /** False once the rewritten selectors are to be left as they are. */
  canApply(configuration: WebhookConfiguration, owned: Partial<Webhook>[]): boolean {
    if (!hasRewrittenCopy(configuration, owned)) return true;
    const { metadata, webhooks = [] } = configuration;
    const withoutSelectors = webhooks.map((webhook) => ({ ...webhook, namespaceSelector: undefined }));
    const digest = computeDigest([metadata.uid, metadata.annotations, withoutSelectors, owned]);
    if (digest !== this.digest) this.versions.clear();
    this.digest = digest;
    if (this.versions.size < MAX_RESTORES) this.versions.add(metadata.resourceVersion);
    return this.versions.has(metadata.resourceVersion);
  }
}

/** Whether one of the calls that the policy needs in this namespace is not made. */
export function isSkipped({ webhooks = [] }: WebhookConfiguration, policy: Policy, { metadata }: Namespace): boolean {
  const namespaced = webhooks.filter(isNamespaced);
  const calling = namespaced.filter(
    (webhook) =>
      (policy.isForVCluster || !webhook.objectSelector?.matchExpressions?.length) &&
      matchesSelector(getNamespaceSelector(webhook), metadata.labels),
  );
  const originals = new Set(calling.map(({ name }) => name.replace(COPY_PREFIX, "")));
  return namespaced.some(({ name }) => !COPY_PREFIX.test(name) && !originals.has(name));
}
