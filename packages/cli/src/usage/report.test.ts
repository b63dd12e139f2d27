import {
  computeAmount,
  type ConfigMap,
  createUsageRecord,
  getUsageRecordName,
  type MachineClaim,
  type NodeProvider,
  OTHER_NAME,
  toUnixSeconds,
  USAGE_LABEL,
  type UsageIndex,
  type UsageMachine,
  type UsageRecord,
} from "@nodeyard/types";
import fc from "fast-check";
import { expect, it } from "vitest";
import type { ReportedPool } from "../pool-reports.ts";
import type { Query } from "./query.ts";
import { buildReport } from "./report.ts";
import type { Sources } from "./sources.ts";
import { formatTime } from "./window.ts";

const HOUR = 3600;
const START = toUnixSeconds("2027-03-01");
const at = (hours: number) => START + hours * HOUR;
const now = at(100);
const TENANT = { namespace: "team", tenant: "a" };
const SERIES = { pool: "p", provider: "cloud", type: "small" };
const PROVIDER: NodeProvider = {
  metadata: { name: "cloud" },
  spec: { ssh: { nodeTypes: [] } as never },
  status: { servedBy: "nodeyard" },
};

const store = (name: string, value: object, namespace = "nodeyard"): ConfigMap => ({
  metadata: { namespace, name, labels: { [USAGE_LABEL]: "metal" } },
  data: { usage: JSON.stringify(value) },
});
const index = (rest?: Partial<UsageIndex>, namespace?: string) =>
  store("metal-usage", { version: 1, since: START, kinds: ["ssh"], tenants: [TENANT], gaps: [], ...rest }, namespace);
function record(rest: Partial<UsageRecord>, namespace?: string): ConfigMap {
  const value = { ...createUsageRecord(TENANT, now), ...rest };
  return store(getUsageRecordName("metal", value), value, namespace);
}
const machine = (rest?: Partial<UsageMachine>): UsageMachine => ({
  ...SERIES,
  id: "m",
  cost: 0.134,
  start: at(10),
  end: at(20),
  state: "Gone",
  ...rest,
});
const claim = (status?: MachineClaim["status"], reason = "Built"): MachineClaim => ({
  metadata: { namespace: "team", name: "m", uid: "m" },
  spec: { providerRef: "cloud", typeRef: "small", tenant: "a", pool: "p", joinSecretRef: { name: "m" } },
  status: {
    cost: 0.134,
    conditions: [{ type: "Provisioned", status: "True", reason, lastTransitionTime: formatTime(at(10)) }],
    ...status,
  },
});
const withRecord = (rest: Partial<UsageRecord>, ...others: ConfigMap[]) => ({
  configMaps: [index(), record(rest), ...others],
});
const report = (sources: Partial<Sources>, query?: Partial<Query>) =>
  buildReport(
    { now, providers: [PROVIDER], claims: [], pools: [], ledgerIds: new Set(), ...withRecord({}), ...sources },
    { window: { from: START, to: now }, now, ...query },
  );
const between = (from: number, to: number) => ({ window: { from: at(from), to: at(to) } });

const gone = withRecord({ machines: [machine()] });
const running = withRecord({ machines: [machine({ state: "Running" })] });
const day = {
  ...SERIES,
  periods: { "2027-03-01": computeAmount(5 * HOUR, 1), "2027-03-02": computeAmount(2 * HOUR, 1) },
};
const summed = withRecord({ totals: [day], totalsUntil: at(30) });
const gaps = [{ from: at(30), to: at(40), reason: "RecordRestored" as const }];
const notWritten = {
  ...PROVIDER,
  status: { ...PROVIDER.status, conditions: [{ type: "UsageRecorded", status: "False" as const }] },
};
const pools = [{ shim: { namespace: "shim" }, tenant: "a", claimNamespace: "team" } as ReportedPool];
const unknownTenant = record({ tenant: "", machines: [machine({ start: at(15), end: at(30) })] });
const handedOver = [index({}, "next"), record({ machines: [machine({ end: at(30) })] }, "next")];

it.each<[string, Partial<Sources>, Partial<Query>, number, string[]]>([
  ["a gone machine", gone, {}, 10, []],
  ["a window through its life", gone, between(12.5, 50), 7.5, []],
  ["a gone machine whose claim stays", { ...gone, claims: [claim()] }, {}, 10, []],
  ["a running machine", { ...running, claims: [claim()] }, {}, 90, []],
  ["a running machine without a claim", { ...running, ledgerIds: new Set(["m"]) }, {}, 90, []],
  ["a running machine that nothing knows", running, {}, 10, ["EndUnknown"]],
  ["a claim that is not recorded yet", { claims: [claim()] }, {}, 90, []],
  ["a claim that was not built", { claims: [claim({ conditions: [] })] }, {}, 0, []],
  ["a claim whose machine is lost", { claims: [claim({ reason: "MachineLost" })] }, {}, 0, []],
  ["a restored claim whose machine nobody has seen", { claims: [claim({}, "Adopted")] }, {}, 0, []],
  [
    "a machine in an unknown tenant's record too",
    withRecord({ machines: [machine()] }, unknownTenant),
    { tenant: "a" },
    20,
    [],
  ],
  [
    "a machine that was handed over",
    withRecord({ machines: [machine({ state: "Running" })] }, ...handedOver),
    {},
    20,
    ["NoProvider"],
  ],
  ["a machine without a price", withRecord({ machines: [machine({ cost: undefined })] }), {}, 10, ["PriceUnknown"]],
  ["whole days", summed, between(24, 48), 2, []],
  ["a window through a day", summed, between(12, 26), 5, ["WindowMoved"]],
  ["a window after the last summed machine", summed, between(31, 50), 0, []],
  ["another tenant's days", { ...summed, claims: [] }, { ...between(12, 26), tenant: "b" }, 0, ["NoSuchTenant"]],
  ["merged pools", withRecord({ totals: [{ ...day, pool: OTHER_NAME }], totalsUntil: at(30) }), {}, 7, ["NamesMerged"]],
  ["a window from before the record", gone, between(-1, 50), 10, ["BeforeRecord"]],
  ["a gap", withRecord({ gaps }), {}, 0, ["RecordRestored"]],
  ["a gap outside the window", withRecord({ gaps }), between(40, 50), 0, []],
  ["a missing record", { configMaps: [index()] }, {}, 0, ["RecordMissing"]],
  ["a missing index", { configMaps: [record({ machines: [machine()] })] }, {}, 10, ["RecordMissing"]],
  ["a provider that records nothing", { configMaps: [], claims: [claim()] }, {}, 90, ["RecordMissing"]],
  ["a record of a later release", withRecord({ version: 2 as 1 }), {}, 0, ["RecordUnreadable"]],
  [
    "a copy of a record",
    { configMaps: [...summed.configMaps, store("copy", JSON.parse(summed.configMaps[1]!.data!.usage!))] },
    {},
    7,
    ["RecordUnreadable"],
  ],
  ["a provider that cannot write", { providers: [notWritten] }, {}, 0, ["NotWritten"]],
  [
    "records that may not be read",
    { configMaps: [], forbiddenNamespaces: ["nodeyard"] },
    {},
    0,
    ["NotChecked", "RecordForbidden"],
  ],
  ["claims that may not be read", { ...gone, claims: undefined }, {}, 10, ["NotChecked"]],
  ["no time from the server", { now: undefined }, {}, 0, ["LocalClock"]],
  ["the shim's namespace", { ...gone, pools }, { namespace: "shim" }, 10, []],
  ["the claims' namespace", gone, { namespace: "team" }, 10, []],
  ["another namespace", { ...gone, pools }, { namespace: "other" }, 0, ["NoSuchTenant"]],
])("%s", (_, sources, query, ...[hours, reasons]) => {
  const { total, warnings } = report(sources, query);
  expect([total.machineHours, warnings.map(({ reason }) => reason)]).toEqual([hours, reasons]);
});

it("states the window that it used", () => {
  expect(report(summed, between(12, 26))).toMatchObject({
    since: "2027-03-01T00:00:00Z",
    until: "2027-03-02T00:00:00Z",
  });
});

it("rounds a row once, and not each of its machines", () => {
  const machines = Array.from({ length: 3600 }, (_, id) => machine({ id: String(id), end: at(10) + 1 }));
  expect(report(withRecord({ machines })).total).toEqual({ machineHours: 1, cost: 0.134, unpricedHours: 0 });
});

it("bills what a count of the hours gives, in any window", () => {
  const range = fc.tuple(fc.nat(100), fc.nat(100)).map((ends) => ends.sort((a, b) => a - b));
  const life = fc.record({ range, thousandths: fc.nat(1e7), pool: fc.constantFrom("a", "b") });
  fc.assert(
    fc.property(fc.array(life), range, (lives, [from, to]) => {
      const machines = lives.map(({ range: [start, end], thousandths, pool }, id) =>
        machine({ id: String(id), pool, cost: thousandths / 1000, start: at(start), end: at(end) }),
      );
      const hours = Array.from({ length: to - from }, (_, hour) => from + hour);
      const billed = hours.flatMap((hour) => lives.filter(({ range: [start, end] }) => start <= hour && hour < end));
      const cost = billed.reduce((sum, { thousandths }) => sum + thousandths, 0) / 1000;
      expect(report(withRecord({ machines }), between(from, to)).total).toEqual({
        machineHours: billed.length,
        cost,
        unpricedHours: 0,
      });
    }),
  );
});
