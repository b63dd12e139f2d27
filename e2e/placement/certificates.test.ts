import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { connect } from "node:tls";
import { getLabExpiry, installWebhook, resolveInRepository, type RunningService } from "@nodeyard/lab";
import { issueAuthority, issueCertificate } from "@nodeyard/service";
import { MutatingWebhookConfigurations, Secrets } from "@nodeyard/types";
import { expect, it, onTestFinished } from "vitest";
import { parseAllDocuments } from "yaml";
import { labForFile } from "../support/lab.ts";
import { addPolicy, admit, buildPod, buildReview, post } from "../support/placement.ts";

const lab = await labForFile();
const host = await lab.addCluster("host", { kind: "api-only" });
await Promise.all(["team-a", "team-b"].map((name) => host.addNamespace(name)));
const values = { nodeSelector: "pool=a", namespaces: ["team-a"] };

async function fetchCertificate({ port }: RunningService): Promise<X509Certificate> {
  const socket = connect({ host: "127.0.0.1", port, rejectUnauthorized: false });
  await once(socket, "secureConnect");
  const certificate = socket.getPeerX509Certificate()!;
  socket.destroy();
  return certificate;
}

it("replicas share a certificate, and rotate it and its CA with no failed request", async () => {
  const release = await installWebhook(lab, host, { ...values, certificate: { lifetime: "45s" } });
  const port = await lab.port();
  const replicas = await Promise.all([release.start(), release.start({ port })]);
  onTestFinished(async () => {
    await Promise.all(replicas.map((replica) => replica.stop()));
    await release.uninstall();
  });
  await addPolicy(host, { namespaces: ["team-b"], nodeSelector: "pool=b" });
  const served = await Promise.all(replicas.map(fetchCertificate));
  expect(served[0]!.issuer).toBe(served[1]!.issuer);

  const [serials, bundleSizes] = [new Set<string>(), [] as number[]];
  const failures: string[] = [];
  const round = async () => {
    const { webhooks } = (await host.client.get(MutatingWebhookConfigurations, { name: release.configuration }))!;
    const bundle = atob(webhooks!.at(-1)!.clientConfig.caBundle!);
    const size = bundle.match(/BEGIN/g)!.length;
    if (bundleSizes.at(-1) !== size) bundleSizes.push(size);
    // The API server keeps its connection, so each replica is also called on a new one with the API server's trust.
    const calls = [
      admit(host, buildPod("team-a")),
      admit(host, buildPod("team-b")),
      ...replicas.map((replica) => post(replica, bundle, "/mutate", buildReview(buildPod("team-a")))),
    ];
    for (const result of await Promise.allSettled(calls))
      if (result.status === "rejected") failures.push(result.reason.message);
    for (const replica of replicas) serials.add((await fetchCertificate(replica)).serialNumber);
    return bundleSizes;
  };
  await expect.poll(round, { timeout: 90_000, interval: 100 }).toEqual([1, 2, 1]);
  expect(failures).toEqual([]);
  expect(serials.size).toBeGreaterThan(3);
  expect((await fetchCertificate(replicas[1])).issuer).not.toBe(served[0]!.issuer);
});

it("a certificate in files is served and reloaded, and none is issued", async () => {
  const authority = await issueAuthority({ commonName: "outside", expires: getLabExpiry() });
  const issue = () =>
    issueCertificate(authority, { commonName: "webhook", names: ["127.0.0.1"], expires: getLabExpiry() });
  const [first, second] = await Promise.all([issue(), issue()]);
  const [cert, key] = [join(lab.directory, "tls.crt"), join(lab.directory, "tls.key")];
  writeFileSync(cert, first.cert);
  writeFileSync(key, first.key);
  const flags = ["--tls-cert-file", cert, "--tls-key-file", key];
  const webhook = await lab.startService("placement-webhook", { kubeconfig: host.kubeconfig, config: values, flags });
  const serving = async () => (await fetchCertificate(webhook)).toString();

  writeFileSync(cert, second.cert);
  await expect.poll(() => webhook.log()).toContain("cannot load the certificate");
  expect(await serving()).toBe(first.cert);
  writeFileSync(key, second.key);
  await expect.poll(serving).toBe(second.cert);
  expect(await host.client.list(Secrets, { namespace: "default" })).toEqual([]);
});

it("the chart hands the certificate to cert-manager when it is given an issuer", async () => {
  const own = {
    ...values,
    image: { registry: "registry.example" },
    certificate: { certManager: { issuerRef: { name: "ca", kind: "ClusterIssuer" } } },
  };
  const rendered = await host.helm(
    ["template", resolveInRepository("charts/placement-webhook"), "--namespace=ny", "--no-hooks", "--values=-"],
    JSON.stringify(own),
  );
  const byKind = Object.fromEntries(
    parseAllDocuments(rendered).map((document) => [document.get("kind"), document.toJS()]),
  );

  const { secretName, dnsNames, issuerRef } = byKind.Certificate.spec;
  expect([dnsNames, issuerRef]).toEqual([["placement-webhook.ny.svc"], own.certificate.certManager.issuerRef]);
  expect(byKind.Deployment.spec.template.spec.volumes).toContainEqual({ name: "tls", secret: { secretName } });
  for (const kind of ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"]) {
    expect(byKind[kind].metadata.annotations).toEqual({
      "admissions.enforcer/disabled": "true",
      "cert-manager.io/inject-ca-from": `ny/${byKind.Certificate.metadata.name}`,
    });
  }
  expect(JSON.stringify(byKind.Role)).not.toContain("secrets");
});
