import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createAuditLog, findBundle, resolveInRepository } from "@nodeyard/lab";
import { Leases } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { labForFile } from "../support/lab.ts";
import { linkTo } from "../support/link.ts";

const lab = await labForFile();
const audit = createAuditLog(lab);
const cluster = await lab.addCluster("api", { kind: "api-only", apiServerFlags: audit.apiServerFlags });
await cluster.installChartDefinitions("tofu-provider");

describe.each([
  "placement-webhook",
  "node-syncer",
  "karpenter-shim",
  "vm-provider",
  "tofu-provider",
  "metal-provider",
  "capi-provider",
  "cloud-controller",
])("%s", (name) => {
  const runWith = (...args: string[]) =>
    spawnSync(process.execPath, [findBundle(name), ...args], { encoding: "utf8", env: {} });

  it("exits with status 2 on a bad config, before it touches the cluster", () => {
    const file = join(lab.directory, "bad.yaml");
    writeFileSync(file, "controlPlane: {}\nlogLevle: debug\n");
    const { status, stderr } = runWith("--config", file, "--kubeconfig", cluster.kubeconfig);
    expect([status, stderr]).toEqual([2, `${file}:2: logLevle: is not a known key. Did you mean logLevel?\n`]);
    expect(audit.listEvents(`nodeyard-${name}`)).toEqual([]);
  });

  it("says what to pass when it has no cluster", () => {
    expect(runWith()).toMatchObject({
      status: 2,
      stderr: "this is not a pod in a cluster. Pass --kubeconfig FILE.\n",
    });
  });

  it("is alive but not ready while its API server is out of reach, and gives up its Lease when told to stop", async () => {
    const link = await linkTo(cluster);
    link.cut();
    const service = await lab.launchService(name, { kubeconfig: link.kubeconfig });
    await expect.poll(async () => (await service.get("/healthz")).status).toBe(200);
    const readiness = await service.get("/readyz");
    expect([readiness.status, await readiness.text()]).toEqual([
      503,
      expect.stringContaining("waiting for the cache of"),
    ]);

    link.restore();
    await service.ready();
    await expect.poll(async () => (await service.get("/metrics")).text()).toContain("\nnodeyard_leader 1");
    expect(await service.stop()).toBe(0);
    const lease = (await cluster.client.list(Leases, { namespace: "default" })).find(({ metadata }) =>
      metadata.name.startsWith(name),
    );
    expect(lease?.spec?.holderIdentity).toBe("");
  });

  it("has a values schema by which Helm refuses a misspelt key", async () => {
    const render = (values: string) =>
      cluster.helm(["template", resolveInRepository("charts", name), "--values=-"], values);
    const base = `image: {registry: registry.example}\n${name === "karpenter-shim" ? "tenant: {kubeconfigSecret: s}\n" : ""}`;
    await render(`${base}logLevel: debug\ncontrolPlane: {}`);
    await expect(render(`${base}logLevle: debug`)).rejects.toThrow("logLevle");
  });
});

it("a standby takes over when the leader stops", async () => {
  const start = () => lab.startService("vm-provider", { kubeconfig: cluster.kubeconfig });
  const isLeader = async (service: Awaited<ReturnType<typeof start>>) =>
    (await (await service.get("/metrics")).text()).includes("\nnodeyard_leader 1");
  const first = await start();
  await expect.poll(() => isLeader(first)).toBe(true);
  const second = await start();
  expect(await isLeader(second)).toBe(false);
  await first.stop();
  await expect.poll(() => isLeader(second)).toBe(true);
});
