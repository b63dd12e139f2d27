import { stripVTControlCharacters } from "node:util";
import { expect, it } from "vitest";
import { formatAge } from "./format-age.ts";
import { formatOverview } from "./format.ts";
import type { Overview } from "./overview.ts";

const EMPTY: Overview = {
  clusters: [],
  providers: [],
  pools: [],
  machines: [],
  policies: [],
  cost: 0,
  unpriced: 0,
  healthy: true,
  problems: [],
  notChecked: [],
};
const format = (overview: Partial<Overview>) =>
  stripVTControlCharacters(formatOverview({ ...EMPTY, ...overview }, Date.parse("2026-01-01T00:05:00Z")));

it("prints one table for each kind, and the total cost", () => {
  const common = { tenant: "a", provider: "vms", phase: "Available", cost: 10, unpriced: 0 };
  expect(
    format({
      providers: [{ name: "vms", phase: "Available", types: 2, message: "Ready." }],
      pools: [
        { ...common, name: "big", machines: 1, limits: { nodes: "3", cpu: "8" }, used: { nodes: "1" } },
        { ...common, name: "open", machines: 0, limits: {}, used: {}, cost: 0, unpriced: 1 },
      ],
      machines: [
        {
          ...common,
          name: "big-1",
          pool: "big",
          type: "small",
          created: "2026-01-01T00:00:00Z",
          stage: "Ready",
          stageSince: "2026-01-01T00:04:00Z",
        },
      ],
      policies: [{ name: "pools", phase: "Failed", nodes: 0 }],
      cost: 10,
      unpriced: 1,
    }),
  ).toBe(`PROVIDER   PHASE       TYPES   MESSAGE
vms        Available   2       Ready.

TENANT   POOL   PROVIDER   PHASE       MACHINES   LIMITS               COST   MESSAGE
a        big    vms        Available   1          nodes 1/3, cpu 0/8   10     -
a        open   vms        Available   0          none                 0+?    -

TENANT   MACHINE   TYPE    PHASE       AGE   COST   STAGE   IN-STAGE   MESSAGE
a        big-1     small   Available   5m    10     Ready   60s        -

POLICY   PHASE    NODES   OUTSIDE   MESSAGE
pools    Failed   0       -         -

Cost of all machines: 10, without 1 whose cost is not known`);
});

it("leaves out empty tables, and keeps a message on one line without control characters", () => {
  expect(format({ providers: [{ name: "vms", phase: "Failed", types: 0, message: "one\n\ttwo\u001b[2J" }] })).toBe(
    "PROVIDER   PHASE    TYPES   MESSAGE\nvms        Failed   0       one two?[2J",
  );
});

it("prints hosted clusters, with a version that is wanted and their problems", () => {
  const common = { namespace: "a", etcdMembers: 3, problems: [] };
  const running = { version: "v1.33.1", endpoint: "lb:443", etcdMembersReady: 2, lastBackup: "2026-01-01T00:00:00Z" };
  expect(
    format({
      clusters: [
        { ...common, ...running, name: "old", phase: "Available", message: "Ready.", problems: ["It clashes."] },
        { ...common, name: "new", phase: "Unknown", message: "Hidden.", wantedVersion: "v1.34.3" },
      ],
    }),
  ).toBe(`NAMESPACE   CLUSTER   PHASE       VERSION           ENDPOINT   ETCD   BACKUP   MESSAGE
a           old       Available   v1.33.1           lb:443     2/3    5m ago   Ready. It clashes.
a           new       Unknown     none -> v1.34.3   -          ?/3    -        Hidden.`);
});

it("asks whether a cluster without nodeyard's objects is the host", () => {
  expect(format({})).toContain("Check that it is the host");
});

it.each([
  [-5, "0s"],
  [119.9, "119s"],
  [120, "2m"],
  [7199, "119m"],
  [7200, "2h"],
  [172_799, "47h"],
  [172_800, "2d"],
])("shows an age of %d s as %s", (seconds, text) => {
  expect(formatAge(seconds * 1000)).toBe(text);
});
