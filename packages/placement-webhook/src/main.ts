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
import { Admitter } from "./admission/admitter.ts";
import { admissionRoutes } from "./admission/routes.ts";
import { Rulebook } from "./policy/rulebook.ts";
import { policyOfValues, trimNamespace } from "./policy/sources.ts";
import { configurationNameOf, CONFIGURATIONS } from "./registration/names.ts";
import { Registrar } from "./registration/registrar.ts";
import { StatusController } from "./status/controller.ts";
import type { Census } from "./status/summary.ts";
import { unregister } from "./uninstall.ts";

function certificateOf({ host, flags }: Service, { name, certificate }: Config): CertificateSource {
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
    service.cache(host, resource, { fieldSelector: `metadata.name=${configurationNameOf(config.name, ownNamespace)}` }),
  );
  const values = policyOfValues(config);
  const readsAnnotation = config.namespaceAnnotation;
  const rulebook = new Rulebook({ ownNamespace, values, readsAnnotation, objects: policies, namespaces });
  const shared = { policies, namespaces, rulebook, log, metrics };

  const registrar = new Registrar({ ...shared, configurations });
  service.readyWhen("the CA bundle to reach the webhook configurations", () => registrar.isTrusted());
  const admitter = new Admitter({ host, ownNamespace, rulebook, namespaces });
  const routes = admissionRoutes({
    admitter,
    hasSynced: () => policies.hasSynced && namespaces.hasSynced,
    log,
    metrics,
  });
  const certificate = certificateOf(service, config);
  serveHttps(service, routes, { certificate, onCertificate: ({ caBundle }) => registrar.trust(caBundle) });

  const nodes = metrics.gauge("placement_matching_nodes", "Nodes in the pool of the values' policy.", ["policy"]);
  const strays = metrics.gauge("placement_pods_outside_pool", "Its pods that run on other nodes.", ["policy"]);
  const onValuesCensus = (census: Census): void => {
    nodes.set({ policy: "values" }, census.matchingNodes);
    strays.set({ policy: "values" }, census.podsOutsidePool);
  };
  service.lead(config.name, (term) => {
    const status = new StatusController(term.host, { ...shared, values, registrar, onValuesCensus });
    return runTogether(term.signal, [
      (signal) => status.run(signal),
      (signal) => registrar.run(term.host, signal, (policy) => status.refresh(policy)),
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
