// examples/custom-provider, built outside the clone from the archive of @nodeyard/provider.
import { spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ARCH, AutoNodesEnvironment, resolveInRepository, run } from "@nodeyard/lab";
import { getErrorMessage, type NodeProvider, NodeProviders, Nodes } from "@nodeyard/types";
import { afterAll, expect, it } from "vitest";
import { parse } from "yaml";
import { poolsConfig, SLOWLY } from "../support/auto-nodes.ts";
import { npm } from "../support/cli.ts";
import { labForFile } from "../support/lab.ts";
import { grantJoinSecrets } from "../support/provider.ts";

const folder = mkdtempSync(join(tmpdir(), "custom-provider-"));
afterAll(() => rmSync(folder, { recursive: true }));

async function buildExample() {
  cpSync(resolveInRepository("examples/custom-provider"), folder, { recursive: true });
  const packed = await npm(
    resolveInRepository(),
    "pack",
    "--workspace=@nodeyard/provider",
    `--pack-destination=${folder}`,
  );
  await npm(folder, "install", `./${/\S+\.tgz$/m.exec(packed)![0]}`);
  await npm(folder, "run", "build");
}

const lab = await labForFile();
const [env, cloud] = await Promise.all([AutoNodesEnvironment.start(lab), lab.addMachineApi(), buildExample()]);
const { host, tenant } = env;
const main = join(folder, "dist/main.js");

it("the archive's declarations are complete, and refuse a back end that lacks a method", () => {
  const source = `import type { BackEnd, Machine } from "@nodeyard/provider";
export const backEnd: BackEnd = { offers: async () => [], place: () => ({}), build: async () => {} };
export const read = ({ claim }: Machine): number => claim.spec.typeRef;`;
  writeFileSync(join(folder, "wrong.ts"), source);
  const flags = ["--noEmit", "--strict", "--module", "nodenext", "--types", "node", "wrong.ts"];
  const output = spawnSync(join(folder, "node_modules/.bin/tsc"), flags, { cwd: folder, encoding: "utf8" }).stdout;
  expect(output.match(/^(wrong\.ts|node_modules\/@nodeyard\/).*/gm)).toEqual([
    expect.stringMatching(/^wrong\.ts\(2,.*observe, destroy/),
    expect.stringMatching(/^wrong\.ts\(3,.*'string' is not assignable to type 'number'/),
  ]);
});

it("the example passes the archive's conformance suite", async () => {
  const unbooted = await lab.addMachineApi();
  unbooted.staysOff = true;
  const args = ["--test", "--test-reporter=tap", "dist/conformance.js"];
  const report = await run(process.execPath, args, { cwd: folder, env: { MY_CLOUD_API: unbooted.url } });
  expect(report).toMatch(/^# pass ([89]|\d\d)\n# fail 0$/m);
  expect([...unbooted.resources.keys()]).toEqual([]);
});

it("the example takes a pending pod to a node and back, with the rights of its manifest", async () => {
  await host.addNamespace("nodeyard");
  await host.kubectl(["apply", "-f", join(folder, "deploy.yaml")]);
  const account = { namespace: "nodeyard", name: "custom-my-cloud" };
  await grantJoinSecrets(host, account.name, "team");
  const kubeconfig = host.writeKubeconfig({ token: await host.createToken(account) });
  const flags = [`--kubeconfig=${kubeconfig}`, "--namespace=nodeyard"];
  const ports = ["--bind=127.0.0.1", `--health-port=${await lab.port()}`];
  const provider = await lab.spawn(account.name, [process.execPath, main, ...flags, ...ports]);
  const checkUninstall = () => run(process.execPath, [main, "before-uninstall", ...flags]).catch(getErrorMessage);

  const example: NodeProvider = parse(readFileSync(join(folder, "node-provider.yaml"), "utf8"));
  const apply = (name: string, custom: object) =>
    host.client.apply(NodeProviders, {
      metadata: { name },
      spec: { properties: { "kubernetes.io/arch": ARCH }, custom: { ...example.spec.custom!, ...custom } },
    });
  const getStatus = async (name: string) => (await host.client.get(NodeProviders, { name }))?.status;
  await apply("other", { kind: "other-cloud" });
  await apply("own", { settings: { apu: cloud.url } });
  await expect
    .poll(() => getStatus("own"))
    .toMatchObject({ reason: "InvalidSettings", message: expect.stringMatching(/spec\.custom\.settings\.apu: .*api/) });

  await apply("own", { settings: { api: cloud.url } });
  await env.startShim(poolsConfig({ own: { disruption: { consolidateAfter: "0s" } } }));
  await env.deploy("own");
  await expect.poll(() => env.listPodNodes("own"), SLOWLY).toHaveLength(1);
  const [claim] = await env.listClaims("own");
  expect(claim).toMatchObject({
    metadata: { finalizers: expect.arrayContaining(["nodeyard.dev/custom.my-cloud-machine"]) },
    status: { cost: 0.02 },
  });
  expect([...cloud.resources.keys()]).toEqual([`machines/${claim!.metadata.uid}`]);
  expect(await checkUninstall()).toContain("custom-my-cloud still has machines");

  // The machine goes although the NodeProvider is no longer of its kind.
  await apply("own", { kind: "other-cloud" });
  await env.undeploy("own");
  await expect.poll(() => env.listClaims("own"), SLOWLY).toEqual([]);
  await expect.poll(() => tenant.client.list(Nodes)).toEqual([]);
  expect([...cloud.resources.keys()]).toEqual([]);
  expect(await checkUninstall()).toBe("");
  expect(await getStatus("other")).toBeUndefined();
  expect(provider.log()).not.toMatch(/forbidden/i);
}, 300_000);
