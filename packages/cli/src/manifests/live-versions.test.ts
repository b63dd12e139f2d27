import { expect, it } from "vitest";
import { computeChecksum } from "./addons.ts";
import { checkLiveVersions, describeLiveVersions } from "./live-versions.ts";
import { buildConfigMap, toSnapshots } from "./test-fixtures.ts";

const [one, two] = [buildConfigMap("x", "one"), buildConfigMap("x", "two")];

it.each<[string, string, string, string[], string | undefined]>([
  ["one server's version", "x", two, ["b"], undefined],
  ["two servers' version", "x", one, ["a", "c"], undefined],
  ["no server's version", "x", "other", [], "is live in a version that is not on a, b, c"],
  ["another name", "y", one, [], "has never been applied"],
])("an Addon with %s", (_, name, applied, ...[servers, message]) => {
  const snapshots = toSnapshots({ "x.v1.yaml": one }, { "x.v1.yaml": two }, { "x.v1.yaml": one });
  const addon = { metadata: { name }, spec: { checksum: computeChecksum(Buffer.from(applied)) } };
  expect(checkLiveVersions(snapshots, [addon])).toEqual({
    versions: [{ path: "x.v1.yaml", servers }],
    findings: message ? [{ kind: "NotLive", subject: "x.v1.yaml", message: expect.stringContaining(message) }] : [],
  });
});

it("says whose version is live only for a file that has a finding", () => {
  const versions = [
    { path: "differs.yaml", servers: ["a", "c"] },
    { path: "same.yaml", servers: ["a", "b", "c"] },
    { path: "absent.yaml", servers: [] },
  ];
  const findings = ["differs.yaml", "absent.yaml"].map((subject) => ({
    kind: "Differs" as const,
    subject,
    message: "",
  }));
  expect(describeLiveVersions(versions, findings)).toEqual(["differs.yaml is live as on a, c."]);
});
