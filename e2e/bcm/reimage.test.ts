// A re-image that is interrupted, restored or called off.
import { stringify } from "lossless-json";
import { expect, it } from "vitest";
import { setUpSteps, type Steps } from "./steps-fixture.ts";

const FINALIZE = "#!/bin/bash\nexit 0\n";

it("an update changes only its own fields, and a power operation names one device", async (context) => {
  const { bcm, node, settle } = await setUpSteps(context);
  const before = { ...node.device };
  expect(await settle()).toBe("Free");
  const own = { installMode: "", extra_values: null };
  expect(stringify({ ...node.device, ...own })).toBe(stringify(before));
  expect(stringify(node.device)).toMatch(/"leakReactionDelay":0\.0\}.*"laterField":18446744073709551615\}$/);
  expect(bcm.calls.filter(({ call }) => call === "powerOperation").map(({ args }) => args)).toEqual(
    ["OFF", "ON"].map((operation) => [
      { baseType: "PowerOperation", devices: [before.uuid], operation, force: false, wait: true },
    ]),
  );
});

/** Each returns whether its fault has happened. */
const FAULTS: Record<string, (steps: Steps, count: number) => () => boolean> = {
  "before each save"({ state }, count) {
    state.savesLeft = count;
    return () => state.savesLeft < 0;
  },
  "after each write to BCM"({ bcm }, count) {
    let left = count;
    bcm.after = ({ call }) => !call.startsWith("get") && left-- === 0 && Promise.reject(new Error("cut"));
    return () => left < 0;
  },
};

it.for(Object.keys(FAULTS))("a re-image that is interrupted %s boots the host once", async (name, context) => {
  let count = 0;
  for (let hasHappened = true; hasHappened; count++) {
    const steps = await setUpSteps(context);
    const check = FAULTS[name]!(steps, count);
    expect([await steps.settle(), steps.node.boots], `fault ${count}`).toEqual(["Free", ["AUTO", "FULL"]]);
    hasHappened = check();
  }
  expect(count).toBeGreaterThan(5);
});

it("no earlier record, if restored, wipes or joins a host that a later tenant has", async (context) => {
  const { bcm, state, settle, change, allocate, disk, node } = await setUpSteps(context);
  const backups = new Map([["", state.host]]);
  bcm.before = () => void backups.set(JSON.stringify(state.host), state.host);
  await settle();
  await allocate("first");
  const lent = state.host;
  change({ state: "Resetting" });
  await settle();
  bcm.before = undefined;
  expect(await allocate("second")).toBe("Lent");
  const [writes, { newKey }] = [bcm.listWrites(), state.host];
  // The worst case: every image has the same key, and the tenant hides that the host is a node.
  disk().isNode = false;
  for (const backup of [...backups.values(), { ...lent, state: "Resetting" as const }]) {
    state.host = { ...backup, newKey };
    expect(await settle(), backup.state).toBe("MarkMismatch");
  }
  expect(backups.size).toBeGreaterThan(10);
  expect([bcm.listWrites(), node.isOn, disk().joins]).toEqual([writes, true, 1]);
});

it("a host whose record was lost is wiped only when the operator says so", async (context) => {
  const { state, settle, allocate, annotate, node } = await setUpSteps(context);
  const fresh = state.host;
  await settle();
  await allocate();
  annotate("reimage");
  expect(await settle()).toBe("Lent");
  state.host = fresh;
  annotate("reimaged");
  expect([await settle(), node.boots.length]).toEqual(["MarkMismatch", 2]);
  annotate("reimage");
  expect([await settle(), node.boots.length]).toEqual(["Free", 3]);
});

it("a claim whose host fails its reset stays until the re-image has finished", async (context) => {
  const { step, settle, allocate, change, disk } = await setUpSteps(context);
  await settle();
  await allocate();
  disk().canReset = false;
  change({ state: "Resetting" });
  await step();
  expect(await step()).toMatchObject({ state: "Reimaging", loan: { tenant: "team" } });
  expect([await settle(), await allocate("other")]).toEqual(["Free", "Lent"]);
});

it("a tenant's disk is wiped although someone has cleared the pending install", async (context) => {
  const { node, settle, allocate, change } = await setUpSteps(context);
  await settle();
  await allocate();
  node.bootsFromDisk = true;
  change({ state: "Resetting" });
  expect(await settle()).toBe("Reimaging");
  [node.device.nextBootInstallMode, node.bootsFromDisk] = ["", false];
  await node.setPower(false);
  await node.setPower(true);
  expect([await settle(), node.boots.slice(2)]).toEqual(["Free", ["disk", "FULL"]]);
});

it("a host that is off is powered on, once", async (context) => {
  const { bcm, node, settle, step } = await setUpSteps(context);
  await node.setPower(false);
  await step();
  await node.setPower(false);
  expect([await settle(), bcm.listWrites()]).toEqual(["Unreachable", ["ON"]]);
  await node.setPower(true);
  expect(await settle()).toBe("Free");
});

it("a host that is removed before its install has begun gets its device back as it was", async (context) => {
  const { node, spec, state, step, settle, providers } = await setUpSteps(context);
  const before = stringify(
    Object.assign(node.device, { finalize: FINALIZE, installMode: "AUTO", extra_values: { rack: "b5" } }),
  );
  node.bootsFromDisk = true;
  await settle();
  expect(node.device).toMatchObject({ nextBootInstallMode: "FULL", finalize: expect.stringMatching(/\)\nexit 0\n$/) });
  state.cached = [];
  await step();
  expect([state.isRemoved, providers.length]).toEqual([false, 1]);
  spec.nodeTypes = [];
  await step();
  expect([state.isRemoved, stringify(node.device)]).toEqual([true, before]);
});

it("a record that is removed leaves a device with another's mark alone", async (context) => {
  const { bcm, node, spec, state, settle } = await setUpSteps(context);
  await settle();
  [node.device.extra_values, spec.nodeTypes, bcm.calls.length] = [{ nodeyard_mark: "other" }, [], 0];
  await settle();
  expect([state.isRemoved, bcm.listWrites()]).toEqual([true, []]);
});
