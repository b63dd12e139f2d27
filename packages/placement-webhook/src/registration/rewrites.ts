// Another controller may rewrite a configuration's namespace selectors, as AKS's admissions enforcer does unless it is told not to.
import type { Policy } from "@nodeyard/config/placement-webhook";
import {
  computeDigest,
  formatSelector,
  matchesSelector,
  type Namespace,
  type WebhookConfiguration,
} from "@nodeyard/types";
import { COPY, type Entry, isForNamespaces, namespaceSelectorOf, selectsOnlyByName } from "./entries.ts";

/** Enough to undo a person's mistakes. Whoever goes on after that is a controller, and would never stop. */
export const MAX_RESTORES = 3;

/** Whether an entry has another selector than the chart or the webhook gave it. */
export function isRewritten(configuration: WebhookConfiguration, owned: Partial<Entry>[]): boolean {
  const originals = configuration.webhooks?.filter(({ name }) => !COPY.test(name)) ?? [];
  return hasRewrittenCopy(configuration, owned) || !originals.every(selectsOnlyByName);
}

function hasRewrittenCopy({ webhooks = [] }: WebhookConfiguration, owned: Partial<Entry>[]): boolean {
  const describe = (entry: Partial<Entry>): string => formatSelector(namespaceSelectorOf(entry));
  return owned.some((wanted) => {
    const live = wanted.namespaceSelector && webhooks.find(({ name }) => name === wanted.name);
    return !!live && describe(live) !== describe(wanted);
  });
}

/** Counts how often one configuration's selectors have been restored while nothing else in it changed. */
export class Restores {
  private subject?: string;
  private readonly versions = new Set<string | undefined>();

  /** False once the rewritten selectors are to be left as they are. */
  canApply(configuration: WebhookConfiguration, owned: Partial<Entry>[]): boolean {
    if (!hasRewrittenCopy(configuration, owned)) return true;
    const { metadata, webhooks = [] } = configuration;
    const rest = webhooks.map((entry) => ({ ...entry, namespaceSelector: undefined }));
    const subject = computeDigest([metadata.uid, metadata.annotations, rest, owned]);
    if (subject !== this.subject) this.versions.clear();
    this.subject = subject;
    if (this.versions.size < MAX_RESTORES) this.versions.add(metadata.resourceVersion);
    return this.versions.has(metadata.resourceVersion);
  }
}

/** Whether one of the calls that the policy needs in this namespace is not made. */
export function isSkipped({ webhooks = [] }: WebhookConfiguration, policy: Policy, { metadata }: Namespace): boolean {
  const entries = webhooks.filter(isForNamespaces);
  const calling = entries.filter(
    (entry) =>
      (policy.isForVCluster || !entry.objectSelector?.matchExpressions?.length) &&
      matchesSelector(namespaceSelectorOf(entry), metadata.labels),
  );
  const originals = new Set(calling.map(({ name }) => name.replace(COPY, "")));
  return entries.some(({ name }) => !COPY.test(name) && !originals.has(name));
}
