import { expect, it } from "vitest";
import { configSchema } from "./schema.ts";

it("refuses checksums that pin only another version than the one that machines install", () => {
  const pin = (version: string) => ({
    [`https://github.com/opencontainers/runc/releases/download/v${version}/runc.amd64`]: "0".repeat(64),
  });
  const problems = (install: object) => configSchema.safeParse({ join: { install } }).error?.issues;
  expect(problems({ checksums: pin("1.3.3") })).toMatchObject([
    { path: ["join", "install", "checksums"], message: expect.stringContaining("pins runc, but not 1.5.4") },
  ]);
  expect(problems({ checksums: pin("1.3.3"), versions: { runc: "1.3.3" } })).toBeUndefined();
  expect(problems({ checksums: { ...pin("1.3.3"), ...pin("1.5.4") } })).toBeUndefined();
});

const registry = (keys: object) => ({ containerd: { registry: keys } });

// These values go into a script that runs as root.
it.each([
  [{ endpoint: "a:1; reboot" }, {}, "is not an endpoint"],
  [{ endpoint: "a.example" }, {}, "is not an endpoint"],
  [{ install: { mirror: "https://a b" } }, {}, "is not a URL"],
  [{ install: { versions: { runc: "v1.2.3" } } }, {}, "is not a version"],
  [{ install: { checksums: { "https://a": "A".repeat(64) } } }, {}, "is not a SHA-256"],
  [{ proxy: { http: 'http://a"b' } }, {}, "is not a URL"],
  [{ proxy: { noProxy: ["a,b"] } }, {}, "List one in each entry"],
  [{}, { caCertPath: "/a b" }, "is not a path"],
  [{}, { containerd: { pauseImage: "a'b" } }, "is not an image"],
  [{}, registry({ configPath: "relative" }), "is not a path"],
  [{}, registry({ mirrors: { "../a": {} } }), "is not a registry"],
  [{}, { nodeRegistration: { kubeletExtraArgs: [{ name: "--v", value: 2 }] } }, "is not a flag"],
  [{}, { nodeRegistration: { kubeletExtraArgs: [{ name: "provider-id", value: "a" }] } }, "cannot set provider-id"],
])("rejects join %j with joinNode %j", (join, joinNode, message) => {
  expect(() => configSchema.parse({ join, privateNodes: { joinNode } })).toThrow(message);
});

it.each(["api.example:6443", "10.0.0.1:443", "[fd00::1]:9345"])("accepts the endpoint %s", (endpoint) => {
  expect(configSchema.parse({ join: { endpoint } }).join.endpoint).toBe(endpoint);
});
