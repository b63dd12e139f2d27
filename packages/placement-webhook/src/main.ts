import { checkConfig, type Config, configSchema } from "@nodeyard/config/placement-webhook";
import { runTogether } from "@nodeyard/kube";
import {
  type CertificateSource,
  fromCertificateFiles,
  fromCertificateSecret,
  runService,
  serveHttps,
  type Service,
} from "@nodeyard/service";
import { Namespaces, PlacementPolicies, placementPolicyDefinition } from "@nodeyard/types";
import { AdmissionHandler } from "./admission/handler.ts";
import { createAdmissionApp } from "./admission/routes.ts";
import { PolicyIndex } from "./policy/policy-index.ts";
import { buildValuesPolicy, trimNamespace } from "./policy/sources.ts";
import { RegistrationController } from "./registration/controller.ts";
import { CONFIGURATIONS, getConfigurationName } from "./registration/names.ts";
import { StatusController } from "./status/controller.ts";
import type { PolicyCounts } from "./status/policy-status.ts";
import { unregister } from "./uninstall.ts";

function createCertificateSource({ host, flags }: Service, { name, certificate }: Config): CertificateSource {
  const { namespace, tlsFiles } = flags;
  if (tlsFiles) return fromCertificateFiles(tlsFiles);
  const names = [`${name}.${namespace}.svc`, "localhost", "127.0.0.1", ...certificate.extraNames];
  return fromCertificateSecret(host, { namespace, name: `${name}-tls` }, { names, lifetimeMs: certificate.lifetime });
}

function wire(service: Service, config: Config): void {
  const { host, log, metrics } = service;
  const ownNamespace = service.flags.namespace;
  const policies = service.cache(host, PlacementPolicies, { optionalOn: [404] });
  const namespaces = service.cache(host, Namespaces, { trim: trimNamespace });
  const configurations = CONFIGURATIONS.map((resource) =>
    service.cache(host, resource, {
      fieldSelector: `metadata.name=${getConfigurationName(config.name, ownNamespace)}`,
    }),
  );
  const values = buildValuesPolicy(config);
  const readsAnnotation = config.namespaceAnnotation;
  const policyIndex = new PolicyIndex({ ownNamespace, values, readsAnnotation, objects: policies, namespaces });
  const shared = { policies, namespaces, policyIndex, log, metrics };

  const registration = new RegistrationController({ ...shared, configurations });
  service.readyWhen("the CA bundle to reach the webhook configurations", () => registration.hasCaBundle());
  const handler = new AdmissionHandler({ host, ownNamespace, policyIndex, namespaces });
  const routes = createAdmissionApp({
    handler,
    hasSynced: () => policies.hasSynced && namespaces.hasSynced,
    log,
    metrics,
  });
  const certificate = createCertificateSource(service, config);
  serveHttps(service, routes, { certificate, onCertificate: ({ caBundle }) => registration.setCaBundle(caBundle) });

  const byPolicy = { policy: [] };
  const nodes = metrics.liveGauge("placement_matching_nodes", "Nodes in the pool of the values' policy.", byPolicy);
  const outside = metrics.liveGauge("placement_pods_outside_pool", "Its pods that run on other nodes.", byPolicy);
  service.lead(config.name, (term) => {
    let counts: PolicyCounts | undefined;
    nodes.follow(() => (counts ? [[{ policy: "values" }, counts.matchingNodes]] : []), term.signal);
    outside.follow(() => (counts ? [[{ policy: "values" }, counts.podsOutsidePool]] : []), term.signal);
    const onValuesCounts = (latest: PolicyCounts): void => void (counts = latest);
    const status = new StatusController(term.host, { ...shared, values, registration, onValuesCounts });
    return runTogether(term.signal, [
      (signal) => status.run(signal),
      (signal) => registration.run(term.host, signal, (policy) => status.enqueue(policy)),
    ]);
  });
}

await runService({
  name: "placement-webhook",
  summary: "confines pods to a pool of nodes",
  schema: configSchema,
  check: checkConfig,
  definitions: [placementPolicyDefinition],
  beforeUninstall: unregister,
  wire,
});
