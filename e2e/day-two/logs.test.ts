// Machines that do not join, and what `nodeyard logs` shows of them. vm-provider has only its chart's RBAC rules.
import { generateKeyPairSync } from "node:crypto";
import { AutoNodesEnvironment, createKubeconfig, storeKubeconfig } from "@nodeyard/lab";
import {
  BOOT_LOG_LIMITS,
  BOOT_LOGS_SECRET,
  ClaimAnnotation,
  ConfigMaps,
  Events,
  formatTimestamp,
  type Labels,
  MachineClaims,
  RoleBindings,
  Roles,
  Secrets,
} from "@nodeyard/types";
import { describe, it } from "vitest";
import { poolsConfig, readAllEvents, small } from "../support/auto-nodes.ts";
import { nodeyard, nodeyardJson } from "../support/cli.ts";
import { labForFile } from "../support/lab.ts";
import { createProviderFixture } from "../support/provider.ts";
import { createVmFixture, offerOne, SMALL_VM, startVmProvider } from "../support/vm-provider.ts";

const lab = await labForFile();
const [host, tenant] = await Promise.all([lab.addCluster("host"), lab.addCluster("tenant")]);
const { client } = host;
await Promise.all(["vms", "team", "noisy", "quiet"].map((name) => host.addNamespace(name)));
const [vmProvider, kubeVirt] = await Promise.all([
  startVmProvider(lab, host, { vmNamespaces: ["vms"], slowBootAfter: "1s" }),
  lab.addKubeVirt(host),
  lab.addNode(host, "hypervisor"),
]);
const cloud = lab.addCloud(host);
cloud.slowBootMs = 1000;
const env = new AutoNodesEnvironment(lab, host, tenant);
const fixture = createProviderFixture(host);
await Promise.all(["cloud", "stuck", "slow"].map((name) => env.applyProvider(name, [small])));
for (const name of ["cloud", "stuck", "slow"]) cloud.behaviours.set(name, () => ({ staysOff: true }));

const registry = { auth: { "images.example": { username: "robot", password: "s3cret of 'registry'" } } };
await env.startShim(
  poolsConfig(
    { stuck: { joinTimeout: "20s" }, slow: {} },
    { join: { proxy: { http: "http://me:s3cret%2Fproxy@proxy.example:3128" } } },
    { joinNode: { containerd: { registry }, preJoinCommands: ["set -x; register Zk3s3cretQ9xLm2Pw8"] } },
  ),
);

const logs = (...args: string[]) => nodeyard(["logs", "--kubeconfig", host.kubeconfig, ...args]);
const logsJson = (...args: string[]) => nodeyardJson(["logs", "--kubeconfig", host.kubeconfig, ...args]);
/** Each run of the command costs a process. */
const SELDOM = { interval: 1000 };
const FAILED = "[   41.2] cloud-init[903]: nodeyard: failed at join: DnsFailed: api.example has no address";
const joinFailure = { step: "join", reason: "DnsFailed", message: "api.example has no address" };
const givenUp = { [ClaimAnnotation.failure]: "JoinTimeout" };
const giveUp = async (namespace: string, name: string) => {
  await client.patch(MachineClaims, { namespace, name }, { metadata: { annotations: givenUp } });
  await client.delete(MachineClaims, { namespace, name });
};
const findMachine = (pool: string) => [...cloud.machines.values()].find(({ claim }) => claim.spec.pool === pool);

describe.concurrent("a cloud machine", () => {
  it("that times out shows its cause early, and its output without secrets once it is gone", async ({ expect }) => {
    await env.deploy("stuck");
    await expect.poll(() => findMachine("stuck")).toBeDefined();
    const { claim, join } = findMachine("stuck")!;
    const { name } = claim.metadata;
    const token = /token: (\S+)/.exec(join.userdata)![1]!;
    const { privateKey } = generateKeyPairSync("ed25519");
    const key = privateKey.export({ type: "pkcs8", format: "pem" }).toString();
    const planted = [
      `half a token ${token.split(".")[1]}`,
      `pull as ${btoa("robot:s3cret of 'registry'")} with s3cret of 'registry'`,
      "the proxy refuses s3cret/proxy",
      "+ register Zk3s3cretQ9xLm2Pw8",
      "Set the following 'random' passwords\n\nubuntu:s3cretXy",
      key,
    ];
    cloud.print(name, [...planted, `\u001b[2J${FAILED} with ${token}\r`].join("\n"));
    const reported = { ...joinFailure, message: `${joinFailure.message} with [redacted]` };
    const seen = new Set<string>();
    const isGone = async () => {
      const current = await client.get(MachineClaims, claim.metadata);
      if (!current?.metadata.annotations?.[ClaimAnnotation.failure])
        seen.add(JSON.stringify(current?.status?.joinFailure));
      return !current;
    };
    await expect.poll(isGone).toBe(true);
    await env.undeploy("stuck");
    expect([...seen].flatMap((text) => (text ? JSON.parse(text) : []))).toEqual([reported]);

    const log = await logsJson(name);
    expect(log).toMatchObject({
      namespace: "team",
      machine: "gone",
      failure: { reason: "JoinTimeout" },
      joinFailure: reported,
    });
    expect(log.output).toContain(
      "half a token [redacted]\npull as [redacted] with [redacted]\nthe proxy refuses [redacted]",
    );
    const { code, out } = await logs(`team/${name}`);
    expect([code, out]).toEqual([0, expect.stringContaining("failed at the step join: DnsFailed: api.example")]);
    const onHost = [await client.list(ConfigMaps), await client.list(Events), log, out];
    for (const secret of ["s3cret", token.split(".")[1]!, key.split("\n")[1]!, "\\u001b"])
      expect(JSON.stringify(onHost) + env.shim!.log()).not.toContain(secret);
    expect(await readAllEvents(env)).not.toContain("api.example");
  });

  it("that is slow has a log while it boots, and neither that nor a failure once it is Ready", async ({ expect }) => {
    await env.deploy("slow");
    await expect.poll(() => findMachine("slow")).toBeDefined();
    const { metadata } = findMachine("slow")!.claim;
    const readFailure = async () => (await client.get(MachineClaims, metadata))?.status?.joinFailure;
    cloud.print(metadata.name, FAILED);
    await expect.poll(readFailure).toEqual(joinFailure);
    expect(await logsJson(metadata.name, "-n", "team")).toMatchObject({ machine: "exists", joinFailure });

    await cloud.switchOn(metadata.name);
    await expect.poll(readFailure).toBeUndefined();
    await expect
      .poll(() => logs(metadata.name), SELDOM)
      .toMatchObject({ code: 1, out: "", err: expect.stringContaining("because its machine has joined") });
  });

  it("of a tenant with many failures pushes out only that tenant's oldest logs", async ({ expect }) => {
    const fail = async (namespace: string) => {
      const machine = await fixture.claim("cloud", "small", { namespace });
      await expect.poll(machine.status, { interval: 50 }).toMatchObject({ phase: "Available" });
      cloud.print(machine.name, `${"noise\n".repeat(20_000)}the end of ${machine.name}`);
      await giveUp(namespace, machine.name);
      await expect.poll(machine.read, { interval: 50 }).toBeUndefined();
      return machine.name;
    };
    const [quiet, oldest] = await Promise.all([fail("quiet"), fail("noisy")]);
    const newer = await Promise.all(Array.from({ length: BOOT_LOG_LIMITS.gone }, () => fail("noisy")));

    const listKept = (): Promise<{ claim: string; output: string }[]> => logsJson("-n", "noisy");
    await expect.poll(async () => (await listKept()).map(({ claim }) => claim).sort(), SELDOM).toEqual(newer.sort());
    for (const { claim, output } of await listKept()) {
      expect(output.endsWith(`noise\nthe end of ${claim}`)).toBe(true);
      expect(output.length).toBeLessThanOrEqual(BOOT_LOG_LIMITS.bytes);
    }
    const { code, err } = await logs(oldest, "-n", "noisy");
    expect([code, err]).toEqual([1, expect.stringContaining(`There is no claim noisy/${oldest}`)]);
    expect(err).toMatch(new RegExp(`noisy/${newer[0]} +gone +- +JoinTimeout`));

    // Whoever is on call needs only this one Secret.
    const metadata = { namespace: "quiet", name: "on-call" };
    const rules = [{ apiGroups: [""], resources: ["secrets"], resourceNames: [BOOT_LOGS_SECRET], verbs: ["get"] }];
    await client.create(Roles, { metadata, rules });
    const subjects = [{ kind: "User", name: "on-call" }];
    await client.create(RoleBindings, { metadata, roleRef: { kind: "Role", name: "on-call" }, subjects });
    await expect
      .poll(() => logs(`quiet/${quiet}`, "--as", "on-call"), SELDOM)
      .toMatchObject({ code: 0, out: expect.stringContaining(`the end of ${quiet}`) });
    expect((await logs(`noisy/${newer[0]}`, "--as", "on-call")).err).toContain(
      `Not checked, for lack of permission: MachineClaims, the Secret noisy/${BOOT_LOGS_SECRET}.`,
    );
  });

  it("whose output never comes is destroyed all the same", async ({ expect }) => {
    cloud.behaviours.set("mute", () => ({ staysOff: true, hangsOnRead: true }));
    await env.applyProvider("mute", [small]);
    const machine = await fixture.claim("mute", "small", { namespace: "quiet" });
    await expect.poll(machine.status).toMatchObject({ phase: "Available" });
    await giveUp("quiet", machine.name);
    await expect.poll(machine.read).toBeUndefined();
    expect(await logsJson(machine.name)).toMatchObject({
      output: "",
      note: expect.stringContaining("no answer within 5s"),
    });
  });
});

const startVm = async (rest: object = {}, type: object = {}) => {
  const nodeTypes = [{ name: "t", resources: SMALL_VM, ...type }];
  const spec = { clusterRef: { namespace: "vms" }, image: "lab.invalid/node:1", nodeTypes, ...rest };
  return (await offerOne(createVmFixture(host, host), { kubeVirt: spec })).running();
};
const readLog = (name: string) => logsJson(name).catch((error: Error) => error.message);

describe.concurrent("a KubeVirt VM", () => {
  it("shows its serial console while it boots, and its last lines once it is gone", async ({ expect }) => {
    const vm = await startVm();
    // More than the provider asks for at once.
    kubeVirt.print(vm.ref, `${`${"noise ".repeat(150)}\n`.repeat(1500)}${FAILED}`);
    await expect.poll(vm.status).toMatchObject({ phase: "Available", joinFailure });
    kubeVirt.print(vm.ref, "nodeyard: step post-join");
    await expect.poll(async () => (await vm.status())?.joinFailure).toBeUndefined();

    await giveUp("claims", vm.name);
    await expect.poll(vm.read).toBeUndefined();
    expect(await vm.traces()).toEqual([]);
    const log = await logsJson(vm.name);
    expect(log).toMatchObject({ machine: "gone", source: "serial console", step: "post-join" });
    expect(log.output.endsWith(`${FAILED}\nnodeyard: step post-join`)).toBe(true);
  });

  it("whose console is not logged says how to turn that on", async ({ expect }) => {
    const template = { spec: { domain: { devices: { logSerialConsole: false } } } };
    const vm = await startVm({}, { mergeVirtualMachineTemplate: { spec: { template } } });
    await expect
      .poll(() => readLog(vm.name), SELDOM)
      .toMatchObject({ note: expect.stringContaining("devices.logSerialConsole to true") });
  });

  it("under an account without pods/log is served as before, and its log names the fix", async ({ expect }) => {
    const access = ["access", "infrastructure", "-n", "vms", "--kubeconfig", host.kubeconfig];
    const { items } = await nodeyardJson([...access, "--dry-run"]);
    for (const item of items)
      item.rules &&= item.rules.filter(({ resources }: { resources: string[] }) => !resources.includes("pods/log"));
    await host.kubectl(["apply", "--filename=-"], JSON.stringify({ apiVersion: "v1", kind: "List", items }));
    await storeKubeconfig(host, "old", await createKubeconfig(host, "nodeyard"));
    const vm = await startVm({ clusterRef: { namespace: "vms", kubeconfigSecretRef: { name: "old" } } });
    kubeVirt.print(vm.ref, FAILED);
    await expect
      .poll(() => readLog(vm.name), SELDOM)
      .toMatchObject({ output: "", note: expect.stringContaining("run: nodeyard access infrastructure -n vms") });
    expect(await vm.status()).toMatchObject({ phase: "Available", reason: "Running" });

    expect(await nodeyard(access)).toMatchObject({ code: 0 });
    await expect.poll(vm.status).toMatchObject({ joinFailure });
    expect(await logsJson(vm.name)).not.toHaveProperty("note");
  });

  it("whose provider may not save its log still shows its failure, and goes", async ({ expect }) => {
    await host.addNamespace("old");
    await host.kubectl(["create", "role", "joins", "-n", "old", "--verb=get", "--resource=secrets"]);
    await host.kubectl([
      "create",
      "rolebinding",
      "joins",
      "-n",
      "old",
      "--role=joins",
      "--serviceaccount=nodeyard:vm-provider",
    ]);
    const nodeTypes = [{ name: "t", resources: SMALL_VM }];
    await fixture.offer("old", {
      kubeVirt: { clusterRef: { namespace: "vms" }, image: "lab.invalid/node:1", nodeTypes },
    });
    await expect.poll(async () => (await fixture.getNodeType("old", "t"))?.available).toBeGreaterThan(0);
    const vm = await fixture.claim("old", "t", { namespace: "old" });
    kubeVirt.print({ namespace: "vms", name: vm.name }, FAILED);
    await expect.poll(vm.status).toMatchObject({ joinFailure });
    await giveUp("old", vm.name);
    await expect.poll(vm.read).toBeUndefined();
    await expect
      .poll(async () => (await logs(vm.name)).err, SELDOM)
      .toContain(`may not write the Secret old/${BOOT_LOGS_SECRET}. Upgrade the tenant's chart`);
    expect(await client.get(Secrets, { namespace: "old", name: BOOT_LOGS_SECRET })).toBeUndefined();
    expect(vmProvider.service.log()).not.toContain("api.example");
  });
});

it("a machine that is kept is still read, also after its provider was killed, and keeps its log when it goes", async ({
  expect,
}) => {
  const vm = await startVm();
  const ref = { namespace: "claims", name: vm.name };
  const annotate = (annotations: Labels) => client.patch(MachineClaims, ref, { metadata: { annotations } });
  const keepUntil = formatTimestamp(new Date(Date.now() + 3_600_000));
  kubeVirt.print(vm.ref, FAILED);
  await annotate({ [ClaimAnnotation.keepUntil]: keepUntil });
  await giveUp("claims", vm.name);
  await expect.poll(() => readLog(vm.name), SELDOM).toMatchObject({ machine: "kept", keepUntil, joinFailure });

  await vmProvider.restart();
  kubeVirt.print(vm.ref, "someone logs in");
  await expect.poll(() => readLog(vm.name), SELDOM).toMatchObject({ output: `${FAILED}\nsomeone logs in` });
  await annotate({ [ClaimAnnotation.skipDrain]: "true" });
  await expect.poll(vm.read).toBeUndefined();
  expect(await readLog(vm.name)).toMatchObject({ machine: "gone", failure: { reason: "JoinTimeout" }, joinFailure });
});
