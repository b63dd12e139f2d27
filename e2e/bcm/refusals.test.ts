// What must stop a host from being wiped, and a failure from passing for success.
import { randomUUID } from "node:crypto";
import { describe, expect, it } from "vitest";
import { setUpSteps, type Steps } from "./steps-fixture.ts";

type Case = [name: string, reason: string, arrange: (steps: Steps) => unknown];

const setField =
  (fields: object) =>
  ({ node }: Steps) =>
    Object.assign(node.device, fields);
const listUnderSsh =
  (address: string) =>
  ({ providers }: Steps) =>
    providers.push({
      metadata: { name: "rack" },
      spec: { ssh: { nodeTypes: [{ name: "t", hosts: [{ address, hostKey: "" }] }] } },
    });
const answer =
  (name: string, reply: unknown) =>
  ({ bcm }: Steps) =>
    (bcm.before = ({ call }) => (call === name ? reply : undefined));

const EITHER_TIME: Case[] = [
  ["is a head node", "HeadNode", setField({ childType: "HeadNode" })],
  ["has a head node's role", "HeadNode", setField({ roles: [{ childType: "HeadNodeRole" }] })],
  ["is a LiteNode", "UnsupportedDevice", setField({ childType: "LiteNode" })],
  ["serves storage", "UnsupportedDevice", ({ bcm }) => (bcm.category.roles = [{ childType: "StorageRole" }])],
  ["has an unknown category", "UnsupportedDevice", setField({ category: randomUUID() })],
  ["has no UUID", "UnsupportedDevice", setField({ uuid: "" })],
  ["is a data node", "DataNode", setField({ dataNode: true })],
  ["is in a category of data nodes", "DataNode", ({ bcm }) => (bcm.category.dataNode = true)],
  ["has no power control", "NoPowerControl", setField({ powerControl: "none" })],
  ["has a finalize script in Python", "UnsupportedDevice", setField({ finalize: "#!/usr/bin/python3\n" })],
  ["was renamed", "DeviceNotFound", setField({ hostname: "other" })],
  ["is another device than was asked for", "DeviceNotFound", answer("getDevice", { hostname: "other" })],
  ["has an unknown mark", "MarkMismatch", setField({ extra_values: { nodeyard_mark: "other" } })],
  ["is under ssh by its address", "HostListedTwice", listUnderSsh("192.0.2.7")],
  ["is under ssh by its name", "HostListedTwice", listUnderSsh("DGX-01.cluster")],
  ["is behind an error in an HTTP 200", "BcmRefused", answer("getCategories", { errormessage: "denied\n" })],
  ["has an untrusted head node", "BcmNotTrusted", ({ secret }) => delete secret["ca.crt"]],
  ["has a head node of another name", "BcmNotTrusted", ({ spec }) => (spec.serverName = "other")],
  ["has a broken client key", "CredentialsInvalid", ({ secret }) => (secret["tls.key"] = "s3cret")],
  ["has a Secret elsewhere", "SecretNamespaceNotAllowed", ({ spec }) => (spec.secretRef.namespace = "other")],
];

describe("nothing is written or powered for a new host that", () => {
  it.for<Case>([
    ...EITHER_TIME,
    ["is someone's node", "NotClean", ({ disk }) => (disk().isNode = true)],
    ["runs a job of Slurm", "NotClean", ({ disk }) => (disk().hasJob = true)],
    ["only the cache still lists", "NotListed", ({ state, providers }) => (state.cached = providers.splice(0))],
    [
      "another NodeProvider has",
      "HostListedTwice",
      (steps) => {
        const device = { uuid: steps.node.device.uuid, mac: "", address: "", marks: ["theirs"] };
        steps.state.others.push({ ...steps.state.host, device });
        setField({ extra_values: { nodeyard_mark: "theirs" } })(steps);
        steps.annotate("reimage");
      },
    ],
  ])("%s", async ([, reason, arrange], context) => {
    const steps = await setUpSteps(context);
    arrange(steps);
    expect([await steps.settle(), steps.bcm.listWrites()]).toEqual([reason, []]);
    expect(JSON.stringify(steps.state.host)).not.toContain("s3cret");
  });
});

describe("nothing is written or powered after an allocation, if meanwhile the host", () => {
  it.for<Case>([
    ...EITHER_TIME,
    ["got another UUID", "DeviceChanged", setField({ uuid: randomUUID() })],
    ["got another MAC address", "DeviceChanged", setField({ mac: "02:00:00:00:00:02" })],
    ["lost its mark", "MarkMismatch", setField({ extra_values: null })],
    [
      "is behind a head node that cuts connections",
      "BcmUnreachable",
      ({ bcm }) => (bcm.after = () => Promise.reject(new Error("cut"))),
    ],
    [
      "was removed from nodes, and fails its reset",
      "NotListed",
      ({ spec, disk }) => ([spec.nodeTypes, disk().canReset] = [[], false]),
    ],
  ])("%s", async ([, reason, arrange], context) => {
    const steps = await setUpSteps(context);
    expect([await steps.settle(), await steps.allocate()]).toEqual(["Free", "Lent"]);
    steps.bcm.calls.length = 0;
    arrange(steps);
    steps.change({ state: "Resetting" });
    expect([await steps.settle(), steps.bcm.listWrites()]).toEqual([reason, []]);
  });
});

it("a host of the same name at a new endpoint is not touched", async (context) => {
  const [steps, other] = [await setUpSteps(context), await setUpSteps(context)];
  await steps.settle();
  Object.assign(steps.secret, other.secret);
  steps.spec.endpoint = other.bcm.endpoint;
  steps.annotate("reimage");
  expect([await steps.settle(), other.bcm.listWrites()]).toEqual(["DeviceChanged", []]);
});

describe("a host is not powered off if its update", () => {
  const validation = [{ error_code: "NOT_NULL", field: "partition", message: "is required" }];
  it.for<Case>([
    ["is refused", "BcmRefused", answer("updateDevice", { success: false, validation })],
    ["is accepted and not kept", "UpdateLost", answer("updateDevice", { success: true, validation: [] })],
  ])("%s", async ([, reason, arrange], context) => {
    const steps = await setUpSteps(context);
    arrange(steps);
    expect([await steps.settle(), new Set(steps.bcm.listWrites())]).toEqual([reason, new Set(["updateDevice"])]);
  });
});

describe("a host stays with its tenant, and is booted once at most, if", () => {
  /** Changes something just before, or just after, the host is powered on. */
  const atPowerOn = (when: "before" | "after", change: (steps: Steps) => unknown) => (steps: Steps) =>
    (steps.bcm[when] = () => void (steps.bcm.listWrites().at(-1) === "ON" && change(steps)));
  it.for<Case>([
    ["it boots from its own disk", "ReimageTimeout", ({ node }) => (node.bootsFromDisk = true)],
    ["BCM waits for a confirmation", "DataNode", atPowerOn("before", setField({ dataNode: true }))],
    ["BCM reports a power operation that did nothing", "ReimageTimeout", answer("powerOperation", { success: true })],
    ["a power operation fails", "BcmRefused", answer("powerOperation", [{ success: false }])],
    [
      "someone calls the install off",
      "ReimageUnconfirmed",
      atPowerOn("before", setField({ nextBootInstallMode: "", installMode: "NOSYNC" })),
    ],
    ["another machine answers", "ReimageUnconfirmed", atPowerOn("after", ({ disk }) => (disk().token = "guess"))],
    ["its image is that of a node", "ReimageUnconfirmed", atPowerOn("after", ({ disk }) => (disk().isNode = true))],
    ["it never answers", "ReimageTimeout", atPowerOn("after", ({ node }) => (node.machine = undefined))],
  ])("%s", async ([, reason, arrange], context) => {
    const steps = await setUpSteps(context);
    await steps.settle();
    await steps.allocate();
    steps.spec.reimageTimeout = "0s";
    arrange(steps);
    steps.change({ state: "Resetting" });
    expect(await steps.settle()).toBe(reason);
    expect(steps.state.host).toMatchObject({ state: "Reimaging", lastTenant: "team" });
    expect(steps.node.boots.length).toBeLessThanOrEqual(3);
  });
});

describe("no join script is sent to a host that", () => {
  it.for<Case>([
    ["keeps a certificate or a share", "NotIsolated", ({ disk }) => (disk().canIsolate = false)],
    ["shows another key", "HostKeyMismatch", ({ disk }) => (disk().fingerprint = "other")],
    ["has an unknown mark", "MarkMismatch", setField({ extra_values: { nodeyard_mark: "other" } })],
    ["was removed from nodes", "NotListed", ({ spec }) => (spec.nodeTypes = [])],
  ])("%s", async ([, reason, arrange], context) => {
    const steps = await setUpSteps(context);
    await steps.settle();
    arrange(steps);
    await steps.allocate();
    expect([steps.state.host.loan?.failure?.reason, steps.disk().joins]).toEqual([reason, 0]);
  });
});
