import { createHash } from "node:crypto";
import { describe, expect, it } from "vitest";
import { HostError } from "../ssh/host-error.ts";
import { INSPECT, JOIN, RESET, SHUTTING_DOWN } from "../ssh/scripts.ts";
import { type CommandResult, KILLED, type Session } from "../ssh/session.ts";
import { ALLOCATION, buildAccess, buildHost, FAILURE, HOOK, HOST_KEY, OTHER_KEY } from "../test-fixtures.ts";
import type { HookAction, HookReply } from "./hooks.ts";
import type { Inventory } from "./inventory.ts";
import { type StoredHost, UNKNOWN_TENANT } from "./record.ts";
import { HostScope } from "./scope.ts";
import { STEPS } from "./steps.ts";

interface FakeMachine {
  seal?: string;
  /** Further lines of its inspection. */
  lines?: string[];
  join?: Partial<CommandResult> | Error;
  script?: string;
  wasUsed?: boolean;
  isDiskFull?: boolean;
  hookReply?: HookReply;
}

const hash = (seal: string) => createHash("sha256").update(seal).digest("hex");

/** Runs the step of the host's state. `calls` has what was done to the machine, and `saved` the record at each of those. */
async function runStep(fields: Partial<StoredHost>, given: FakeMachine = {}) {
  const machine = { seal: "", lines: [], script: "join me", hookReply: {}, ...given };
  const calls: string[] = [];
  const saved: Record<string, StoredHost> = {};
  const inputs: Record<string, string> = {};
  const record = (call: string, input = "") => {
    calls.push(call);
    [saved[call], inputs[call]] = [scope.host, input];
  };
  const answer = (script: string, input?: string): Partial<CommandResult> => {
    if (script === INSPECT) return { output: ["user 0", "cpu 2", "memory 1024", ...machine.lines, "end"].join("\n") };
    if (input === undefined) return { output: `seal ${machine.seal}` };
    record({ [JOIN]: "join", [RESET]: "reset" }[script] ?? "seal", input);
    if (script !== JOIN) return { status: machine.isDiskFull ? 1 : 0 };
    if (machine.join instanceof Error) throw machine.join;
    return machine.join ?? {};
  };
  const session: Pick<Session, "run"> = {
    run: async (script, { input }) => ({ status: 0, output: "", ...answer(script, input) }),
  };
  const inventory: Partial<Inventory> = {
    save: async (host, changes) => ({ ...host, ...changes }),
    getScript: async () => machine.script,
    wasUsed: async () => machine.wasUsed ?? false,
    markUsed: async () => record("markUsed"),
  };
  class FakeScope extends HostScope {
    override withSession<T>(work: (session: Session) => Promise<T>) {
      return work(session as Session);
    }
    override async callHook(action: HookAction) {
      if (!this.host.access.hooks?.[action]) return undefined;
      record(action);
      return machine.hookReply;
    }
  }
  const scope = new FakeScope(buildHost(fields), inventory as Inventory, new AbortController().signal);
  const reason = await STEPS[scope.host.state](scope).catch(
    (error: HostError) => error.reason ?? Promise.reject(error),
  );
  return { host: scope.host, reason, calls, saved, inputs };
}

const withReimage = { access: buildAccess({ hooks: { reimage: HOOK } }) };
const IS_NODE = { lines: ["leftover /etc/kubernetes/kubelet.conf"] };

describe("Checking", () => {
  it("seals a clean host, records its hardware, and ends its quarantine", async () => {
    const { host, inputs } = await runStep({ state: "Checking", quarantine: FAILURE });
    expect(host).toMatchObject({ state: "Free", quarantine: undefined, hardware: { cpu: 2, memory: 1_048_576 } });
    expect(inputs.seal).toMatch(/^free-[0-9a-f]{64} \n$/);
    expect(host.seals).toEqual([hash(inputs.seal!.trim())]);
  });

  it("leaves a host that is a node untouched, and notes the claim that it names", async () => {
    expect(await runStep({ state: "Checking" }, { lines: [...IS_NODE.lines, "claim uid"] })).toMatchObject({
      reason: "NotClean",
      calls: [],
      host: { state: "Checking", markedFor: "uid" },
    });
  });

  it("does not free a host whose seal cannot be written", async () => {
    expect(await runStep({ state: "Checking" }, { isDiskFull: true })).toMatchObject({
      reason: "SealFailed",
      host: { state: "Checking" },
    });
  });

  it.each<[string, Partial<StoredHost>, FakeMachine, string | undefined]>([
    [
      "its seal matches the record",
      { seals: [hash("x"), hash("lent-1")], lastTenant: "team" },
      { seal: "lent-1" },
      "team",
    ],
    ["its record is older than its seal", { seals: [hash("free-1")] }, { seal: "lent-2" }, UNKNOWN_TENANT],
    ["its seal was removed", { seals: [hash("lent-1")], lastTenant: "team" }, {}, UNKNOWN_TENANT],
    ["it was just re-imaged", { seals: [] }, { seal: "lent-1", wasUsed: true }, undefined],
    ["it has a new record and a used seal", {}, { seal: "lent-1" }, UNKNOWN_TENANT],
    ["it has a new record, and a Secret says that it was used", {}, { seal: "free-1", wasUsed: true }, UNKNOWN_TENANT],
    ["it has a new record and was never used", {}, { seal: "free-1" }, undefined],
    ["release 0.1 wrote its record", { lastTenant: "team" }, { wasUsed: true }, "team"],
  ])("decides a host's last tenant when %s", async (_, fields, machine, lastTenant) => {
    expect((await runStep({ state: "Checking", ...fields }, machine)).host.lastTenant).toBe(lastTenant);
  });
});

describe("Free", () => {
  const power = { access: buildAccess({ hooks: { powerOn: HOOK, powerOff: HOOK } }), seals: [hash("")] };

  it("re-images a used host once there is a hook", async () => {
    expect((await runStep({ ...withReimage, lastTenant: "team" })).host.state).toBe("Reimaging");
  });

  it("records that a host is off before it powers it off", async () => {
    expect((await runStep(power)).saved.powerOff?.isOff).toBe(true);
  });

  it.each<[string, Partial<StoredHost>]>([
    ["is off", { isOff: true }],
    ["could not be powered on again", { access: buildAccess({ hooks: { powerOff: HOOK } }) }],
  ])("does not power off a host that %s", async (_, fields) => {
    expect((await runStep({ ...power, ...fields })).calls).toEqual([]);
  });
});

describe("Joining", () => {
  const joining: Partial<StoredHost> = { state: "Joining", loan: ALLOCATION, seals: [hash("")] };

  it("records the tenant and replaces the seal before it runs the script", async () => {
    const { host, calls, saved, inputs } = await runStep(joining, {
      script: "é",
      lines: ["file /etc/containerd/certs.d"],
    });
    const seal = hash(inputs.seal!.trim());
    expect(calls).toEqual(["markUsed", "seal", "join"]);
    expect(saved.seal).toMatchObject({ lastTenant: "team", seals: [hash(""), seal] });
    expect(saved.join).toMatchObject({ seals: [seal], loan: { ownFiles: ["/etc/containerd/certs.d"] } });
    expect([inputs.join, host.state]).toEqual(["uid 2\né", "Lent"]);
  });

  it("only runs the script again after an interruption", async () => {
    expect((await runStep({ ...joining, loan: { ...ALLOCATION, ownFiles: [] } }, IS_NODE)).calls).toEqual(["join"]);
  });

  it.each<[string, FakeMachine["join"], string | undefined]>([
    ["is killed", { status: KILLED }, undefined],
    ["meets a shutdown", { status: 1, output: SHUTTING_DOWN }, undefined],
    ["loses its connection", new HostError("Unreachable", ""), undefined],
    ["times out", new HostError("Timeout", ""), "Timeout"],
    ["fails", { status: 7 }, "JoinFailed"],
  ])("stays Joining if the script %s", async (_, join, reason) => {
    expect(await runStep(joining, { join })).toMatchObject({ reason, host: { state: "Joining" } });
  });

  it.each<[string, Partial<StoredHost>, FakeMachine, string | undefined]>([
    ["has become a node", {}, IS_NODE, "NotClean"],
    ["has an unknown seal", {}, { seal: "lent-2" }, "HostsNeedReimage"],
    ["has failed to join", { loan: { ...ALLOCATION, failure: FAILURE } }, {}, undefined],
  ])("runs nothing on a host that %s", async (_, fields, machine, reason) => {
    expect(await runStep({ ...joining, ...fields }, machine)).toMatchObject({ reason, calls: [] });
  });

  it("fails the claim if its script was deleted", async () => {
    expect((await runStep(joining, { script: undefined })).host.loan?.failure?.reason).toBe("NoScript");
  });
});

it.each([
  [["claim uid"], undefined],
  [IS_NODE.lines, undefined],
  [[], "MachineLost"],
])("an allocated host that shows %j has the failure %s", async (lines, reason) => {
  expect((await runStep({ state: "Lent", loan: ALLOCATION }, { lines })).host.loan?.failure?.reason).toBe(reason);
});

describe("Resetting", () => {
  const loan = { ...ALLOCATION, ownFiles: ["/etc/containerd/config.toml"] };

  it("removes only the files that the host did not have", async () => {
    const lines = (await runStep({ state: "Resetting", loan })).inputs.reset!.split("\n");
    expect(lines.slice(0, 2)).toEqual(["uid", "/etc/containerd/certs.d"]);
    expect(lines).not.toContain("/etc/containerd/config.toml");
  });

  it.each<[string, Partial<StoredHost>, FakeMachine, [state: string, isAllocated: boolean, reason?: string]]>([
    ["is clean afterwards", {}, {}, ["Free", false, undefined]],
    ["is clean afterwards, and has a hook", withReimage, {}, ["Reimaging", false, undefined]],
    ["is still a node", {}, IS_NODE, ["Resetting", true, "ResetFailed"]],
    ["is still a node, and has a hook", withReimage, IS_NODE, ["Reimaging", true, undefined]],
    ["never ran the join", { loan: ALLOCATION }, IS_NODE, ["Free", false, undefined]],
    ["failed before the join", { loan: { ...ALLOCATION, failure: FAILURE } }, {}, ["Checking", false, undefined]],
  ])("a host that %s", async (_, fields, machine, expected) => {
    const { host, reason } = await runStep({ state: "Resetting", loan, ...fields }, machine);
    expect([host.state, host.loan !== undefined, reason]).toEqual(expected);
  });
});

describe("Reimaging", () => {
  const used: Partial<StoredHost> = { state: "Reimaging", loan: ALLOCATION, lastTenant: "team" };

  it("ends the allocation, forgets the tenant, and trusts the new key", async () => {
    expect((await runStep({ ...used, ...withReimage }, { hookReply: { hostKey: OTHER_KEY } })).host).toMatchObject({
      state: "Free",
      loan: undefined,
      lastTenant: undefined,
      newKey: { key: OTHER_KEY, replaces: HOST_KEY },
    });
  });

  it("changes nothing if the hook returns an invalid key", async () => {
    expect(await runStep({ ...used, ...withReimage }, { hookReply: { hostKey: "done" } })).toMatchObject({
      reason: "HookFailed",
      host: used,
    });
  });

  it.each([
    [ALLOCATION, "Resetting"],
    [undefined, "Checking"],
  ])("keeps the tenant if the hook was removed (%#)", async (loan, state) => {
    expect((await runStep({ ...used, loan })).host).toMatchObject({ state, loan, lastTenant: "team" });
  });
});
