// The lab rejects every connection from the host's pods to a machine, and resolves no node's name.
import { readReleaseVersion } from "@nodeyard/config/release";
import { type ClusterHandle, LOCAL_REGISTRY, until } from "@nodeyard/lab";
import { Pods } from "@nodeyard/types";
import { issueAuthority, issueCertificate } from "../../packages/tenant-cluster/src/pki/certificates.ts";
import { findFailure, isReady, type Release, SLOW, type Step } from "./release.ts";

const PORT = 9443;
const GROUP_VERSION = "lab.invalid/v1";

/** A webhook that denies everything, and an aggregated API with no resources. */
const SERVER = `require("https").createServer({ cert: process.env.CERT, key: process.env.KEY, keepAliveTimeout: 0 }, async (request, response) => {
  const body = await require("stream/consumers").text(request);
  const denial = body && { uid: JSON.parse(body).request.uid, allowed: false, status: { message: "denied on " + require("os").hostname() } };
  response.setHeader("content-type", "application/json");
  response.statusCode = body || request.url.startsWith("/apis/${GROUP_VERSION}") ? 200 : 404;
  response.end(JSON.stringify(body
    ? { apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", response: denial }
    : { apiVersion: "v1", kind: "APIResourceList", groupVersion: "${GROUP_VERSION}", resources: [], user: request.headers["x-remote-user"] }));
}).listen(${PORT});`;

/** It sees only ConfigMaps with the label webhook=NAME. */
export function buildWebhook(name: string, clientConfig: object) {
  const rules = [{ operations: ["CREATE"], apiGroups: [""], apiVersions: ["v1"], resources: ["configmaps"] }];
  const webhook = { clientConfig, rules, admissionReviewVersions: ["v1"], sideEffects: "None", timeoutSeconds: 5 };
  return {
    apiVersion: "admissionregistration.k8s.io/v1",
    kind: "ValidatingWebhookConfiguration",
    metadata: { name },
    webhooks: [{ ...webhook, name: `${name}.lab.invalid`, objectSelector: { matchLabels: { webhook: name } } }],
  };
}

export function callWebhook(tenant: ClusterHandle, name: string): Promise<string | undefined> {
  const probe = { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "probe", labels: { webhook: name } } };
  return findFailure(tenant.kubectl(["create", "--dry-run=server", "--filename=-"], JSON.stringify(probe)));
}

export function formatList(...items: object[]): string {
  return JSON.stringify({ apiVersion: "v1", kind: "List", items });
}

export function addTunnelSteps(step: Step, release: Release, getTenant: () => ClusterHandle): void {
  const { lab } = release.env;

  step("port-forward works, though the control plane has no way to the machines", async ({ expect }) => {
    const [web] = await getTenant().client.list(Pods, { labelSelector: "app=web" });
    const connect = `require("net").connect(10250, "${web!.status!.hostIP}", () => process.exit())`;
    const direct = release.hostKubectl("exec", "deployment/demo", "--container=sidecar", "--", "node", "-e", connect);
    expect(await findFailure(direct)).toContain("ECONNREFUSED");

    const port = await lab.port();
    const forward = await lab.spawn(
      "port-forward",
      release.buildCommand("kubectl", "port-forward", web!.metadata.name, `${port}:80`),
    );
    expect(await until("the page", () => lab.traffic.get(`http://127.0.0.1:${port}/hostname`))).toBe(
      web!.metadata.name,
    );
    await forward.stop();
  });

  step("webhooks and aggregated APIs are called on the machines, also at a URL", async ({ expect }) => {
    const tenant = getTenant();
    const ca = await issueAuthority("hooks");
    const { cert, key } = await issueCertificate(ca, {
      commonName: "hooks",
      names: ["hooks.default.svc", "127.0.0.1"],
    });
    const [labels, caBundle, service] = [{ server: "hooks" }, btoa(ca.cert), { namespace: "default", name: "hooks" }];
    const container = {
      name: "server",
      image: `${LOCAL_REGISTRY}/tenant-cluster:${readReleaseVersion()}`,
      command: ["node", "-e", SERVER],
      env: Object.entries({ CERT: cert, KEY: key }).map(([name, value]) => ({ name, value })),
      readinessProbe: { tcpSocket: { port: PORT }, periodSeconds: 1 },
    };
    const template = {
      metadata: { labels },
      spec: { hostNetwork: true, terminationGracePeriodSeconds: 0, containers: [container] },
    };
    const objects = formatList(
      {
        apiVersion: "apps/v1",
        kind: "DaemonSet",
        metadata: service,
        spec: { selector: { matchLabels: labels }, template },
      },
      {
        apiVersion: "v1",
        kind: "Service",
        metadata: service,
        spec: { selector: labels, ports: [{ port: 443, targetPort: PORT }] },
      },
      buildWebhook("service", { service, caBundle }),
      // Without the tunnel, this would be the control plane's own pod.
      buildWebhook("url", { url: `https://127.0.0.1:${PORT}`, caBundle }),
      {
        apiVersion: "apiregistration.k8s.io/v1",
        kind: "APIService",
        metadata: { name: "v1.lab.invalid" },
        spec: { group: "lab.invalid", version: "v1", groupPriorityMinimum: 100, versionPriority: 1, service, caBundle },
      },
    );
    await tenant.kubectl(["create", "--filename=-"], objects);
    const countServers = async () =>
      (await tenant.client.list(Pods, { labelSelector: "server=hooks" })).filter(isReady).length;
    await until("the servers", async () => (await countServers()) === 2, SLOW);

    for (const name of ["service", "url"])
      await expect.poll(() => callWebhook(tenant, name)).toMatch(/denied on workers-/);
    const reply = await until("the API", () => tenant.kubectl(["get", `--raw=/apis/${GROUP_VERSION}`]), SLOW);
    expect(JSON.parse(reply)).toMatchObject({ groupVersion: GROUP_VERSION, user: "kubernetes-admin" });
    await tenant.kubectl(["delete", "--filename=-"], objects);
  });
}
