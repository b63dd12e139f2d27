import type { MachineClaim } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { buildOffer, createCapacityCheck } from "./capacity.ts";
import type { StoredHost } from "./hosts/record.ts";
import { ALLOCATION, buildClaim, buildHost, buildProvider, buildType, FAILURE } from "./test-fixtures.ts";

type Fields = Partial<StoredHost>;
const allocated: Fields = { state: "Lent", loan: ALLOCATION };
const quarantined: Fields = { quarantine: FAILURE };
const admit = (claims: Partial<MachineClaim>[]) =>
  claims.map((fields) => ({ claim: buildClaim(fields), location: {} }));

function setUp(hosts: Fields[], allowReuse?: boolean) {
  const records = hosts.map((fields, index) => buildHost(fields, `h${index}`));
  const type = buildType(records.map(({ access }) => access.address));
  return { records, type, provider: buildProvider({ nodeTypes: [type], allowReuse }) };
}

describe("an offer", () => {
  it.each<[string, Fields[], number, string | undefined, boolean | undefined]>([
    ["two free hosts and an allocated one", [{}, {}, allocated], 2, undefined, undefined],
    ["no hosts", [], 0, "NoHosts", undefined],
    ["only allocated hosts", [allocated], 0, "AllHostsLent", true],
    ["a host that is being re-imaged", [{ state: "Reimaging" }], 0, "AllHostsLent", undefined],
    ["an allocated host and a quarantined one", [allocated, quarantined], 0, "HostQuarantined", true],
    ["a host that is allocated and quarantined", [{ ...allocated, ...quarantined }], 0, "HostQuarantined", undefined],
  ])("of a type with %s", (_, hosts, ...expected) => {
    const { provider, type, records } = setUp(hosts);
    const { available, reason, full } = buildOffer(provider, type, [], records);
    expect([available, reason, full]).toEqual(expected);
  });

  it.each<[string, Partial<MachineClaim>, number]>([
    ["waits for a host", {}, 0],
    ["has its host", { metadata: { name: "m", uid: "served" } }, 1],
    ["has failed", { status: { phase: "Failed" } }, 1],
    ["is being deleted", { metadata: { name: "m", uid: "uid", deletionTimestamp: "2026-01-01T00:00:00Z" } }, 1],
    ["is of another type", { spec: { ...buildClaim().spec, typeRef: "other" } }, 1],
    ["is of another provider", { spec: { ...buildClaim().spec, providerRef: "other" } }, 1],
  ])("of one free host, with an admitted claim that %s", (_, claim, available) => {
    const { provider, type, records } = setUp([{}, { state: "Lent", loan: { ...ALLOCATION, claimUid: "served" } }]);
    expect(buildOffer(provider, type, admit([claim]), records).available).toBe(available);
  });

  it("of a type with no size shows the size of its first host", () => {
    const { provider, type, records } = setUp([{}]);
    expect(buildOffer(provider, { ...type, resources: { cpu: 8 } }, [], records)).toMatchObject({
      available: 0,
      reason: "InvalidTemplate",
      message: expect.stringContaining("has 8 CPUs and 16384Mi."),
    });
  });

  it("warns of at most 20 hosts", () => {
    const { provider, type, records } = setUp(Array.from({ length: 21 }, () => quarantined));
    expect(buildOffer(provider, type, [], records).warnings).toHaveLength(20);
  });
});

it.each<[string, Fields[], number, boolean, string | undefined, boolean | undefined]>([
  ["a free host", [{}], 0, false, undefined, undefined],
  ["a free host that another claim waits for", [{}], 1, false, "AllHostsLent", true],
  ["two free hosts and one waiting claim", [{}, {}], 1, false, undefined, undefined],
  ["its own former host", [{ lastTenant: "team" }], 0, false, undefined, undefined],
  ["another tenant's former host", [{ lastTenant: "other" }], 0, false, "HostsNeedReimage", undefined],
  ["another tenant's former host and allowReuse", [{ lastTenant: "other" }], 0, true, undefined, undefined],
])("admits or refuses a claim, given %s", (...[, hosts, waiting, allowReuse, reason, inCatalogue]) => {
  const { provider, type, records } = setUp(hosts, allowReuse);
  const refusal = createCapacityCheck(
    provider,
    type,
    "team",
    records,
  )(admit(Array.from({ length: waiting }, () => ({}))));
  expect([refusal?.reason, refusal?.inCatalogue]).toEqual([reason, inCatalogue]);
});
