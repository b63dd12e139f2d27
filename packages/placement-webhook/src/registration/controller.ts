import { type Client, Controller, type Informer, type Log } from "@nodeyard/kube";
import type { Metrics } from "@nodeyard/service";
import type { Namespace, PlacementPolicy, WebhookConfiguration } from "@nodeyard/types";
import { hasSpecChanged, type PolicyIndex } from "../policy/policy-index.ts";
import type { Policy } from "../policy/policy.ts";
import { NODE_SELECTOR_ANNOTATION } from "../policy/sources.ts";
import { isRewritten, isSkipped, RestoreLimiter } from "./rewrites.ts";
import { computeScopes } from "./scopes.ts";
import { buildManagedWebhooks } from "./webhooks.ts";

export interface RegistrationOptions {
  /** Each holds at most the one configuration that is the chart's. */
  configurations: Informer<WebhookConfiguration>[];
  policies: Informer<PlacementPolicy>;
  namespaces: Informer<Namespace>;
  policyIndex: PolicyIndex;
  log: Log;
  metrics: Metrics;
}

export type RegistrationState = "registered" | "pending" | "rewritten" | "no-configuration";

const KEY = "configurations";

/** Keeps the CA bundle and the namespace selectors in the chart's webhook configurations up to date. It creates no configuration. */
export class RegistrationController {
  private caBundle?: string;
  private hasCertificate = false;
  private registered = new Set<Policy>();
  private readonly restoreLimiters = new Map<string, RestoreLimiter>();
  private hasRewrites = false;
  /** The policies with a namespace for which a rewritten selector leaves the webhook out. */
  private skipped = new Set<Policy>();
  private skippedNames = "";
  private readonly skippedGauge: ReturnType<Metrics["gauge"]>;
  private controller?: Controller;
  private onRegistered?: (policy: Policy) => void;

  constructor(private readonly options: RegistrationOptions) {
    const help = "Governed namespaces that a rewritten selector keeps from the webhook.";
    this.skippedGauge = options.metrics.gauge("placement_skipped_namespaces", help);
  }

  setCaBundle(caBundle: string | undefined): void {
    this.caBundle = caBundle && Buffer.from(caBundle).toString("base64");
    this.hasCertificate = true;
    this.controller?.enqueue(KEY);
  }

  /** Whether the webhook configurations cover the current version of this policy. */
  getState(policy: Policy): RegistrationState {
    if (this.options.configurations.some((cache) => cache.list().length === 0)) return "no-configuration";
    if (this.skipped.has(policy)) return "rewritten";
    return this.registered.has(policy) ? "registered" : "pending";
  }

  /** Whether every webhook entry has a CA bundle. Before that, a call could only fail. */
  hasCaBundle(): boolean {
    const entries = this.options.configurations.flatMap((cache) =>
      cache.list().flatMap(({ webhooks }) => webhooks ?? []),
    );
    return !this.caBundle || entries.every(({ clientConfig }) => clientConfig.caBundle);
  }

  async run(host: Client, signal: AbortSignal, onRegistered: (policy: Policy) => void): Promise<void> {
    const { configurations, policies, namespaces, log, metrics } = this.options;
    const controller = new Controller({ name: "registration", log, metrics, reconcile: () => this.reconcile(host) });
    for (const cache of configurations) controller.watch(cache, () => [KEY]);
    controller.watch(policies, () => []);
    controller.watch(namespaces, ({ metadata }) =>
      this.hasRewrites || metadata.annotations?.[NODE_SELECTOR_ANNOTATION] ? [KEY] : [],
    );
    const unsubscribe = policies.onChange(
      ({ before, after }) => hasSpecChanged(before, after) && controller.enqueue(KEY),
    );
    this.controller = controller;
    this.onRegistered = onRegistered;
    this.registered = new Set();
    await controller.run(signal).finally(unsubscribe);
    // From now on only the next leader knows.
    this.skippedGauge.set(0);
  }

  private async reconcile(host: Client): Promise<void> {
    const { configurations, policyIndex, log } = this.options;
    // Applying without the bundle would remove it.
    if (!this.hasCertificate) return;
    const policies = policyIndex.list();
    const registration = { policies, exemptNamespaces: policyIndex.exemptNamespaces, caBundle: this.caBundle };
    const rewritten: WebhookConfiguration[] = [];
    for (const cache of configurations) {
      const limiter = this.restoreLimiters.get(cache.resource.kind) ?? new RestoreLimiter();
      this.restoreLimiters.set(cache.resource.kind, limiter);
      for (const configuration of cache.list()) {
        // With the UID, applying to a configuration that has just been deleted fails instead of creating it.
        const { name, uid } = configuration.metadata;
        const webhooks = buildManagedWebhooks(configuration, registration);
        const live = limiter.canApply(configuration, webhooks)
          ? await host.apply(cache.resource, { metadata: { name, uid }, webhooks } as WebhookConfiguration)
          : configuration;
        if (isRewritten(live, webhooks)) rewritten.push(live);
      }
    }
    this.reportSkipped(rewritten);
    if (!computeScopes(policies).isExact)
      log.warn({}, "too many different namespaceSelectors, so the webhook is also called for ungoverned namespaces");
    this.registered = new Set(configurations.every((cache) => cache.list().length > 0) ? policies : []);
    for (const policy of policies) this.onRegistered?.(policy);
  }

  private reportSkipped(rewritten: WebhookConfiguration[]): void {
    const { namespaces, policyIndex, log } = this.options;
    this.hasRewrites = rewritten.length > 0;
    const gaps = (this.hasRewrites ? namespaces.list() : []).flatMap((namespace) =>
      policyIndex
        .match(namespace)
        .filter((policy) => rewritten.some((configuration) => isSkipped(configuration, policy, namespace)))
        .map((policy) => ({ policy, name: namespace.metadata.name })),
    );
    const names = [...new Set(gaps.map(({ name }) => name))].sort();
    this.skipped = new Set(gaps.map(({ policy }) => policy));
    this.skippedGauge.set(names.length);
    if (names.length > 0 && names.join() !== this.skippedNames)
      log.error(
        { namespaces: names },
        "another controller rewrites the webhook's namespaceSelector, so these namespaces are not governed",
      );
    this.skippedNames = names.join();
  }
}
