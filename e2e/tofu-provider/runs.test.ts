// Runs that fail, hang or are killed, and the conformance suite.
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { until } from "@nodeyard/lab";
import { CONFORMANCE, type Subject } from "@nodeyard/provider/conformance";
import { Jobs, Leases, NodeProviders, Secrets } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { TofuBackEnd } from "../../packages/tofu-provider/src/back-end.ts";
import { Modules } from "../../packages/tofu-provider/src/modules/modules.ts";
import { Stacks } from "../../packages/tofu-provider/src/stacks/stacks.ts";
import { failAfterCalls } from "../support/provider.ts";
import { buildFileModule, listStackObjects } from "../support/tofu.ts";
import { describeBootLogs } from "./boot-logs.ts";
import { deleteAndWait, POLL, setUpTofuProvider } from "./setup.ts";

const { lab, host, jobs, offer, restart } = await setUpTofuProvider();
const { client } = host;
const containing = (text: string) => expect.stringContaining(text);
/** Waits for as long as the cloud has the file `gate`. */
const GATE = 'while [ -e "$(dirname "$FILE")/gate" ]; do sleep 0.2; done';

async function createGatedProvider(module: Parameters<typeof buildFileModule>[0], timeout?: string) {
  const cloud = await offer({ nodeTemplate: { inline: buildFileModule(module), timeout } });
  const gate = join(cloud.cloud, "gate");
  writeFileSync(gate, "");
  return { ...cloud, open: () => rmSync(gate) };
}

const killRunnerPod = (name: string) => [...jobs.pods].find(([job]) => job.startsWith(`tofu-${name}-`))![1].abort();
const markCleanedUp = (name: string) =>
  client.patch(
    Secrets,
    { namespace: "nodeyard", name },
    { metadata: { annotations: { "nodeyard.dev/cleaned-up": "true" } } },
  );
const getLockRef = (stack: string) => ({ namespace: "nodeyard", name: `lock-tfstate-default-${stack}` });

const conforming = await offer({
  nodeTemplate: { inline: buildFileModule({ name: "var.vcluster.nodeClaim.metadata.uid" }) },
});
const subject: Subject = {
  provider: (await client.get(NodeProviders, conforming))!,
  typeName: "t",
  patienceMs: POLL.timeout,
  open(calls = Infinity) {
    const [cut, namespace] = [failAfterCalls(client, calls), "nodeyard"];
    const modules = new Modules(cut, { namespace, directory: lab.directory, log: lab.log, signal: lab.closed });
    return Promise.resolve(new TofuBackEnd({ host: cut, namespace, stacks: new Stacks(cut, namespace), modules }));
  },
  traces: async ({ claim, location }) => [
    ...conforming.files().filter((file) => file === claim.metadata.uid),
    ...(await listStackObjects(host, location.stack)),
  ],
  /** As `tofu destroy` by hand would leave it. */
  async remove({ claim, location }) {
    rmSync(join(conforming.cloud, claim.metadata.uid!));
    const tfstate = gzipSync(
      JSON.stringify({ version: 4, terraform_version: "1.10.0", serial: 9, lineage: "x", resources: [] }),
    ).toString("base64");
    await client.patch(
      Secrets,
      { namespace: "nodeyard", name: `tfstate-default-${location.stack}` },
      { data: { tfstate } },
    );
  },
};

describe.concurrent("tofu-provider", () => {
  it("destroys what an apply had created when its pod was lost, past the lock that it left", async ({ expect }) => {
    const cloud = await createGatedProvider({ create: GATE });
    const machine = await cloud.claim();
    await expect.poll(cloud.files, POLL).toContain(machine.name);
    killRunnerPod(machine.name);
    cloud.open();
    const { stack = "" } = (await machine.status())!.location!;
    expect((await client.get(Leases, getLockRef(stack)))?.spec?.holderIdentity).toBeTruthy();
    await expect.poll(machine.status, POLL).toMatchObject({ phase: "Failed", reason: "Killed" });
    await expect.poll(cloud.files, POLL).toEqual([]);
    await deleteAndWait(machine);
    expect(await listStackObjects(host, stack)).toEqual([]);
  });

  it("keeps the claim while a killed apply has left something that OpenTofu cannot take over", async ({ expect }) => {
    const create = `if [ -e "$FILE.made" ]; then echo it already exists; false; else touch "$FILE.made"; ${GATE}; fi`;
    const cloud = await createGatedProvider({ create });
    const machine = await cloud.claim();
    await expect.poll(cloud.files, POLL).toContain(`${machine.name}.made`);
    killRunnerPod(machine.name);
    cloud.open();
    await machine.release();
    await expect
      .poll(machine.status, POLL)
      .toMatchObject({ reason: "DestroyFailed", message: containing("not in the state. Delete it by hand") });
    rmSync(join(cloud.cloud, `${machine.name}.made`));
    await expect.poll(machine.read, POLL).toBeUndefined();
    expect(cloud.files()).not.toContain(machine.name);
  });

  it("keeps the claim while a killed apply cannot be finished, until the operator has cleaned up", async ({
    expect,
  }) => {
    const create = `if [ -e "$FILE.made" ]; then echo quota exceeded; false; else touch "$FILE.made"; ${GATE}; fi`;
    const cloud = await createGatedProvider({ create });
    const machine = await cloud.claim();
    await expect.poll(cloud.files, POLL).toContain(`${machine.name}.made`);
    killRunnerPod(machine.name);
    cloud.open();
    await machine.release();
    await expect
      .poll(machine.status, POLL)
      .toMatchObject({ reason: "DestroyFailed", message: expect.stringMatching(/cleaned-up=true.*quota exceeded/) });
    await markCleanedUp((await machine.status())!.location!.stack!);
    await expect.poll(machine.read, POLL).toBeUndefined();
    expect(cloud.files()).not.toContain(machine.name);
  });

  it("interrupts an apply that takes too long, or whose claim is deleted, and destroys what it created", async ({
    expect,
  }) => {
    const [slow, unwanted] = await Promise.all([
      createGatedProvider({ create: GATE }, "15s"),
      createGatedProvider({ create: GATE }),
    ]);
    const [late, deleted] = await Promise.all([slow.claim(), unwanted.claim()]);
    await expect.poll(unwanted.files, POLL).toContain(deleted.name);
    await deleteAndWait(deleted);
    await expect.poll(late.status, POLL).toMatchObject({ reason: "Timeout", message: containing("more than 15s") });
    await deleteAndWait(late);
    expect([slow.files(), unwanted.files()]).toEqual([["gate"], ["gate"]]);
    for (const { open } of [slow, unwanted]) open();
  });

  it("keeps a claim whose destroy fails, says why, and tries again", async ({ expect }) => {
    const cloud = await createGatedProvider({
      destroy: '{ [ ! -e "$(dirname "$FILE")/gate" ] || { echo deletion protection is on; false; }; }',
    });
    const machine = await cloud.running();
    await machine.release();
    await expect
      .poll(machine.status, POLL)
      .toMatchObject({ reason: "DestroyFailed", message: containing("deletion protection is on") });
    cloud.open();
    await expect.poll(machine.read, POLL).toBeUndefined();
    expect(cloud.files()).toEqual([]);
  });

  it("waits for a person's lock on the state, unless it is older than any run", async ({ expect }) => {
    const cloud = await offer({ nodeTemplate: { inline: buildFileModule() } });
    const machine = await cloud.running();
    const lock = getLockRef((await machine.status())!.location!.stack!);
    const lockSince = (Created: Date) =>
      client.patch(Leases, lock, {
        metadata: { annotations: { "app.terraform.io/lock-info": JSON.stringify({ ID: "person", Created }) } },
        spec: { holderIdentity: "person" },
      });
    await lockSince(new Date());
    await machine.release();
    await expect
      .poll(machine.status, POLL)
      .toMatchObject({ reason: "DestroyFailed", message: containing("state lock") });
    await lockSince(new Date(0));
    await expect.poll(machine.read, POLL).toBeUndefined();
  });

  it("never takes a lost record for a machine that is gone", async ({ expect }) => {
    const machine = await (await offer({ nodeTemplate: { inline: buildFileModule() } })).running();
    const record = { namespace: "nodeyard", name: (await machine.status())!.location!.stack! };
    await client.patch(Secrets, record, { metadata: { finalizers: null } });
    await client.delete(Secrets, record);
    await machine.release();
    await expect.poll(machine.status, POLL).toMatchObject({ reason: "DestroyFailed", message: containing("by hand") });
  });

  it("never takes a machine for gone when its record and its state are both deleted", async ({ expect }) => {
    const machine = await (await offer({ nodeTemplate: { inline: buildFileModule() } })).running();
    const { stack = "" } = (await machine.status())!.location!;
    for (const name of [stack, `tfstate-default-${stack}`])
      await client.delete(Secrets, { namespace: "nodeyard", name });
    await machine.release();
    await expect
      .poll(machine.status, POLL)
      .toMatchObject({ reason: "DestroyFailed", message: containing("is missing. Restore it") });
    await markCleanedUp(stack);
    await expect.poll(machine.read, POLL).toBeUndefined();
    expect(await listStackObjects(host, stack)).toEqual([]);
  });

  it.for(CONFORMANCE.map((each) => [each.name, each] as const))("conforms: %s", async ([, each], { expect }) => {
    await expect(each.run(subject)).resolves.toBeUndefined();
  });
});

describeBootLogs({ host, offer });

it("a run outlives the provider, and no more than runs.max have ever run at once", async () => {
  const cloud = await createGatedProvider({ create: GATE });
  const machine = await cloud.claim();
  await until("the apply", () => cloud.files().includes(machine.name));
  await restart();
  cloud.open();
  await expect.poll(machine.status, POLL).toMatchObject({ phase: "Available" });
  const own = (await client.list(Jobs)).filter(({ metadata }) => metadata.name.startsWith(`tofu-${machine.name}-`));
  expect(own).toMatchObject([{ spec: { backoffLimit: 0, template: { spec: { serviceAccountName: "tofu-run" } } } }]);
  expect(jobs.peak).toBe(6);
});
