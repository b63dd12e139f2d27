// What the life cycle relies on in a back end. The cases need no particular test runner.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { poll } from "@nodeyard/kube";
import { getErrorMessage, type JoinData, type NodeProvider } from "@nodeyard/types";
import type { BackEnd, BootOutput, Machine } from "./back-end.ts";

/** A back end, and a way to inspect and disrupt the infrastructure behind it. */
export interface Subject {
  provider: NodeProvider;
  /** A type that can be built. */
  typeName: string;
  /** A new instance, as after a restart. With `calls`, the infrastructure stops answering it after that many. */
  open(calls?: number): Promise<BackEnd>;
  /** The names of all that the infrastructure holds for this machine, disks and secrets included. */
  traces(machine: Machine): Promise<string[]>;
  /** Deletes the machine directly in the infrastructure, without the back end. */
  remove(machine: Machine): Promise<void>;
  /** The timeout for a machine to start or to be destroyed. Default: a minute. */
  patienceMs?: number;
}

export interface ConformanceCase {
  name: string;
  run(subject: Subject): Promise<void>;
}

const SECRET = "conformance-token";
const JOIN: JoinData = { userdata: `#cloud-config\n# ${SECRET}\n`, script: `#!/bin/sh\n# ${SECRET}\n` };
const MAX_CALLS = 100;

async function placeNewMachine(subject: Subject, name = `machine-${randomUUID().slice(0, 8)}`): Promise<Machine> {
  const { provider, typeName: typeRef } = subject;
  const claim = {
    metadata: { namespace: "conformance", name, uid: randomUUID() },
    spec: { providerRef: provider.metadata.name, typeRef, tenant: "tenant", pool: "pool", joinSecretRef: { name } },
  };
  return { claim, location: await (await subject.open()).place(provider, claim) };
}

async function waitUntil({ patienceMs = 60_000 }: Subject, what: string, isMet: () => Promise<boolean>): Promise<void> {
  assert.ok(await poll(isMet, { timeoutMs: patienceMs }), `timed out waiting for ${what}`);
}

async function start(subject: Subject, machine: Machine): Promise<void> {
  await (await subject.open()).build(subject.provider, machine, JOIN);
  const backEnd = await subject.open();
  await waitUntil(subject, "the machine to run", async () => {
    const observation = await backEnd.observe(machine);
    assert.ok(["starting", "running"].includes(observation.state), `a machine just built is ${observation.state}`);
    assert.ok(!JSON.stringify(observation).includes(SECRET), "an observation holds the join data");
    return observation.state === "running";
  });
}

async function destroy(subject: Subject, machine: Machine): Promise<void> {
  const backEnd = await subject.open();
  await waitUntil(subject, "the machine to be destroyed", async () => (await backEnd.destroy(machine)) === "gone");
}

async function readOutput(subject: Subject, machine: Machine): Promise<BootOutput | undefined> {
  return (await subject.open()).readBootOutput?.(machine, AbortSignal.timeout(subject.patienceMs ?? 60_000));
}

async function destroyAndVerify(subject: Subject, machine: Machine): Promise<void> {
  await destroy(subject, machine);
  assert.deepEqual(await subject.traces(machine), [], "destroy said gone, and left something behind");
}

/** Whether the build finished before it was interrupted. */
async function tryBuild(subject: Subject, machine: Machine, calls: number): Promise<boolean> {
  assert.ok(calls < MAX_CALLS, "build never succeeds");
  try {
    await (await subject.open(calls)).build(subject.provider, machine, JOIN);
    assert.ok(calls > 0, "build succeeded without the infrastructure");
    return true;
  } catch (error) {
    if (error instanceof assert.AssertionError) throw error;
    assert.notEqual((error as Error).name, "PermanentFailure", "an outage was taken for a permanent failure");
    assert.ok(!getErrorMessage(error).includes(SECRET), "an error holds the join data");
    return false;
  }
}

/** Yields a new machine for each step at which its build can be interrupted, and finally one whose build finished. */
async function* generateInterruptedBuilds(subject: Subject): AsyncGenerator<Machine> {
  for (let calls = 0, isComplete = false; !isComplete; calls++) {
    const machine = await placeNewMachine(subject);
    isComplete = await tryBuild(subject, machine, calls);
    yield machine;
  }
}

const CASES: Record<string, ConformanceCase["run"]> = {
  async "offers the type with its size, the same each time"(subject) {
    const offer = async (): Promise<object | undefined> => {
      const offers = await (await subject.open()).offers(subject.provider, []);
      const { resources, templateHash } = offers.find(({ name }) => name === subject.typeName) ?? {};
      assert.ok(resources?.cpu && resources.memory, "the type is not offered with cpu and memory");
      return { resources, templateHash };
    };
    assert.deepEqual(await offer(), await offer(), "an offer that changes by itself replaces every node");
  },

  async "places a machine without creating anything"(subject) {
    const machine = await placeNewMachine(subject);
    const backEnd = await subject.open();
    assert.deepEqual(await backEnd.place(subject.provider, machine.claim), machine.location, "a second place differs");
    assert.deepEqual(await subject.traces(machine), [], "place created something");
    assert.equal((await backEnd.observe(machine)).state, "absent");
    assert.equal(await readOutput(subject, machine), undefined, "a machine that was not built has output");
    await destroyAndVerify(subject, machine);
  },

  async "builds one machine however often it is asked, and leaves nothing of it"(subject) {
    const machine = await placeNewMachine(subject);
    await start(subject, machine);
    const traces = await subject.traces(machine);
    assert.notDeepEqual(traces, [], "a running machine has no traces");
    await start(subject, machine);
    assert.deepEqual(await subject.traces(machine), traces, "a second build created more");
    await destroyAndVerify(subject, machine);
    await destroyAndVerify(subject, machine);
  },

  async "finishes a build that was interrupted at any step"(subject) {
    for await (const machine of generateInterruptedBuilds(subject)) {
      await start(subject, machine);
      await destroyAndVerify(subject, machine);
    }
  },

  async "destroys a build that was interrupted at any step"(subject) {
    for await (const machine of generateInterruptedBuilds(subject)) await destroyAndVerify(subject, machine);
  },

  async "never takes an outage to mean that a machine is gone"(subject) {
    const machine = await placeNewMachine(subject);
    await start(subject, machine);
    await assert.rejects((await subject.open(0)).observe(machine), "observe answered during an outage");
    for (let calls = 0; calls < MAX_CALLS; calls++) {
      const answer = await (await subject.open(calls)).destroy(machine).catch(() => undefined);
      if (answer === "gone") assert.deepEqual(await subject.traces(machine), [], "destroy said gone during an outage");
      if (answer) break;
    }
    await destroyAndVerify(subject, machine);
  },

  async "leaves the machine of another claim of the same name alone"(subject) {
    const machine = await placeNewMachine(subject);
    await start(subject, machine);
    const other = await placeNewMachine(subject, machine.claim.metadata.name);
    assert.equal(await readOutput(subject, other), undefined, "another claim reads its output");
    await destroy(subject, other);
    assert.equal((await (await subject.open()).observe(machine)).state, "running", "another claim destroyed it");
    await destroyAndVerify(subject, machine);
  },

  async "notices a machine that someone deleted, and cleans up the rest"(subject) {
    const machine = await placeNewMachine(subject);
    await start(subject, machine);
    await subject.remove(machine);
    const backEnd = await subject.open();
    await waitUntil(
      subject,
      "the machine to be reported absent",
      async () => (await backEnd.observe(machine)).state === "absent",
    );
    await destroyAndVerify(subject, machine);
  },
};

export const CONFORMANCE: ConformanceCase[] = Object.entries(CASES).map(([name, run]) => ({ name, run }));
