import { describe, expect, it } from "vitest";
import { ALLOCATION, buildHost, buildProvider, buildType, FAILURE, HOST_KEY, OTHER_KEY } from "../test-fixtures.ts";
import { getHostKey, getRecordName, listHosts, parseHost, toConfigMap } from "./record.ts";

describe("a host's ConfigMap", () => {
  const metadata = { name: "host", labels: { own: "label" }, finalizers: ["example.org/other"] };
  const allocated = toConfigMap(buildHost({ metadata, state: "Lent", loan: ALLOCATION }));

  it("has the stored names, and a finalizer while it is allocated", () => {
    expect(allocated.metadata).toEqual({
      name: "host",
      labels: { own: "label", "nodeyard.dev/host-state": "Lent", "nodeyard.dev/claim-uid": "uid" },
      finalizers: ["example.org/other", "nodeyard.dev/loan"],
    });
    expect(JSON.parse(allocated.data!["host.json"]!)).toMatchObject({ state: "Lent", loan: { claimKey: "team/m" } });
  });

  it("loses the claim's label and the finalizer with the allocation", () => {
    expect(toConfigMap({ ...parseHost(allocated), state: "Free", loan: undefined }).metadata).toEqual({
      ...metadata,
      labels: { own: "label", "nodeyard.dev/host-state": "Free" },
    });
  });

  it("shows a quarantine in its label, and keeps the state to return to", () => {
    const record = toConfigMap(buildHost({ state: "Resetting", quarantine: FAILURE }));
    expect([record.metadata.labels, parseHost(record).state]).toEqual([
      { "nodeyard.dev/host-state": "Quarantined" },
      "Resetting",
    ]);
  });
});

describe("a record's name", () => {
  it.each([
    ["192.0.2.1", "192-0-2-1"],
    ["Rack.Example", "rack-example"],
    ["2001:db8::", "2001-db8"],
    [`${"a".repeat(39)}.example`, "a".repeat(39)],
  ])("shows the address %s as %s", (address, readable) => {
    expect(getRecordName({ address, port: 22 })).toMatch(new RegExp(`^host-${readable}-[0-9a-f]{8}$`));
  });

  it.each([
    ["A.b", 22, true],
    ["a-b", 22, false],
    ["a.b", 2222, false],
  ])("of %s:%i is that of a.b:22: %s", (address, port, isSame) => {
    expect(getRecordName({ address, port }) === getRecordName({ address: "a.b", port: 22 })).toBe(isSame);
  });
});

it("lists hosts with the provider's defaults, for one type or all", () => {
  const own = { address: "b", hostKey: HOST_KEY, name: "big", user: "root", port: 2222 };
  const provider = buildProvider({
    user: "admin",
    nodeTypes: [buildType(["a"]), { name: "large", hosts: [own] }, { name: "empty" }],
  });
  const first = { name: "a", address: "a", hostKey: HOST_KEY, user: "admin", port: 22, provider: "rack" };
  expect(listHosts(provider)).toEqual([first, { ...own, provider: "rack" }]);
  expect(listHosts(provider, "t")).toEqual([first]);
});

it.each([
  ["the listed key", undefined, HOST_KEY],
  ["the key from its re-image", { key: "new", replaces: HOST_KEY }, "new"],
  ["the listed key once the operator has changed it", { key: "new", replaces: OTHER_KEY }, HOST_KEY],
])("a host must present %s", (_, newKey, expected) => {
  expect(getHostKey(buildHost({ newKey }))).toBe(expected);
});
