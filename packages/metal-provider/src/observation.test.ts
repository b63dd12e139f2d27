import { expect, it } from "vitest";
import type { StoredHost } from "./hosts/record.ts";
import { observeHost } from "./observation.ts";
import { ALLOCATION, buildClaim, buildHost, FAILURE } from "./test-fixtures.ts";

const failWith = (reason: string) => ({ loan: { ...ALLOCATION, failure: { reason, message: "why." } } });

it.each<[Partial<StoredHost>, string, string, string]>([
  [{ state: "Joining" }, "starting", "Joining", "Host a is being joined."],
  [{}, "running", "Lent", "Host a has joined."],
  [{ quarantine: FAILURE }, "running", "Lent", "Host a has joined. It cannot be checked: SSH fails."],
  [{ state: "Joining", ...failWith("JoinFailed") }, "failed", "JoinFailed", "Host a: why."],
  [failWith("MachineLost"), "absent", "MachineLost", "Host a: why."],
])("an allocated host with %j is %s", (fields, state, reason, message) => {
  const host = buildHost({ state: "Lent", loan: ALLOCATION, ...fields });
  expect(observeHost(buildClaim(), host)).toEqual({ state, reason, message });
});

it.each(["192.0.2.1", "2001:db8::1"])("reports the IP address %s", (address) => {
  expect(observeHost(buildClaim(), buildHost({ state: "Lent" }, address)).addresses).toEqual([
    { type: "InternalIP", address },
  ]);
});

it("takes a missing record for an absent machine only before the build", () => {
  expect(observeHost(buildClaim(), undefined).state).toBe("absent");
  const built = buildClaim({ status: { conditions: [{ type: "Provisioned", status: "True" }] } });
  expect(() => observeHost(built, undefined)).toThrow("Restore the record");
});
