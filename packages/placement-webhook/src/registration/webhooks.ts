// The chart's entries in a webhook configuration stay the chart's, so that Helm and GitOps tools see no conflict.
// The webhook sets their CA bundle, and adds copies of them for the namespaces that they do not cover.
import {
  NAMESPACE_NAME_LABEL,
  type Selector,
  toSelector,
  VClusterLabel,
  type WebhookConfiguration,
} from "@nodeyard/types";
import type { Policy } from "../policy/policy.ts";
import { computeScopes } from "./scopes.ts";

export type Webhook = NonNullable<WebhookConfiguration["webhooks"]>[number];

export const COPY_PREFIX = /^scope-\d+\./;
const VCLUSTER_PODS = { matchExpressions: [{ key: VClusterLabel.managedBy, operator: "Exists" }] };

export interface Registration {
  policies: Policy[];
  exemptNamespaces: string[];
  /** Base64. Absent when someone else, such as cert-manager, sets it. */
  caBundle?: string;
}

/** All that the webhook owns in this configuration, for server-side apply. */
export function buildManagedWebhooks(
  configuration: WebhookConfiguration,
  registration: Registration,
): Partial<Webhook>[] {
  const { policies, exemptNamespaces, caBundle } = registration;
  const originals = configuration.webhooks?.filter(({ name }) => !COPY_PREFIX.test(name)) ?? [];
  const exemption: Selector = [{ key: NAMESPACE_NAME_LABEL, operator: "NotIn", values: exemptNamespaces }];

  const copies = originals.filter(isNamespaced).flatMap((original) => {
    // A binding has none of its pod's labels.
    const canSelectPods = !original.rules?.some(({ resources }) => resources?.includes("pods/binding"));
    const uncovered = policies.map((policy) =>
      omitCoveredNamespaces({ ...policy, isForVCluster: policy.isForVCluster && canSelectPods }, original),
    );
    return computeScopes(uncovered).scopes.map(({ namespaces, onlyVClusterPods }, index) => ({
      ...original,
      name: `scope-${index + 1}.${original.name}`,
      clientConfig: { ...original.clientConfig, ...(caBundle && { caBundle }) },
      namespaceSelector: { matchExpressions: [...namespaces, ...exemption] },
      objectSelector: onlyVClusterPods ? VCLUSTER_PODS : {},
    }));
  });
  return [...(caBundle ? originals.map(({ name }) => ({ name, clientConfig: { caBundle } })) : []), ...copies];
}

export function isNamespaced({ rules }: Webhook): boolean {
  return rules?.some(({ scope }) => scope !== "Cluster") ?? false;
}

export function getNamespaceSelector({ namespaceSelector }: Partial<Webhook>): Selector {
  return [
    ...toSelector(namespaceSelector?.matchLabels ?? {}),
    ...((namespaceSelector?.matchExpressions ?? []) as Selector),
  ];
}

/** As the chart writes it. With a term that someone has added, an entry may skip a namespace that it names. */
export function isSelectorByNameOnly(webhook: Webhook): boolean {
  return getNamespaceSelector(webhook).every(({ key }) => key === NAMESPACE_NAME_LABEL);
}

/** The policy without the namespaces that the entry names already. A second entry for them would mean a second call. */
function omitCoveredNamespaces(policy: Policy, webhook: Webhook): Policy {
  const selectsPods = !!webhook.objectSelector?.matchExpressions?.length;
  const isNarrower = (selectsPods && !policy.isForVCluster) || !isSelectorByNameOnly(webhook);
  const named = getNamespaceSelector(webhook).find((r) => r.key === NAMESPACE_NAME_LABEL && r.operator === "In");
  return isNarrower
    ? policy
    : { ...policy, namespaces: policy.namespaces.filter((name) => !named?.values?.includes(name)) };
}
