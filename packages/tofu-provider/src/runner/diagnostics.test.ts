import { gzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { createRedactor } from "../redaction.ts";
import { findDeclarations } from "./declarations.ts";
import { buildFailure } from "./diagnostics.ts";

const classify = (detail: string) => buildFailure("apply", [{ summary: "Error", detail }], "", (text) => text).reason;

describe("an apply's error", () => {
  it.each([
    "googleapi: Error 403: Quota 'CPUS' exceeded. Limit: 24.0 in region europe-west1.",
    "The zone 'b' does not have enough resources available to fulfill the request.",
    "api error InsufficientInstanceCapacity: We currently do not have sufficient capacity",
    "api error VcpuLimitExceeded",
    "Operation could not be completed as it results in exceeding approved Total Regional Cores quota.",
    'Code="ZonalAllocationFailed"',
    "500-InternalError, Out of host capacity.",
  ])("is no capacity: %s", (detail) => {
    expect(classify(detail)).toBe("NoCapacity");
  });

  it.each([
    "Error 403: Required 'compute.instances.create' permission",
    "api error RequestLimitExceeded",
    "Error running command 'test -e full && echo out of stock; false': exit status 1. Output: ",
  ])("is another failure: %s", (detail) => {
    expect(classify(detail)).toBe("ApplyFailed");
  });
});

describe("redaction", () => {
  const userData =
    '#cloud-config\nwrite_files:\n- content: |\n    password = "hunter2hunter2"\n    token: abcdef.0123456789abcdef\n';
  const redact = createRedactor([
    userData,
    JSON.stringify({ type: "sa", private_key: "BEGIN\nMIIEvQIBADANBg\nEND" }),
    "a/b+c=d",
    '<p&ss"word>',
    "true",
  ]);

  it.each([
    ["whole", userData],
    ["escaped", JSON.stringify(userData)],
    ["in base64", btoa(userData)],
    ["by its token alone", "abcdef.0123456789abcdef"],
    ["by one value", "hunter2hunter2"],
    ["by a line of a key file", "MIIEvQIBADANBg"],
    ["in a URL", encodeURIComponent("a/b+c=d")],
    ["by its token's secret half", "0123456789abcdef"],
    ["in capitals", userData.toUpperCase()],
    ["by jsonencode", String.raw`\u003cp\u0026ss\"word\u003e`],
    ["by jsonencode, and then escaped", String.raw`\\u003cp\\u0026ss\\\"word\\u003e`],
    ["in base64, after a module has added to it", btoa(`#\n${userData}runcmd: []`)],
    ["by base64gzip", gzipSync(userData).toString("base64")],
    ["by the start of that", gzipSync(userData).toString("base64").slice(0, -16)],
  ])("finds a secret that is quoted %s", (_, quoted) => {
    expect(redact(`true: ${quoted}.`)).toMatch(/^true: "?\[redacted\]"?\.$/);
  });

  it("keeps what only looks like base64", () => {
    const text = `projects/demo/zones/b/instances/worker InsufficientInstanceCapacity ${btoa("nothing that is secret")}`;
    expect(redact(text)).toBe(text);
  });
});

it.each([
  ["nothing", "", false, false],
  ["both", 'variable vcluster {}\nterraform {\r\n  backend "gcs" {\r\n  }\r\n}', true, true],
  [
    "a cloud block",
    'terraform {\n  required_providers {\n    a = { source = "b" }\n  }\n  cloud {\n  }\n}',
    false,
    true,
  ],
  ["them in comments", '# variable "vcluster" {\n/* terraform {\n backend "s3" { */ // }', false, false],
  ["them in a heredoc", 'locals {\n  a = <<-E\n  }\n  variable "vcluster" {\n  E\n}', false, false],
  [
    "a resource's backend",
    'resource "a" "b" {\n  c = "${d["e"]}"\n  backend {\n  }\n}\nvariable "vcluster" {\n}',
    true,
    false,
  ],
])("a module that declares %s", (_, text, hasVariable, hasBackend) => {
  expect(findDeclarations({ "main.tf": text })).toEqual({ hasVariable, hasBackend });
});

it("a module in JSON declares them too", () => {
  const text = JSON.stringify({ variable: { vcluster: {} }, terraform: { backend: { s3: {} } } });
  expect(findDeclarations({ "main.tf.json": text })).toEqual({ hasVariable: true, hasBackend: true });
});
